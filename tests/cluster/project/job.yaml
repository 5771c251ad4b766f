# Five batches a study, so the last two are proposed from the first ones' results.
methods: [probe.yaml, gca1]
pairs: [blur:bold, glare:grain]
protocol: sampled
per_class: 4
splits: 1
folds: 2
trials: 20
seed: 7
track: "off"
out: out
