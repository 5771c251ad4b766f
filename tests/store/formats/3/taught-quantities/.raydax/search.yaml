checksum: sha256-d591c12848898580700b4570519fd7d5
format: 3
conventions:
  defaults: {}
  few_columns: 5
  keeps_scores: true
  best_method: true
  skip: []
  random_batches: 1
  thrifty_from: 16
  steering: null
  prunes: true
  models: {}
  frozen_rule: null
id: 4a6bb26b18a3455fbe033eaf8e44a57a
title: arrays
status: finished
stopped_by: trials
fitted_rows: null
identity: {data: own files, task: regression, scaling: source, protocol: full, splits: 1,
  target_rows: null, folds: 5, seed: 0, scope: pair, metric: null}
domains:
  source: {rows: 30, columns: 16, features: 061ae15dd3d38bb8, labels: e989a28a5a096a87,
    per_class: null, groups: null, weights: null, sources: null, standards: null}
  target: {rows: 24, columns: 16, features: c5f1c9f26534700f, labels: null, per_class: null,
    groups: null, weights: null, sources: null, standards: null}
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
      trials: 40
      parameters:
        regressor:
          choices: [ridge, rbf-ridge, pls, knn, forest, boosting]
          cheap: true
        mark_empty: [false, true]
        snv: [false, true]
        derivative: [0, 1, 2]
        smoothing:
          low: 1.0
          high: 8.0
          log: true
          default: 3.0
          when:
            derivative: [1, 2]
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
      start:
      - {scaling: source, regressor: ridge}
      - {scaling: source, regressor: forest}
      - {scaling: centre, regressor: ridge}
      - {scaling: none, regressor: ridge, alpha: 0.01}
      - {scaling: none, regressor: rbf-ridge}
      - {scaling: centre, regressor: rbf-ridge}
      - {scaling: centre, regressor: ridge, alpha: 0.0001}
      - {scaling: centre, regressor: pls}
      - {scaling: centre, regressor: ridge, alpha: 0.01}
      - {scaling: centre, regressor: pls, n_components: 12}
      - {scaling: none, regressor: knn}
      - {scaling: none, regressor: ridge}
      - {adapter: coral}
      - {adapter: coral, regressor: rbf-ridge}
      - {quantiles: domain}
      - {quantiles: domain, regressor: ridge, alpha: 1.0}
      - {quantiles: domain, regressor: rbf-ridge}
      - {quantiles: domain, regressor: knn}
      - {scaling: source, regressor: rbf-ridge}
      - {scaling: source, regressor: knn}
      - {power: 0.5, regressor: ridge}
      - {power: 0.5, regressor: ridge, alpha: 0.01}
      - {power: 0.5, regressor: rbf-ridge}
      - {regressor: pls}
      - {regressor: ridge, alpha: 0.01}
      - {regressor: rbf-ridge}
      - {scaling: source, power: 0.5, regressor: rbf-ridge}
      - {scaling: source, power: 0.5}
      - {mark_empty: true, scaling: source, regressor: ridge, alpha: 1.0}
      - {mark_empty: true, scaling: source, regressor: pls}
      - {mark_empty: true, scaling: source, regressor: rbf-ridge, alpha: 0.1, width: 0.5}
      - {mark_empty: true, regressor: ridge, alpha: 0.0001}
      - {mark_empty: true, regressor: knn}
      - {mark_empty: true, regressor: rbf-ridge, alpha: 0.1, width: 0.5}
      - {mark_empty: true, regressor: boosting}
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
packages: {raydax: 0.3.0, numpy: 2.4.6, scipy: 1.17.1, scikit-learn: 1.9.1, optuna: 5.1.0,
  ray: 2.61.0, mlflow: 3.18.2, skops: 0.16.0}
