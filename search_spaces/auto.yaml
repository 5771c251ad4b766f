description: Search the scaling, the adapter, the learner and refinement together
objective: blend
trials: 40
parameters:
  classifier: {choices: [rbf-ridge, ridge, rbf-svm, knn, logistic, forest, boosting], cheap: true}
  most_classes:
    - {choices: [4], when: {classifier: boosting}}
    - {choices: [64], when: {classifier: [rbf-svm, logistic, forest]}}
  sources: [pool, weight, align, align-weight]
  mark_empty: [false, true]
  quantiles: [none, source, domain]
  power: [0.5, 1.0]
  ratios: [false, true]
  scaling: [domain, source, centre, none, nearest]
  adapter:
    - {choices: [gca1, none, gca3, coral], when: {scaling: [domain, centre]}}
    - {choices: [none]}
  dim:
    - {choices: [128], when: {classifier: boosting}}
    - {low: 24, high: 256, log: true, default: 128,
       when: {classifier: [rbf-ridge, ridge, rbf-svm, knn, logistic]}}
  reg: {low: 0.3, high: 10.0, log: true, default: 1.0}
  t: {low: 0.1, high: 0.8, default: 0.4}
  refine: {choices: [8, 3, 0], cheap: true, when: {classifier: [rbf-ridge, ridge]}}
  even_means: {choices: [0.5, 1.0, 0.0], cheap: true, when: {refine: [3, 8]}}
  even_spreads: {choices: [0.5, 1.0, 0.0], cheap: true, when: {refine: [3, 8]}}
  propagation: {choices: [0.6, 0.9, 0.0], cheap: true, when: {refine: [3, 8]}}
  fit_shares: {choices: [false, true], cheap: true}
  unit_rows: {choices: [true, false], cheap: true}
  alpha:
    - {choices: [tuned], when: {classifier: ridge, refine: 0}}
    - {low: 0.03, high: 5.0, log: true, default: 0.3, cheap: true}
  C:
    - {choices: [1.0, 0.1], cheap: true, when: {classifier: logistic}}
    - {low: 0.7, high: 15.0, log: true, default: 3.0, cheap: true}
  width: {low: 0.4, high: 2.0, log: true, default: 1.0, cheap: true}
  neighbours: {choices: [8, 3, 1], cheap: true}
  n_estimators: 60
  max_iter: {choices: [30], when: {classifier: boosting}}
  max_leaf_nodes: {choices: [8], when: {classifier: boosting}}
  max_bins: 32
  learning_rate: 0.2
  known_only: true
# benchmarks/learn.py picks these trials from benchmarks/candidates.yaml.
start: learnt
regression:
  description: Search the preparation, the scaling and the learner together
  objective: blend
  trials: 40
  parameters:
    regressor: {choices: [ridge, rbf-ridge, pls, knn, forest, boosting], cheap: true}
    sources: [pool, weight, align, align-weight]
    mark_empty: [false, true]
    snv: [false, true]
    derivative: [0, 1, 2]
    smoothing: {low: 1.0, high: 8.0, log: true, default: 3.0, when: {derivative: [1, 2]}}
    quantiles: [none, domain]
    power: [1.0, 0.5]
    scaling: [domain, source, centre, none]
    adapter:
      - {choices: [none, coral], when: {scaling: domain}}
      - {choices: [none]}
    dim:
      - {choices: [32], when: {regressor: boosting}}
      - {choices: [256], when: {regressor: [ridge, rbf-ridge, pls, knn]}}
    alpha: {choices: [tuned, 1.0e-6, 1.0e-4, 0.01, 0.1, 1.0], cheap: true}
    width: {low: 0.4, high: 4.0, log: true, default: 1.0, cheap: true}
    n_components: {low: 2, high: 20, log: true, default: 6, cheap: true}
    neighbours: {choices: [5, 1, 15], cheap: true}
    n_estimators: 60
    loss: absolute_error
    max_iter: {choices: [50], when: {regressor: boosting}}
    max_leaf_nodes: {choices: [12], when: {regressor: boosting}}
    learning_rate: 0.15
  start: learnt
  start_for_spectra: learnt
