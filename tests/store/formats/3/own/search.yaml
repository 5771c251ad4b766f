checksum: sha256-38e94311f5a906b6aaaa0a75cb0f2cda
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
id: e0c9dc7e41184439b02051821646a667
title: arrays
status: finished
stopped_by: trials
fitted_rows: null
identity: {data: own files, task: classification, scaling: source, protocol: full,
  splits: 1, target_rows: null, folds: 5, seed: 0, scope: pair, metric: null}
domains:
  source: {rows: 30, columns: 16, features: 061ae15dd3d38bb8, labels: e29679a34e9b5714,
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
      description: Search the scaling, the adapter, the learner and refinement together
      objective: blend
      trials: 40
      parameters:
        classifier:
          choices: [rbf-ridge, ridge, rbf-svm, knn, logistic, forest, boosting]
          cheap: true
        most_classes:
        - choices: [4]
          when:
            classifier: [boosting]
        - choices: [64]
          when:
            classifier: [rbf-svm, logistic, forest]
        mark_empty: [false, true]
        quantiles: [none, source, domain]
        power: [0.5, 1.0]
        ratios: [false, true]
        scaling: [domain, source, centre, none, nearest]
        adapter:
        - choices: [gca1, none, gca3, coral]
          when:
            scaling: [domain, centre]
        - choices: [none]
        dim:
        - choices: [128]
          when:
            classifier: [boosting]
        - low: 24
          high: 256
          log: true
          default: 128
          when:
            classifier: [rbf-ridge, ridge, rbf-svm, knn, logistic]
        reg: {low: 0.3, high: 10.0, log: true, default: 1.0}
        t: {low: 0.1, high: 0.8, default: 0.4}
        refine:
          choices: [8, 3, 0]
          cheap: true
          when:
            classifier: [rbf-ridge, ridge]
        even_means:
          choices: [0.5, 1.0, 0.0]
          cheap: true
          when:
            refine: [3, 8]
        even_spreads:
          choices: [0.5, 1.0, 0.0]
          cheap: true
          when:
            refine: [3, 8]
        propagation:
          choices: [0.6, 0.9, 0.0]
          cheap: true
          when:
            refine: [3, 8]
        fit_shares:
          choices: [false, true]
          cheap: true
        unit_rows:
          choices: [true, false]
          cheap: true
        alpha:
        - choices: [tuned]
          when:
            classifier: [ridge]
            refine: [0]
        - {low: 0.03, high: 5.0, log: true, default: 0.3, cheap: true}
        C:
        - choices: [1.0, 0.1]
          cheap: true
          when:
            classifier: [logistic]
        - {low: 0.7, high: 15.0, log: true, default: 3.0, cheap: true}
        width: {low: 0.4, high: 2.0, log: true, default: 1.0, cheap: true}
        neighbours:
          choices: [8, 3, 1]
          cheap: true
        n_estimators: 60
        max_iter:
          choices: [30]
          when:
            classifier: [boosting]
        max_leaf_nodes:
          choices: [8]
          when:
            classifier: [boosting]
        max_bins: 32
        learning_rate: 0.2
        known_only: true
      start:
      - {power: 1.0, scaling: source, dim: 256, classifier: logistic, unit_rows: false}
      - {power: 1.0, scaling: source, classifier: forest, unit_rows: false}
      - {power: 1.0, adapter: none, dim: 256, classifier: logistic, unit_rows: false}
      - {power: 1.0, adapter: none, dim: 256, classifier: ridge, refine: 0, unit_rows: false,
        fit_shares: true}
      - {power: 1.0, scaling: source, dim: 256, classifier: rbf-svm, unit_rows: false}
      - {power: 1.0, scaling: nearest, dim: 256, classifier: logistic, unit_rows: false}
      - {power: 1.0, scaling: nearest, classifier: forest, unit_rows: false}
      - {power: 1.0, scaling: nearest, dim: 256, classifier: rbf-ridge, alpha: 0.1,
        refine: 0, unit_rows: false}
      - {classifier: rbf-ridge, even_means: 1.0, even_spreads: 1.0, propagation: 0.9}
      - {classifier: ridge, refine: 3, fit_shares: true}
      - {ratios: true, adapter: none, dim: 256, classifier: ridge, refine: 3, fit_shares: true}
      - {ratios: true, adapter: none, dim: 256, classifier: ridge, refine: 3}
      - {quantiles: domain, power: 1.0, adapter: none, classifier: rbf-ridge}
      - {quantiles: domain, power: 1.0, adapter: none, classifier: rbf-ridge, even_means: 1.0,
        even_spreads: 1.0, propagation: 0.9}
      - {power: 1.0, scaling: none, classifier: rbf-svm, unit_rows: false}
      - {classifier: ridge, alpha: 1.0, even_means: 1.0, even_spreads: 1.0}
      - {power: 1.0, scaling: source, dim: 256, classifier: ridge, refine: 0, unit_rows: false,
        fit_shares: true}
      - {power: 1.0, scaling: source, dim: 256, classifier: ridge, refine: 0, unit_rows: false}
      - {power: 1.0, scaling: none, classifier: ridge, refine: 0, unit_rows: false}
      - {ratios: true, scaling: centre, classifier: rbf-ridge, even_means: 1.0, even_spreads: 1.0,
        propagation: 0.9}
      - {ratios: true, scaling: centre, classifier: rbf-ridge}
      - {classifier: ridge, refine: 0, unit_rows: false, fit_shares: true}
      - {scaling: nearest, dim: 256, classifier: rbf-ridge, alpha: 0.1, refine: 0,
        unit_rows: false}
      - {power: 1.0, scaling: nearest, dim: 256, classifier: rbf-svm, unit_rows: false}
      - {scaling: source, classifier: rbf-ridge, even_means: 1.0, even_spreads: 1.0,
        propagation: 0.9}
      - {scaling: source, classifier: rbf-ridge}
      - {scaling: source, classifier: rbf-svm, unit_rows: false}
      - {power: 1.0, scaling: centre, adapter: none, classifier: ridge, refine: 0,
        unit_rows: false, fit_shares: true}
      - {power: 1.0, adapter: none, dim: 256, classifier: rbf-ridge}
      - {power: 1.0, adapter: none, dim: 256, classifier: rbf-ridge, even_means: 1.0,
        even_spreads: 1.0, propagation: 0.9}
      - {power: 1.0, scaling: none, classifier: knn}
      - {power: 1.0, scaling: nearest, classifier: boosting, unit_rows: false}
      - {scaling: nearest, dim: 256, classifier: rbf-svm, unit_rows: false}
      - {ratios: true, dim: 64, classifier: ridge, alpha: 3.0, even_means: 1.0, even_spreads: 1.0,
        propagation: 0.9}
      - {power: 1.0, adapter: coral, classifier: ridge, refine: 0, unit_rows: false,
        fit_shares: true}
  none:
    built_in: true
    objective: product
    trials: 8
    space:
      description: A linear SVM trained on the source, with no adaptation
      parameters:
        adapter: none
        classifier: linear-svm
        C: {low: 0.03, high: 30, log: true, default: 1.0, cheap: true}
delivered: auto
code: {}
notes: []
warnings: []
job: {trials: 8, workers: 0, track: 'off', out: own}
inputs: {}
reading: 4413325da01214f3
target: null
tracking_store: null
packages: {raydax: 0.3.0, numpy: 2.4.6, scipy: 1.17.1, scikit-learn: 1.9.1, optuna: 5.1.0,
  ray: 2.61.0, mlflow: 3.18.2, skops: 0.16.0}
