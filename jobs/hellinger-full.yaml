# The Hellinger paper's tables 1 and 2: every source row, and no pair with dslr as the source.
data: office-caltech10
protocol: full
pairs: [amazon:caltech, amazon:dslr, amazon:webcam, caltech:amazon, caltech:dslr, caltech:webcam,
        webcam:amazon, webcam:caltech, webcam:dslr]
trials: 24
methods: [none-1nn, none, pca-joint, kmm, kmm-lm, lm, siss, tca, gfk, dip, dip-cc, sie, sie-cc]
