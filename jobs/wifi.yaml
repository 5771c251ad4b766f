# WiFi localisation: every source row, 10 draws of 400 target rows, the nearest neighbour.
data: wifi
splits: 10
trials: 12
methods: [none, pca-joint, tca, sstca, dip, sie, kmm, kmm-lm, siss]
