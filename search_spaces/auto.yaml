description: Search the scaling, the adapter, the learner and refinement together
trials: 64
parameters:
  power: [1.0, 0.5]
  scaling: [domain, source, centre]
  adapter: [gca1, none, coral]
  dim: {low: 16, high: 256, log: true, default: 128}
  reg: {low: 0.1, high: 10, log: true, default: 1.0, when: {adapter: [gca1, coral]}}
  unit_rows: {choices: [true, false], cheap: true}
  classifier: {choices: [ridge, rbf-svm, linear-svm], cheap: true}
  regressor: {choices: [knn, ridge, rbf-ridge], cheap: true}
  alpha: {low: 0.03, high: 10, log: true, default: 1.0, cheap: true}
  C: {low: 0.3, high: 30, log: true, default: 1.0, cheap: true}
  refine: {choices: [3, 0, 8], cheap: true, when: {classifier: ridge}}
