checksum: sha256-e4b160fc48f7e318e58f85da5f1a6547
format: 3
conventions:
  defaults: {}
  few_columns: 5
  keeps_scores: true
  best_method: true
  skip: []
  frozen_rule: null
id: da36ca268b2b4a4cb824247695a3cdb2
title: arrays
status: finished
identity: {data: own files, task: regression, scaling: source, protocol: full, splits: 1,
  target_rows: null, folds: 5, seed: 0, scope: pair, metric: null}
domains:
  source: {rows: 30, columns: 16, features: 061ae15dd3d38bb8, labels: e989a28a5a096a87,
    per_class: null, groups: null, weights: null, sources: null}
  target: {rows: 24, columns: 16, features: c5f1c9f26534700f, labels: null, per_class: null,
    groups: null, weights: null, sources: null}
pairs:
- [source, target]
methods:
  auto:
    built_in: true
    objective: blend
    trials: 8
    space:
      description: Search the preparation, the scaling and the learner together
      objective: blend
      trials: 72
      parameters:
        regressor:
          choices: [ridge, rbf-ridge, pls, knn, forest, boosting]
          cheap: true
        mark_empty: [false, true]
        snv: [false, true]
        derivative: [0, 1]
        smoothing:
          low: 1.0
          high: 8.0
          log: true
          default: 3.0
          when:
            derivative: [1]
        quantiles: [none, domain]
        power: [1.0, 0.5]
        scaling: [domain, source, centre, none]
        adapter:
        - choices: [none, coral]
          when:
            scaling: [domain]
        - choices: [none]
        dim:
        - choices: [32]
          when:
            regressor: [boosting]
        - choices: [256]
          when:
            regressor: [ridge, rbf-ridge, pls, knn]
        alpha:
          choices: [tuned, 1.0e-06, 0.0001, 0.01, 0.1, 1.0]
          cheap: true
        width: {low: 0.4, high: 4.0, log: true, default: 1.0, cheap: true}
        n_components: {low: 2, high: 20, log: true, default: 6, cheap: true}
        neighbours:
          choices: [5, 1, 15]
          cheap: true
        n_estimators: 60
        loss: absolute_error
        max_iter:
          choices: [50]
          when:
            regressor: [boosting]
        max_leaf_nodes:
          choices: [12]
          when:
            regressor: [boosting]
        learning_rate: 0.15
      opening:
      - scaling: source
        each:
        - {regressor: ridge}
        - {regressor: forest}
        - {regressor: rbf-ridge}
        - {regressor: knn}
      - scaling: centre
        each:
        - {regressor: ridge}
        - {regressor: rbf-ridge}
        - {regressor: ridge, alpha: 0.01}
        - {regressor: pls}
      - derivative: 1
        scaling: centre
        each:
        - {regressor: ridge}
        - {regressor: rbf-ridge}
        - {regressor: rbf-ridge, alpha: 0.1, width: 0.5}
        - {regressor: ridge, alpha: 0.01}
      - each:
        - {regressor: rbf-ridge}
        - {regressor: forest}
        - {regressor: pls}
        - {regressor: ridge, alpha: 0.01}
      - snv: true
        each:
        - {regressor: ridge}
        - {regressor: rbf-ridge}
        - {regressor: rbf-ridge, alpha: 0.1, width: 0.5}
        - {regressor: ridge, alpha: 0.01}
      - scaling: none
        each:
        - {regressor: ridge}
        - {regressor: rbf-ridge}
        - {regressor: ridge, alpha: 0.01}
        - {regressor: knn}
      - snv: true
        derivative: 1
        scaling: centre
        each:
        - {regressor: ridge}
        - {regressor: rbf-ridge}
        - {regressor: rbf-ridge, alpha: 0.1, width: 0.5}
        - {regressor: pls}
      - power: 0.5
        each:
        - {regressor: ridge}
        - {regressor: rbf-ridge}
        - {regressor: ridge, alpha: 0.01}
        - {regressor: rbf-ridge, alpha: 0.1, width: 0.5}
      - mark_empty: true
        scaling: source
        each:
        - {regressor: boosting}
        - {regressor: ridge, alpha: 1.0}
        - {regressor: rbf-ridge, alpha: 0.1, width: 0.5}
        - {regressor: pls}
      - mark_empty: true
        each:
        - {regressor: boosting}
        - {regressor: ridge, alpha: 0.0001}
        - {regressor: rbf-ridge, alpha: 0.1, width: 0.5}
        - {regressor: knn}
      - each:
        - {adapter: coral}
        - {adapter: coral, regressor: rbf-ridge}
        - {quantiles: domain}
        - {quantiles: domain, regressor: rbf-ridge}
      - scaling: source
        each:
        - {power: 0.5}
        - {power: 0.5, regressor: rbf-ridge}
        - {snv: true}
        - {snv: true, regressor: rbf-ridge}
      - derivative: 1
        scaling: none
        each:
        - {regressor: ridge}
        - {regressor: rbf-ridge}
        - {regressor: rbf-ridge, alpha: 0.1, width: 0.5}
        - {regressor: ridge, alpha: 0.01}
      - derivative: 1
        each:
        - {regressor: ridge}
        - {regressor: rbf-ridge}
        - {regressor: rbf-ridge, alpha: 0.1, width: 0.5}
        - {regressor: pls}
      - snv: true
        scaling: centre
        each:
        - {regressor: ridge}
        - {regressor: rbf-ridge}
        - {regressor: rbf-ridge, alpha: 0.1, width: 0.5}
        - {regressor: pls}
delivered: auto
code: {}
notes: []
warnings: []
job:
  task: regression
  methods: [auto]
  trials: 8
  workers: 0
  track: 'off'
  out: taught-quantities
inputs: {}
reading: 4413325da01214f3
target: null
tracking_store: null
packages: {raydax: 0.2.0, numpy: 2.4.6, scipy: 1.17.1, scikit-learn: 1.9.1, optuna: 5.1.0,
  ray: 2.61.0, mlflow: 3.18.2, skops: 0.16.0}
