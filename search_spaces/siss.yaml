description: Keep the source rows that are nearest the target by the Hellinger distance
parameters:
  adapter: siss
  scaling: [default, pooled]
  density_dim: {low: 4, high: 20, log: true, default: 10}
  smoothing: {low: 1, high: 16, log: true, default: 4.0}
  entropy: {low: 0.03, high: 1, log: true, default: 0.3}
  threshold: {low: 0.1, high: 1.0, default: 0.5, cheap: true}
  classifier: rbf-svm
  C: {low: 0.3, high: 100, log: true, default: 10.0, cheap: true}
