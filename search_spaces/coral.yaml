description: Give the source the target's mean and covariance
parameters:
  adapter: coral
  reg: {low: 0.03, high: 30, log: true, default: 1.0}
  classifier: linear-svm
  C: {low: 0.03, high: 30, log: true, default: 1.0, cheap: true}
