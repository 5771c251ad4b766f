"""Writes fixtures with the raydax that is on the path: `python make.py [NAME ...]`.

They go in the folder of its format. One that is there is never made again.
"""

import contextlib
import itertools
import multiprocessing
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from raydax import AutoAdapter
from raydax.search import run
from raydax.spec.space import built_in_methods, load_space
from raydax.store.folder import Folder
from raydax.store.manifest import FORMAT
from raydax.store.model import save_model

QUIET = {"workers": 0, "track": "off", "quiet": True}
BENCHMARK = {"methods": "auto,gca1", "pairs": "blur:glare", "protocol": "sampled", "splits": 2}
REBUILT = (
    "code",
    "*.whl",
    "MLmodel",
    "conda.yaml",
    "python_env.yaml",
    "requirements.txt",
    "figures",
    "report.html",
    "targets.html",
    "optuna.journal",
    "results.tex",
    ".lock",
)


def arrays():
    """Three digits, two rows of their pixels, and a target that is brighter."""
    X, y = load_digits(n_class=3, return_X_y=True)
    X = np.ascontiguousarray(X[:, 24:40])
    return X[:30], y[:30], X[30:54] + 4


def table(seed, offset):
    """Few columns, with what formats read in different ways: a gap, a code, a counter, copies."""
    rng, kinds = np.random.default_rng(seed), np.repeat(np.arange(3), 14)
    lengths = 2 * np.eye(3)[kinds] + rng.normal(offset, 0.8, (42, 3))
    frame = pd.DataFrame(lengths.round(2), columns=["leaf", "stem", "root"])
    frame = frame.assign(second=np.arange(42) + 42 * seed, kind=np.array(list("abc"))[kinds])
    frame.loc[[3, 20], "stem"], frame.loc[[5, 17, 30], "root"] = np.nan, -999
    return frame.iloc[[*range(42), 0, 1, 15, 16, 29, 31]].reset_index(drop=True)


def unfinished_search():
    sides = {"source": table(0, 0), "target": table(1, 1)}
    return sides | {"label": "kind", "methods": "auto,coral", "trials": 20}


def several_search():
    sides = {"source": table(0, 0), "target": {"north": table(1, 1), "south": table(2, -1)}}
    return sides | {"label": "kind", "methods": "none,coral", "trials": 4}


def benchmark(out):
    run(**BENCHMARK, trials=6, out=out, **QUIET)


def own(out):
    run(*arrays(), trials=8, out=out, **QUIET)


def taught(out):
    X, y, Xt = arrays()
    labels, task = (y, None) if out == "taught-classes" else (X[:, 3] + y, "regression")
    result = run(X, labels, Xt, task=task, methods="auto", trials=8, out=out, **QUIET)
    result.teach([0, 1, 2], labels[:3])


def several(out):
    result = run(**several_search(), out=out, **QUIET)
    result.targets["south"].teach([0, 14, 28], ["a", "b", "a"])


def unfinished(out):
    """Killed after five batches. resumed.csv is the trials.csv of a copy that was resumed."""

    def search_and_die():
        write, written = Folder.write_batch, itertools.count(1)
        Folder.write_batch = lambda *given: write(*given) or next(written) < 5 or os._exit(1)
        run(**unfinished_search(), out=out, **QUIET)

    killed = multiprocessing.get_context("fork").Process(target=search_and_die)
    killed.start()
    killed.join()
    copy = run(**unfinished_search(), out=shutil.copytree(out, "copy"), **QUIET).out
    shutil.copy(copy / "trials.csv", Path(out, "resumed.csv"))
    shutil.rmtree(copy)


def every_method(out):
    X, y, Xt = arrays()
    model = AutoAdapter("coral", trials=1).fit(X, y, X_target=Xt).model_
    ensemble, Xs, Xt = model.ensemble, model.encoder.transform(X), model.encoder.transform(Xt)
    settings = [load_space(method).default() for method in built_in_methods()]
    settings += [{"classifier": "forest", "n_estimators": 2}, {"classifier": "logistic"}]
    vars(model)["ensemble"] = type(ensemble)(settings, "source").fit(Xs, y, Xt)
    save_model(model, Path(out))
    np.savetxt(Path(out, "members.txt"), model.ensemble.member_predictions(Xt), "%d")


MAKERS = {
    "benchmark": benchmark,
    "own": own,
    "taught-classes": taught,
    "taught-quantities": taught,
    "several": several,
    "unfinished": unfinished,
    "every-method": every_method,
}

if __name__ == "__main__":
    folder = Path(__file__).with_name(str(FORMAT))
    folder.mkdir(exist_ok=True)
    with contextlib.chdir(folder):
        # A format that gained methods has a further every-method.2, and so on.
        for name in (name for name in sys.argv[1:] or MAKERS if not Path(name).exists()):
            MAKERS[name.partition(".")[0]](name)
            for path in [path for kind in REBUILT for path in Path(name).rglob(kind)]:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
