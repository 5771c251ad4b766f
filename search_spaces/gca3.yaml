description: GCA with the mean difference and a diffusion graph added to the source's covariance
parameters:
  adapter: gca3
  scaling: {choices: [default, pooled]}
  dim: {low: 16, high: 800, log: true, default: 800}
  reg: {low: 0.03, high: 30, log: true, default: 1.0}
  mu: {low: 0.01, high: 100, log: true, default: 1.0}
  sigma2: {low: 1, high: 16, log: true, default: 8.0}
  k: {choices: [10, 5, 20]}
  mode: {choices: [metric, map], cheap: true}
  t: {low: 0.1, high: 0.9, default: 0.3, cheap: true}
  classifier: linear-svm
  C: {low: 0.03, high: 30, log: true, default: 1.0, cheap: true}
