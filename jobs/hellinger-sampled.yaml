# The Hellinger paper's tables 3 and 4. Its nearest-neighbour rows match with webcam at 8 rows a
# class, and its SVM rows with 20: add --per-class webcam=8 for the former.
data: office-caltech10
protocol: sampled
splits: 20
trials: 24
methods: [none-1nn, none, pca-joint, tca, gfs, gfk-1nn, gfk, dlda, dip, dip-cc, sie, sie-cc]
