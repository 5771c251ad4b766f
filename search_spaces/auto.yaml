description: Search the scaling, the adapter, the learner and refinement together
objective: blend
trials: 80
parameters:
  classifier: {choices: [rbf-ridge, ridge, rbf-svm, knn, logistic, forest], cheap: true}
  most_classes: {choices: [64], when: {classifier: [rbf-svm, logistic, forest]}}
  sources: [pool, weight, align, align-weight]
  mark_empty: [false, true]
  quantiles: [none, source, domain]
  power: [0.5, 1.0]
  ratios: [false, true]
  scaling: [domain, source, centre, none, nearest]
  adapter:
    - {choices: [gca1, none, gca3, coral], when: {scaling: [domain, centre]}}
    - {choices: [none]}
  dim: {low: 24, high: 256, log: true, default: 128,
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
  known_only: true
# The first 64 trials vote, so they are a fixed and mixed company. Each line is one view of the
# data with four learners. The plain baselines come first, so that a small budget has them.
# With one source, `sources` is left out.
opening:
  - {power: 1.0, scaling: source, dim: 256, each: [
      &logistic {classifier: logistic, unit_rows: false},
      &forest {classifier: forest, unit_rows: false},
      &svm {classifier: rbf-svm, unit_rows: false},
      &kernel-refined {classifier: rbf-ridge}]}
  - {power: 1.0, adapter: none, dim: 256, each: [
      *logistic,
      &linear-shares {classifier: ridge, refine: 0, unit_rows: false, fit_shares: true},
      *kernel-refined,
      &kernel-evened {classifier: rbf-ridge, even_means: 1.0, even_spreads: 1.0, propagation: 0.9}]}
  - {sources: weight, each: [
      *linear-shares,
      &linear-refined-shares {classifier: ridge, refine: 3, fit_shares: true},
      &linear-evened {classifier: ridge, alpha: 1.0, even_means: 1.0, even_spreads: 1.0},
      *kernel-evened]}
  - {sources: align, ratios: true, adapter: none, dim: 256,
     each: [*linear-shares, *kernel-refined, *kernel-evened, *linear-refined-shares]}
  - {sources: weight, scaling: source, each: [
      &kernel {classifier: rbf-ridge, alpha: 0.1, refine: 0, unit_rows: false},
      *svm, *kernel-refined, *kernel-evened]}
  - {sources: align, quantiles: domain, power: 1.0, adapter: none,
     each: [*linear-shares, *kernel-refined, *kernel-evened, *linear-refined-shares]}
  - {sources: weight, power: 1.0, scaling: centre, adapter: none,
     each: [*kernel-refined, *linear-shares, *svm, *kernel]}
  - {ratios: true, scaling: source, each: [
      *kernel, *kernel-refined, *kernel-evened, &linear-refined {classifier: ridge, refine: 3}]}
  - {sources: weight, mark_empty: true, quantiles: source, power: 1.0, scaling: source,
     each: [*svm, *kernel, *kernel-refined, *linear-shares]}
  - {sources: align, power: 1.0, adapter: coral,
     each: [*linear-shares, *kernel-refined, *linear-evened, *linear-refined-shares]}
  - {power: 1.0, scaling: none, each: [
      *svm, &knn {classifier: knn},
      &linear {classifier: ridge, refine: 0, unit_rows: false},
      *kernel-refined]}
  - {sources: align-weight, ratios: true, scaling: centre,
     each: [*kernel-refined, *kernel-evened, *linear-refined-shares, *kernel]}
  - {sources: weight, power: 1.0, scaling: source, dim: 256,
     each: [*linear, *linear-shares, *knn, *kernel]}
  - {sources: weight, ratios: true, adapter: none, dim: 256, each: [
      {classifier: ridge, alpha: 1.0, refine: 3, even_means: 0.0, even_spreads: 0.0,
       propagation: 0.0, fit_shares: true},
      *linear-evened, *kernel, *linear-refined]}
  - {sources: align-weight, mark_empty: true, power: 1.0, adapter: none, dim: 256, each: [
      *kernel, *svm, *knn,
      {classifier: rbf-ridge, even_means: 0.0, even_spreads: 0.0, propagation: 0.9}]}
  # For a target that is no fair sample.
  - {power: 1.0, scaling: nearest, dim: 256, each: [*logistic, *forest, *svm, *kernel]}
  - {scaling: nearest, dim: 256, each: [*logistic, *svm, *kernel, *knn]}
regression:
  description: Search the preparation, the scaling and the learner together
  objective: blend
  trials: 72
  parameters:
    regressor: {choices: [ridge, rbf-ridge, pls, knn, forest, boosting], cheap: true}
    sources: [pool, weight, align, align-weight]
    mark_empty: [false, true]
    snv: [false, true]
    derivative: [0, 1]
    smoothing: {low: 1.0, high: 8.0, log: true, default: 3.0, when: {derivative: 1}}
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
  opening:
    - {scaling: source, each: [
        &ridge {regressor: ridge}, &trees {regressor: forest},
        &smooth {regressor: rbf-ridge}, &nearest {regressor: knn}]}
    - {scaling: centre, each: [
        *ridge, *smooth, &firm {regressor: ridge, alpha: 0.01}, &pls {regressor: pls}]}
    - {sources: align, derivative: 1, scaling: centre, each: [
        *ridge, *smooth, &local {regressor: rbf-ridge, alpha: 0.1, width: 0.5}, *firm]}
    - {each: [*smooth, *trees, *pls, *firm]}
    - {sources: align, snv: true, each: [*ridge, *smooth, *local, *firm]}
    - {scaling: none, each: [*ridge, *smooth, *firm, *nearest]}
    - {sources: weight, snv: true, derivative: 1, scaling: centre,
       each: [*ridge, *smooth, *local, *pls]}
    - {sources: align-weight, power: 0.5, each: [*ridge, *smooth, *firm, *local]}
    - {sources: weight, mark_empty: true, scaling: source, each: [
        &boosting {regressor: boosting}, {regressor: ridge, alpha: 1.0}, *local, *pls]}
    - {sources: align, mark_empty: true,
       each: [*boosting, {regressor: ridge, alpha: 1.0e-4}, *local, *nearest]}
    - {sources: align, each: [
        {adapter: coral}, {adapter: coral, regressor: rbf-ridge},
        {quantiles: domain}, {quantiles: domain, regressor: rbf-ridge}]}
    - {sources: weight, scaling: source, each: [
        {power: 0.5}, {power: 0.5, regressor: rbf-ridge},
        {snv: true}, {snv: true, regressor: rbf-ridge}]}
    - {sources: weight, derivative: 1, scaling: none, each: [*ridge, *smooth, *local, *firm]}
    - {sources: align-weight, derivative: 1, each: [*ridge, *smooth, *local, *pls]}
    - {sources: align, snv: true, scaling: centre, each: [*ridge, *smooth, *local, *pls]}
