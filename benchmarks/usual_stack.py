"""The usual way to search CORAL on Office-Caltech10: Ray Tune, Optuna and MLflow over skada.

A study for each domain pair. A trial scores (reg, C) by 5-fold cross-validation on one draw of the
source. `whole_search.py` times this against raydax. It needs `ray[tune]` and skada.
"""

import itertools
import os
import sys
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
from skada import CORALAdapter
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from raydax.data.benchmarks import load_benchmark
from raydax.data.dataset import Domain
from raydax.engine.cluster.link import private_cluster


def trial(config: dict[str, float], X: np.ndarray, y: np.ndarray, target: np.ndarray) -> None:
    from ray import tune

    scores = []
    for train, test in StratifiedKFold(5).split(X, y):
        sides = np.repeat([1, -1], [len(train), len(target)])
        coral = CORALAdapter(reg=config["reg"])
        coral.fit(np.vstack([X[train], target]), sample_domain=sides)
        Z = coral.transform(X, sample_domain=np.ones(len(X), int), allow_source=True)
        svm = SVC(kernel="linear", C=config["C"]).fit(Z[train], y[train])
        scores.append(svm.score(Z[test], y[test]))
    tune.report({"score": float(np.mean(scores))})


def tuned(pairs: list[tuple[Domain, Domain]], trials: int, cores: int) -> None:
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback
    from ray.tune.search.optuna import OptunaSearch

    out = Path.cwd()
    start = time.perf_counter()
    for source, target in pairs:
        rng, per_class = np.random.default_rng(0), 8 if source.name == "dslr" else 20
        classes = [np.flatnonzero(source.labels == c) for c in np.unique(source.labels)]
        rows = np.concatenate([rng.choice(c, per_class, replace=False) for c in classes])
        data = {"X": scale(source.features)[rows], "y": source.labels[rows]}
        pair = f"{source.name}_to_{target.name}"
        logger = MLflowLoggerCallback(f"sqlite:///{out}/mlflow.db", experiment_name=pair)
        grid = tune.Tuner(
            tune.with_parameters(trial, target=scale(target.features), **data),
            param_space={"reg": tune.loguniform(1e-3, 1), "C": tune.loguniform(1e-4, 1e2)},
            tune_config=tune.TuneConfig(
                search_alg=OptunaSearch(seed=0),
                metric="score",
                mode="max",
                num_samples=trials,
                reuse_actors=True,
                max_concurrent_trials=cores,
            ),
            run_config=tune.RunConfig(pair, str(out), callbacks=[logger], verbose=0),
        ).fit()
        if grid.errors:
            raise grid.errors[0]
    print(f"{time.perf_counter() - start:.1f} s tuning")


def main(count: int, trials: int) -> None:
    domains, cores = load_benchmark("office-caltech10", None).domains, joblib.cpu_count()
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        # The cluster that raydax starts. Ray reads the variables as it is imported.
        variables, init = private_cluster(folder, cores)
        os.environ.update(variables)
        import ray

        with ray.init(**init):
            # Every third pair has each domain once as its source.
            pairs = list(itertools.permutations(domains.values(), 2))[:: 12 // count]
            tuned(pairs, trials, cores)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
