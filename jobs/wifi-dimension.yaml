# WiFi localisation: error against the subspace dimension.
data: wifi
splits: 10
methods: [none-1nn, spaces/pca-dimension.yaml, spaces/tca-dimension.yaml,
          spaces/dip-dimension.yaml, spaces/sie-dimension.yaml]
