format: 1
id: 2a5d38c160f24381b5fd90721367429e
title: source to target
status: running
identity: {data: own files, task: classification, scaling: source, protocol: full,
  splits: 1, target_rows: null, folds: 5, seed: 0, scope: pair}
domains:
  source: {rows: 48, columns: 4, features: 117590dfdcb61733, labels: e01088b9d5dca9df,
    per_class: null}
  target: {rows: 48, columns: 4, features: 9ef5858b9c2b46ae, labels: null, per_class: null}
pairs:
- [source, target]
methods:
  auto:
    built_in: true
    objective: blend
    trials: 20
    space:
      description: Search the scaling, the adapter, the learner and refinement together
      objective: blend
      trials: 80
      parameters:
        power: [0.5, 1.0]
        ratios: [false, true]
        scaling: [domain, source, centre, none]
        adapter:
        - choices: [gca1, none, gca3, coral]
          when:
            scaling: [domain, centre]
        - choices: [none]
        dim: {low: 24, high: 256, log: true, default: 128}
        reg: {low: 0.3, high: 10.0, log: true, default: 1.0}
        t: {low: 0.1, high: 0.8, default: 0.4}
        unit_rows:
          choices: [true, false]
          cheap: true
        classifier:
          choices: [ridge, rbf-ridge, rbf-svm, linear-svm, knn]
          cheap: true
        regressor:
          choices: [rbf-ridge, knn, ridge]
          cheap: true
        alpha: {low: 0.01, high: 5.0, log: true, default: 0.3, cheap: true}
        C:
        - low: 0.3
          high: 3.0
          log: true
          cheap: true
          when:
            classifier: [linear-svm]
        - {low: 0.7, high: 15.0, log: true, cheap: true}
        width: {low: 0.4, high: 2.0, log: true, default: 1.0, cheap: true}
        neighbours:
          choices: [3, 1, 8]
          cheap: true
        refine:
          choices: [3, 8, 0]
          cheap: true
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
      opening:
      - {power: 1.0, ratios: false, scaling: source, dim: 256, unit_rows: false, refine: 0,
        classifier: rbf-svm, regressor: rbf-ridge}
      - {power: 1.0, ratios: false, scaling: domain}
      - {power: 0.5, ratios: true, scaling: domain}
      - {power: 0.5, ratios: false, scaling: source, dim: 256, refine: 0}
      - {power: 1.0, ratios: false, scaling: centre, classifier: rbf-ridge}
      - {power: 0.5, ratios: true, scaling: source, classifier: ridge}
      - {power: 1.0, ratios: false, scaling: none, dim: 256, refine: 0}
      - {power: 0.5, ratios: false, scaling: domain, adapter: gca1, classifier: rbf-ridge}
      - {power: 1.0, ratios: true, scaling: domain, classifier: ridge}
      - {power: 0.5, ratios: true, scaling: source, refine: 0}
      - {power: 0.5, ratios: false, scaling: domain, adapter: gca1, dim: 256, classifier: ridge}
      - {power: 1.0, ratios: false, scaling: source}
      - {power: 0.5, ratios: true, scaling: domain, adapter: none, dim: 256, classifier: ridge}
      - {power: 0.5, ratios: false, scaling: source}
      - {power: 1.0, ratios: false, scaling: domain, adapter: none, classifier: ridge}
  coral:
    built_in: true
    objective: product
    trials: 20
    space:
      description: Give the source the target's mean and covariance
      parameters:
        adapter: coral
        reg: {low: 0.03, high: 30, log: true, default: 1.0}
        classifier: linear-svm
        C: {low: 0.03, high: 30, log: true, default: 1.0, cheap: true}
code: {}
notes: ['the source: filled 2 empty cells in ''stem'' with the source''s median.',
  'the target: filled 2 empty cells in ''stem'' with the source''s median.']
warnings: []
job:
  label: [kind]
  methods: [auto, coral]
  trials: 20
  workers: 0
  track: 'off'
  out: unfinished
packages: {raydax: 0.1.0, numpy: 2.4.6, scipy: 1.17.1, scikit-learn: 1.9.1, optuna: 5.1.0,
  ray: 2.61.0, mlflow: 3.18.2, skops: 0.16.0}
