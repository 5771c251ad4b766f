# The GCA paper's curves of accuracy against t, with CORAL's default to compare with.
data: office-caltech10
protocol: sampled
splits: 30
methods: [spaces/gca1-curve.yaml, spaces/gca2-curve.yaml, spaces/gca3-curve.yaml,
          spaces/coral-default.yaml]
