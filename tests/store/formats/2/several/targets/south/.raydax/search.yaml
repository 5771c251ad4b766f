checksum: sha256-7c5b18f2afc44e3f144cbfad5232d63f
format: 2
rule: 2
id: 15789a278c1c4d0abff15e46ee83ed81
title: source to south
status: finished
identity: {data: own files, task: classification, scaling: source, protocol: full,
  splits: 1, target_rows: null, folds: 5, seed: 0, scope: pair, metric: null}
domains:
  source: {rows: 48, columns: 5, features: 7f38fd069ac5c1cd, labels: e01088b9d5dca9df,
    per_class: null, groups: null, weights: null, sources: null}
  target: {rows: 48, columns: 5, features: 61c56d25bb4d0f76, labels: null, per_class: null,
    groups: null, weights: null, sources: null}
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
code: {}
notes: [Added a 0/1 feature for the empty cells of 'stem'., 'the source: filled 2
    empty cells in ''stem'' with the source''s median.', 'the target: filled 2 empty
    cells in ''stem'' with the source''s median.']
warnings: []
job:
  label: [kind]
  methods: [none, coral]
  trials: 4
  workers: 0
  track: 'off'
  out: several
inputs: {}
reading: 6e4ff3942ab5fb8c
target: south
tracking_store: null
packages: {raydax: 0.2.0, numpy: 2.4.6, scipy: 1.17.1, scikit-learn: 1.9.1, optuna: 5.1.0,
  ray: 2.61.0, mlflow: 3.18.2, skops: 0.16.0}
