"""Slips in a job's options and in its files' headers, found before the slow imports.

Whatever is refused here would also be refused later, by the code that uses the option.
"""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from raydax.data.roles import has_labels, label_columns_of
from raydax.errors import InputError, NoLabels, unknown_method
from raydax.features.renaming import renamed, renamings
from raydax.io.files import check_path, read_file, read_top
from raydax.io.formats import ALL_FORMATS, PACKED, is_aside, stem_of
from raydax.io.table import Table
from raydax.spec import objectives
from raydax.spec.job import Job
from raydax.spec.locations import check_uploaded
from raydax.spec.reading import ReadOptions
from raydax.spec.space import is_class_path, load_space
from raydax.trials.metrics import METRICS, metric_named

# `read_top` or `read_file`. None is a file whose header is not known.
_Read = Callable[[Path, ReadOptions, Sequence[str]], Table | None]
_OF_THE_SOURCE = ("group", "weight", "ignore", "as_is", "categorical", "text", "images")


def check_options(job: Job) -> None:
    for method in job.method_list(own_data=not job.benchmark) if job.methods else ():
        if not is_class_path(method):  # which would import scikit-learn
            load_space(method)
    scores = [objectives.BLEND, objectives.CONSENSUS, *objectives.SCORES, objectives.ORACLE]
    for option, valid in (("metric", list(METRICS)), ("objective", scores)):
        name = getattr(job, option)
        if name and name not in valid and not objectives.is_import_path(name):
            raise unknown_method(option, name, valid, own="function")
    if (job.task or job.benchmark) and job.metric in METRICS:
        metric_named(job.metric, job.regression)
    for option, folder in (("--out", job.out), ("--data-dir", job.data_dir)):
        if folder and os.path.isfile(folder):
            raise InputError(f"{option} {folder} is a file. Name a folder.")


def check_files(job: Job, options: ReadOptions) -> None:
    """For a job that `readers_of` has taken, which has called `check_table` on any one table."""
    files = [] if job.data else job.sources + (job.targets if len(job.targets) == 1 else [])
    for name in (*files, *job.standards):
        _check_path(Path(name).expanduser())
    check = _check_folder if job.data else _check_sides
    try:
        check(job, options, read_top)
    except InputError:
        # The top rows may mislead, as where a column without a name is filled further down.
        check(job, options, read_file)


def check_table(table: Table, options: ReadOptions) -> None:
    """One that holds both domains."""
    label_columns_of(table, options, required=True)
    _require([table], options, [*_OF_THE_SOURCE, *([] if options.rename else ["id", "incumbent"])])


@contextlib.contextmanager
def swap_noticed(target: Callable[[], Table], options: ReadOptions) -> Iterator[None]:
    """Gives the remedy if the source has no labels, and the target has."""
    try:
        yield
    except NoLabels as error:
        try:
            labelled = has_labels(table := target(), options)
        except InputError:
            labelled = False
        if not labelled:
            raise
        raise InputError(
            f"--source and --target seem to be swapped: the labels are in {table.origin}. Give the "
            f"labelled data as --source, and what to predict as --target.\nIf they are not: {error}"
        ) from error


def no_good_target(errors: dict[str, str]) -> InputError:
    """`errors` has a target's name by each message."""
    lines = (f"{name}: {error}" for error, name in errors.items())
    every = "\n  ".join(["no target can be searched.", *lines])
    return InputError(every if len(errors) > 1 else next(iter(errors)))


def _check_path(path: Path) -> None:
    check_uploaded(path)
    check_path(path)


def _check_folder(job: Job, options: ReadOptions, read: _Read) -> None:
    """Of domains, if they are all tables."""
    if job.benchmark or options.format or not (folder := Path(str(job.data)).expanduser()).is_dir():
        return
    files = [file for file in sorted(folder.iterdir()) if not is_aside(file.name)]
    files = [f for f in files if f.is_dir() or f.suffix.lower() in (*ALL_FORMATS, *PACKED)]
    tables = [t for f in files if f.is_file() and (t := _if_readable(read, f, options))]
    if tables and len(tables) == len(files) and not any(table.carried for table in tables):
        _require(tables, options, ["label", "ignore"])


def _check_sides(job: Job, options: ReadOptions, read: _Read) -> None:
    files, targets = ([Path(n).expanduser() for n in side] for side in (job.sources, job.targets))
    if not (files and targets):
        return
    sources = [table for file in files if (table := read(file, options, ()))]
    with swap_noticed(lambda: read_file(targets[0], options), options):
        for source in sources:
            label_columns_of(source, options, required=True)
    names, renames = [], {}
    if len(sources) == len(files) and not any(source.carried for source in sources):
        _require(sources, options, _OF_THE_SOURCE)
        names = [column.name for source in sources for column in source.columns]
        renames = renamings(options.rename, [*names, *options.roles])
    # A target need not have the groups, even where they double as the source's ids.
    roles, errors = ["incumbent", *["id"] * (options.id != options.group)], dict[str, str]()
    for file in targets:
        try:
            _check_path(file)
            if names and (table := _if_readable(read, file, options, [*names, *renames])):
                _require([renamed(table, renames)], options, roles)
            return  # one good target is enough to go on
        except InputError as error:
            errors.setdefault(str(error), stem_of(file))
    raise no_good_target(errors)


def _if_readable(
    read: _Read, file: Path, options: ReadOptions, names: Sequence[str] = ()
) -> Table | None:
    """How it is read also depends on which of the source's columns turn out to be of use."""
    try:
        return read(file, options, names)
    except InputError:
        return None


def _require(tables: list[Table], options: ReadOptions, roles: Iterable[str]) -> None:
    """Each column that these options name is in one of the tables."""
    for role in roles:
        names = getattr(options, role) or []
        for name in [names] if isinstance(names, str) else names:
            if not any(table.find(name) for table in tables):
                tables[0].require(name, f"--{role.replace('_', '-')}")
