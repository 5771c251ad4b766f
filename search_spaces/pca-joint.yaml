description: Project both domains on the principal axes of both
parameters:
  adapter: pca
  axes_of: joint
  dim: {low: 10, high: 100, log: true, default: 20}
  classifier: rbf-svm
  one_vs_rest: true
  C: {low: 0.1, high: 30, log: true, default: 1.0, cheap: true}
