# The GCA paper's sweep of t against γ, for both cascades.
data: office-caltech10
protocol: sampled
splits: 30
methods: [spaces/cascaded-gca2-sweep.yaml, spaces/cascaded-gca3-sweep.yaml]
