description: A linear SVM trained on the source, with no adaptation
parameters:
  adapter: none
  classifier: linear-svm
  C: {low: 0.03, high: 30, log: true, default: 1.0, cheap: true}
regression:
  description: The nearest source row, with no adaptation
  sampler: grid
  parameters:
    adapter: none
    regressor: knn
