# Every method on all twelve Office-Caltech10 pairs.
data: office-caltech10
protocol: sampled
splits: 5
trials: 48
methods: all
