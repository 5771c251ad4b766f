description: A linear SVM trained on the source, with no adaptation
parameters:
  adapter: none
  classifier: linear-svm
  C: {low: 0.03, high: 30, log: true, default: 1.0, cheap: true}
