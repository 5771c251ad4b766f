description: Project both domains on the principal axes of the source
parameters:
  adapter: pca
  axes_of: source
  dim: {low: 10, high: 100, log: true, default: 20}
  classifier: rbf-svm
  one_vs_rest: true
  C: {low: 0.1, high: 30, log: true, default: 1.0, cheap: true}
