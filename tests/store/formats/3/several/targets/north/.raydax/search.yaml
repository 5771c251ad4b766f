checksum: sha256-595159cc187cdd8376af59eda0ae1418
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
id: 65203390c53c4300aa26a996018f3f89
title: source to north
status: finished
stopped_by: trials
fitted_rows: null
identity: {data: own files, task: classification, scaling: source, protocol: full,
  splits: 1, target_rows: null, folds: 5, seed: 0, scope: pair, metric: null}
domains:
  source: {rows: 48, columns: 5, features: 9eb89ecbdfbc20de, labels: e01088b9d5dca9df,
    per_class: null, groups: be16b68cf87e425a, weights: null, sources: null, standards: null}
  target: {rows: 48, columns: 5, features: a47203b5a7bc183a, labels: null, per_class: null,
    groups: null, weights: null, sources: null, standards: null}
pairs:
- [source, target]
methods:
  none:
    built_in: true
    objective: product
    trials: 4
    space:
      description: A linear SVM trained on the source, with no adaptation
      parameters:
        adapter: none
        classifier: linear-svm
        C: {low: 0.03, high: 30, log: true, default: 1.0, cheap: true}
  coral:
    built_in: true
    objective: product
    trials: 4
    space:
      description: Give the source the target's mean and covariance
      parameters:
        adapter: coral
        reg: {low: 0.03, high: 30, log: true, default: 1.0}
        classifier: linear-svm
        C: {low: 0.03, high: 30, log: true, default: 1.0, cheap: true}
delivered: coral
code: {}
notes: ['Added a 0/1 feature for the empty cells of ''stem'', ''root''.', 'the source:
    filled 5 empty cells in ''stem'', ''root'' with the source''s median. ''-999''
    counted as empty.', 'the target: filled 5 empty cells in ''stem'', ''root'' with
    the source''s median. ''-999'' counted as empty.']
warnings: []
job:
  label: [kind]
  methods: [none, coral]
  trials: 4
  workers: 0
  track: 'off'
  out: several
inputs: {}
reading: 7cf2e9b4b5c7cc33
target: north
tracking_store: null
packages: {raydax: 0.3.0, numpy: 2.4.6, scipy: 1.17.1, scikit-learn: 1.9.1, optuna: 5.1.0,
  ray: 2.61.0, mlflow: 3.18.2, skops: 0.16.0}
