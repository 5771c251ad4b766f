# The GCA paper's table. Its B-S and B-T rows are pca-source and pca-target.
data: office-caltech10
protocol: sampled
splits: 30
trials: 48
methods: [none, coral, dip, gca1, gca2, gca3, cascaded-gca2, cascaded-gca3,
          pca-source, pca-target, sa, tca, gfk]
