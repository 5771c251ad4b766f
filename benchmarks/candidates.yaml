# The pool from which learn.py picks `auto`'s start. Each line is one view of the data, with the
# learners that are tried on it. What a line leaves out takes the default of search_spaces/auto.yaml.
# Those that are `required` come first in any start: the default, the baselines, and
# what the choice needs in order to weigh the two readings.
classes:
  - {required: true, each: [&kernel-refined {classifier: rbf-ridge}]}
  - {required: true, power: 1.0, scaling: source, dim: 256, each: [
      &logistic {classifier: logistic, unit_rows: false},
      &forest {classifier: forest, unit_rows: false}]}
  - {required: true, power: 1.0, adapter: none, dim: 256, each: [
      *logistic, &linear-shares {classifier: ridge, refine: 0, unit_rows: false, fit_shares: true}]}
  - {required: true, power: 1.0, scaling: source, dim: 256,
     each: [&svm {classifier: rbf-svm, unit_rows: false}]}
  - {required: true, power: 1.0, scaling: nearest, dim: 256, each: [
      *logistic, *forest, &kernel {classifier: rbf-ridge, alpha: 0.1, refine: 0, unit_rows: false}]}
  - {power: 1.0, scaling: source, dim: 256,
     each: [*kernel-refined, &boosting {classifier: boosting, unit_rows: false}]}
  - {power: 1.0, adapter: none, dim: 256, each: [
      *kernel-refined,
      &kernel-evened {classifier: rbf-ridge, even_means: 1.0, even_spreads: 1.0, propagation: 0.9},
      *forest, *boosting]}
  - {sources: weight, each: [
      *linear-shares,
      &linear-refined-shares {classifier: ridge, refine: 3, fit_shares: true},
      &linear-evened {classifier: ridge, alpha: 1.0, even_means: 1.0, even_spreads: 1.0},
      *kernel-evened]}
  - {sources: align, ratios: true, adapter: none, dim: 256,
     each: [*linear-shares, *kernel-refined, *kernel-evened, *linear-refined-shares]}
  - {sources: weight, scaling: source, each: [*kernel, *svm, *kernel-refined, *kernel-evened]}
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
  - {power: 1.0, scaling: nearest, dim: 256, each: [*svm, *boosting]}
  - {scaling: nearest, dim: 256, each: [*logistic, *svm, *kernel, *knn]}
  - {sources: align, ratios: true, dim: 64, each: [
      *linear-evened, &linear-spread {classifier: ridge, alpha: 3.0, even_means: 1.0,
                                      even_spreads: 1.0, propagation: 0.9},
      &kernel-firm {classifier: rbf-ridge, alpha: 1.0, even_means: 1.0, even_spreads: 1.0},
      *kernel-evened]}
  - {sources: weight, adapter: none, dim: 256, each: [
      &linear-firm {classifier: ridge, alpha: 4.0, even_means: 1.0, even_spreads: 1.0,
                    propagation: 0.0},
      *linear-spread]}
  - {sources: align, ratios: true, scaling: centre, adapter: none, dim: 256,
     each: [*linear-firm, *linear-evened]}
quantities:
  - {required: true, each: [&ridge {regressor: ridge}]}
  - {required: true, scaling: source, each: [*ridge, &trees {regressor: forest}]}
  - {required: true, scaling: centre, each: [*ridge]}
  - {required: true, scaling: none,
     each: [&firm {regressor: ridge, alpha: 0.01}, &smooth {regressor: rbf-ridge}]}
  # For spectra with standards, which rule out the trials that centre the target. No record has any.
  - {required: true, sources: weight, derivative: 1, scaling: none, each: [*ridge, *smooth]}
  - {scaling: source, each: [*smooth, &nearest {regressor: knn}]}
  - {scaling: centre, each: [*smooth, *firm, &pls {regressor: pls}]}
  - {sources: align, derivative: 1, scaling: centre, each: [
      *ridge, *smooth, &local {regressor: rbf-ridge, alpha: 0.1, width: 0.5}, *firm]}
  - {each: [*smooth, *trees, *pls, *firm]}
  - {sources: align, snv: true, each: [*ridge, *smooth, *local, *firm]}
  - {scaling: none, each: [*ridge, *nearest]}
  - {sources: weight, snv: true, derivative: 1, scaling: centre,
     each: [*ridge, *smooth, *local, *pls]}
  - {sources: align-weight, power: 0.5, each: [*ridge, *smooth, *firm, *local]}
  - {sources: weight, mark_empty: true, scaling: source, each: [
      &boosted {regressor: boosting}, {regressor: ridge, alpha: 1.0}, *local, *pls]}
  - {sources: align, mark_empty: true,
     each: [*boosted, {regressor: ridge, alpha: 1.0e-4}, *local, *nearest]}
  - {sources: align, each: [
      {adapter: coral}, {adapter: coral, regressor: rbf-ridge},
      {quantiles: domain}, {quantiles: domain, regressor: rbf-ridge}]}
  - {sources: weight, scaling: source, each: [
      {power: 0.5}, {power: 0.5, regressor: rbf-ridge},
      {snv: true}, {snv: true, regressor: rbf-ridge}]}
  - {sources: weight, derivative: 1, scaling: none, each: [*local, *firm]}
  - {sources: align-weight, derivative: 1, each: [*ridge, *smooth, *local, *pls]}
  - {sources: align, snv: true, scaling: centre, each: [*ridge, *smooth, *local, *pls]}
  - {sources: align, derivative: 1, smoothing: 6.0, scaling: centre,
     each: [*ridge, *pls, &deep {regressor: pls, n_components: 12}]}
  - {sources: weight, derivative: 2, smoothing: 6.0, scaling: centre, each: [*ridge, *firm, *pls]}
  - {sources: align, snv: true, derivative: 2, smoothing: 6.0, each: [*ridge, *firm, *pls]}
  - {sources: align, snv: true, derivative: 1, smoothing: 6.0, each: [*ridge, *firm, *pls]}
  - {sources: weight, scaling: centre, each: [*deep, {regressor: ridge, alpha: 1.0e-4}]}
  - {sources: weight, snv: true, derivative: 1, smoothing: 6.0, scaling: none,
     each: [*ridge, *firm]}
  - {sources: align, quantiles: domain, each: [{regressor: ridge, alpha: 1.0}, *nearest]}
