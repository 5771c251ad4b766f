"""The search: `python -m raydax.search`, and `run`, which is the same as a function."""

import contextlib
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from raydax.errors import InputError, check_installed_whole

if TYPE_CHECKING:
    from raydax.search.result import Result

__all__ = ["run"]


def run(
    X: Any = None,
    y: Any = None,
    X_target: Any = None,
    y_target: Any = None,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    domains: Any = None,
    incumbent: Any = None,
    job: str | Path | None = None,
    quiet: bool = False,
    **options: Any,
) -> "Result":
    """Search, write the outputs into a folder, and return the tables and the model.

    This is the command `raydax search` as a function. The data is `X, y, X_target`, or whatever the
    options name. The same call again resumes the search.

    Parameters
    ----------
    X : DataFrame or array of shape (n, D)
        The source's rows. As the only positional argument, a path stands for `job`.
    y : array of shape (n,) or (n, outputs)
        Their labels.
    X_target : DataFrame or array of shape (m, D)
        The target's rows, with the same columns.
    y_target : array of shape (m,) or (m, outputs)
        The target's labels, if you have them. They only grade the answer.
    groups, sample_weight, domains : array of shape (n,)
        Of the rows of `X`, as in `AutoAdapter.fit`.
    incumbent : str, estimator or array
        The model in use today: the target's column of its predictions, the model, or those.
    job : str or Path
        A job file: options in YAML, which those given here override.
    quiet : bool
        Print nothing.
    **options
        Those of `raydax search --help`, with underscores, such as `label`, `task`, `methods`,
        `trials`, `out` and `time_limit`. `source`, `target` and `data` may be data frames, and
        `objective` and `metric` functions. Several sources or targets are a list of paths, or a
        dict of data frames by name. `standards` is a pair of paths, data frames or arrays.
        `workers=0` does without Ray, and `track="off"` without MLflow.

    Returns
    -------
    Result
        A `TargetsResult` if there are several targets, or if `target` is a dict.

    Raises
    ------
    InputError
        For bad input.
    SearchError
        If the search could not go on, or no trial at all succeeded.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.search import run
    >>> lab = load_iris(as_frame=True).frame.rename(columns={"target": "species"})
    >>> field = lab.drop(columns="species") + 2  # an instrument that reads too high
    >>> quick = dict(methods="coral", trials=1, workers=0, track="off", quiet=True)
    >>> result = run(source=lab, target=field, label="species", out="iris-field", **quick)
    >>> result.predictions.prediction[[0, 50, 100]].tolist()
    [0, 1, 2]
    """
    started = time.monotonic()
    check_installed_whole()
    from raydax.engine.budget import Budget
    from raydax.engine.inputs import has_own_data, read_options, readers_of
    from raydax.engine.methods import load_methods
    from raydax.engine.slips import check_files, check_options
    from raydax.search.own_code import with_import_paths
    from raydax.spec.job import load_job
    from raydax.spec.locations import lasting_tracking_uri
    from raydax.tracking.tracker import Tracker

    if isinstance(X, str | Path) and y is None and X_target is None:
        job, X = X, None
    arrays = {"X": X, "y": y, "X_target": X_target, "y_target": y_target}
    arrays |= {"groups": groups, "weights": sample_weight, "domains": domains}
    objects = {name: array for name, array in arrays.items() if array is not None}
    if isinstance(incumbent, str):
        options["incumbent"] = incumbent
    elif incumbent is not None:
        objects["incumbent"] = incumbent
    for name in ("data", "source", "target"):
        if (frames := _frames(name, options.get(name))) is not None:
            objects[name], options[name] = frames, None
    standards = options.get("standards")
    listed = standards if isinstance(standards, list | tuple) else [standards]
    if standards is not None and not all(isinstance(side, str | Path) for side in listed):
        objects["standards"] = options.pop("standards")
    given = {name: value for name, value in with_import_paths(options).items() if value is not None}
    checked = load_job(Path(job) if job else None, given)
    budget = Budget(checked.time_limit, started)
    # A slip is refused before the slow imports.
    check_options(checked)
    with budget.reading():
        readers = readers_of(checked, objects)
        if "data" not in objects:
            check_files(checked, read_options(checked))
    load_methods(checked, has_own_data(checked, objects))
    with contextlib.ExitStack() as cleanup:
        tracker = None
        if checked.track != "off":  # its process imports MLflow while this one imports the rest
            uri = lasting_tracking_uri(checked.tracking_uri)
            tracker = Tracker(uri, checked.track, checked.experiment)
            cleanup.callback(tracker.close)
        from raydax.search.runner import run_job

        return run_job(checked, objects, readers, budget, tracker, quiet)


def _frames(option: str, given: Any) -> Any:
    """The data frame, or the list or dict of them, that an option holds; None if it names files."""
    if hasattr(given, "columns"):
        return given
    if option == "data" or not isinstance(given, Mapping | list | tuple):
        return None
    items = given.values() if isinstance(given, Mapping) else given
    if not (isinstance(given, Mapping) or any(hasattr(item, "columns") for item in items)):
        return None
    if not (items and all(hasattr(item, "columns") for item in items)):
        raise InputError(f"{option}: give a list of paths, or a list or dict of data frames")
    return dict(given) if isinstance(given, Mapping) else list(given)
