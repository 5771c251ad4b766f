"""From a job's list of methods to checked spaces and budgets."""

import itertools
from pathlib import Path

from raydax.data.dataset import Dataset
from raydax.data.protocol import SEARCH_ROWS
from raydax.engine.user_code import OwnCode, allow_imports_from, find_own_code
from raydax.errors import InputError
from raydax.features.views import VIEW_KEY
from raydax.spec.job import DEFAULT_TRIALS, Job
from raydax.spec.objectives import ORACLE, is_import_path
from raydax.spec.space import (
    Space,
    built_in_methods,
    is_class_path,
    is_space_file,
    load_space,
    method_name,
)
from raydax.store.manifest import MethodRecord

LARGEST_GRID = 100_000

Methods = dict[str, MethodRecord]


def method_record(job: Job, space: Space, built_in: bool) -> MethodRecord:
    trials = job.trials or space.trials or DEFAULT_TRIALS
    if space.sampler == "grid":
        wanted = job.trials or space.trials or LARGEST_GRID
        trials = sum(1 for _ in itertools.islice(space.grid(), wanted))
    elif job.sampler:
        space = space.model_copy(update={"sampler": job.sampler})
    objective = space.objective_given(job.objective)
    return MethodRecord(built_in=built_in, objective=objective, trials=trials, space=space)


def _space_of(method: str, regression: bool) -> Space:
    if not is_class_path(method):
        return load_space(method).for_task(regression)
    from raydax.engine.class_spaces import class_space

    return class_space(method, regression)


def load_methods(job: Job, own_data: bool) -> Methods:
    """Reads the space files. This imports nothing heavy, so a misspelt name is refused at once."""
    methods = {}
    listed = job.method_list(own_data)
    for folder in (*(Path(m).parent for m in listed if is_space_file(m)), Path.cwd()):
        allow_imports_from(folder)
    for method in listed:
        space, name = _space_of(method, job.regression), method_name(method)
        if name in methods or name.startswith("."):
            raise InputError(
                f"{method}: a method is named by its file or class; rename it from {name!r}"
            )
        if space.objective == ORACLE:
            raise InputError(f"{method}: oracle reads target labels; ask by --objective oracle")
        methods[name] = method_record(job, space, built_in=method in built_in_methods())
    return methods


def checked_methods(job: Job, own_data: bool, regression: bool) -> tuple[Methods, OwnCode]:
    """The data may show a regression where the job names no task."""
    methods = load_methods(
        job.model_copy(update={"task": "regression"}) if regression else job, own_data
    )
    return methods, check_methods(job, methods)


def fitted_methods(job: Job, methods: Methods, dataset: Dataset) -> Methods:
    """The methods with their ranges cut to the data, which is how the folder records them.

    The rank is the most that any pair can have, so that it does not depend on the pairs asked for.
    """
    from raydax.geometry.transfers import is_spectrum

    first = next(iter(dataset.domains.values())).features
    shapes = sorted(domain.features.shape for domain in dataset.domains.values())
    rows, columns = sum(shape[0] for shape in shapes[-2:]), shapes[0][1]
    matters = any(method.space.start_for_spectra for method in methods.values())
    spectra = matters and is_spectrum(first[:: 1 + len(first) // SEARCH_ROWS])
    fitted = dict(methods)
    for name, method in methods.items():
        unread = 0 if any(method.space.values("mark_empty")) else dataset.marks
        space = method.space.for_rows(spectra).within(max(1, min(rows - 1, columns - unread)))
        if dataset.views and VIEW_KEY not in space.parameters:
            space = space.with_choice(VIEW_KEY, [view for view, _ in dataset.views])
        if space != method.space:
            fitted[name] = method_record(job, space, method.built_in)
    return fitted


def check_methods(job: Job, methods: Methods) -> OwnCode:
    """Refuse names that no stage reads, and find the user's code that workers will need."""
    from raydax.methods.registry import check_space, import_paths
    from raydax.trials.scores import check_objective

    files = {method_name(method): method for method in job.methods}
    paths = [job.metric] if job.metric and is_import_path(job.metric) else []
    for name, method in methods.items():
        check_objective(method.objective)
        check_space(method.space, files.get(name, name))
        paths += [path for _, path in import_paths(method.space)]
        if is_import_path(method.objective):
            paths.append(method.objective)
    return find_own_code(paths)
