"""From a job's options to its data, which is read only when it is wanted."""

import functools
import hashlib
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from raydax.data.benchmarks import load_benchmark
from raydax.data.dataset import Dataset
from raydax.data.stacking import DomainTable
from raydax.engine.methods import Methods, checked_methods
from raydax.engine.slips import check_table, swap_noticed
from raydax.engine.user_code import OwnCode
from raydax.errors import InputError
from raydax.io.files import read_file
from raydax.io.formats import legible, stem_of
from raydax.io.pictures import files_in
from raydax.io.table import Table
from raydax.spec.conventions import CURRENT, Conventions, request
from raydax.spec.job import Job
from raydax.spec.locations import check_data_dir, check_uploaded
from raydax.spec.reading import ReadOptions
from raydax.store.manifest import FOLDER_OF_DOMAINS, OWN_FILES, InputFile

if TYPE_CHECKING:
    from raydax.data.own import OwnData, Sources

ARRAYS = ("X", "y", "X_target", "y_target", "groups", "weights", "domains")
STANDARDS = ("standards", "standards 2")

# A target's name, its job, its title, and what reads it given its standards and conventions.
_Target = tuple[str, Job, str, Callable[[Sequence[Any], Conventions], "OwnData"]]


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads one problem's data: a benchmark, a folder of domains, or a target with its sources.

    job: with only this target. title: a name for people.
    origin: a benchmark's name, `OWN_FILES` or `FOLDER_OF_DOMAINS`.
    data: given the conventions. methods: the job's, given whether it is a regression.
    """

    name: str
    job: Job
    title: str
    data: Callable[[Conventions], "Dataset | OwnData"]
    origin: str
    methods: Callable[[bool], tuple[Methods, OwnCode]]


def readers_of(job: Job, objects: dict[str, Any]) -> list[Reader]:
    """One for each target, in the order given; the sources are read once for all.

    `objects` are arrays or frames given from Python, by the name of their argument.
    """
    own_data = has_own_data(job, objects)
    folders = [Path(name).expanduser().is_dir() for name in job.targets]
    if not (job.id or job.data) and folders and all(folders):
        job = job.model_copy(update={"id": "id"})  # each picture's relative path
    if not own_data and (job.standards or "standards" in objects):
        raise InputError("--standards is for your own files; give --source and --target")
    methods = functools.cache(functools.partial(checked_methods, job, own_data))
    if own_data:
        targets, incumbent = list(_targets(job, objects)), objects.get("incumbent")
        if targets[1:] and not (incumbent is None or hasattr(incumbent, "predict")):
            raise InputError("incumbent: for several targets, name its column or give the model")
        return [Reader(*target, OWN_FILES, methods) for target in targets]
    if job.source or job.target:
        raise InputError("--source and --target don't go with this --data; use --pairs")
    if name := job.benchmark:
        if unused := list(read_options(job).model_dump(exclude_defaults=True)):
            flag = unused[0].replace("_", "-")
            raise InputError(f"--{flag} is for your own files; give --source and --target")
        check_data_dir(job.data_dir)
        return [
            Reader(name, job, name, lambda _: load_benchmark(name, job.data_dir), name, methods)
        ]
    path = Path(str(job.data)).expanduser()

    def read(conventions: Conventions) -> Dataset:
        from raydax.data.folder import load_folder

        return load_folder(path, read_options(job, conventions))

    return [Reader(path.resolve().name, job, path.resolve().name, read, FOLDER_OF_DOMAINS, methods)]


def read_options(job: Job, conventions: Conventions = CURRENT) -> ReadOptions:
    """The conventions of the job's folder leave out steps of reading, and pin the models."""
    given = job.model_dump(include=set(ReadOptions.model_fields))
    for option in ("text_model", "image_model"):
        given[option] = conventions.models.get(request(option, given[option]), given[option])
    return ReadOptions(**given | {"skip": list(dict.fromkeys([*job.skip, *conventions.skip]))})


def has_own_data(job: Job, objects: dict[str, Any]) -> bool:
    """Whether the sources and targets are the user's, and so a model to make."""
    if (given := objects.keys() - {"standards"}) or job.data is None:
        return bool(given or job.source or job.target)
    return not job.benchmark and not Path(job.data).expanduser().is_dir()


def input_files(job: Job) -> list[Path]:
    """The user's files, or folder, that hold the data."""
    names = [*job.sources, *job.targets] if job.data is None or job.benchmark else [job.data]
    return [Path(name).expanduser() for name in (*names, *job.standards) if name]


def located(job: Job) -> dict[str, InputFile]:
    """By option, where the files of a user's own data are, so that they can be read again.

    Further sources are "source 2", "source 3" and so on.
    """
    roles = ["source", *(f"source {place + 1}" for place in range(1, len(job.sources)))]
    named = dict(zip(roles, job.sources, strict=False)) | {"target": "".join(job.targets[:1])}
    named = {"data": job.data} if job.data else named
    files = {}
    for role, name in (named | dict(zip(STANDARDS, job.standards, strict=False))).items():
        if (path := Path(name).expanduser()).is_file():
            files[role] = InputFile(
                path=str(path.absolute()),
                sha256=_checksum(path.absolute(), path.stat().st_ctime_ns),
            )
        elif name and path.is_dir():
            names = repr(sorted(file.relative_to(path) for file in files_in(path))).encode()
            files[role] = InputFile(
                path=str(path.absolute()), sha256=hashlib.sha256(names).hexdigest()
            )
    return files


@functools.lru_cache(64)
def _checksum(path: Path, changed: int) -> str:
    """A source's is wanted for each target."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _targets(job: Job, objects: dict[str, Any]) -> Iterator[tuple[str, Job, str, Callable]]:
    """Each with its own pair of standards, if there are any."""
    if objects.keys() & set(ARRAYS):
        targets = [_target_of_arrays(job, objects)]
    elif (table := objects.get("data", job.data and Path(job.data).expanduser())) is not None:
        targets = _targets_in_table(job, table, objects.get("incumbent"))
    else:
        targets = _targets_apart(job, objects)
    given = objects.get("standards", job.standards)
    if not isinstance(given, list | tuple) or len(given) not in (0, 2, 2 * len(targets)):
        each = f", or such a pair for each of the {len(targets)} targets" * (len(targets) > 1)
        raise InputError(f"standards: give a pair, the source's and then the target's{each}.")
    given = [Path(side).expanduser() if isinstance(side, str | Path) else side for side in given]
    for side in given:
        _check_file(side)
    for place, (name, own, title, read) in enumerate(targets):
        pair = slice(2 * place, 2 * place + 2) if len(given) > 2 else slice(2)
        own = own.model_copy(update={"standards": job.standards[pair]})
        yield name, own, title, functools.partial(read, given[pair])


def _once(
    read: Callable[[Conventions], "Sources"], incumbent: Any
) -> Callable[[Conventions], "Sources"]:
    """Read once under each set of conventions, and rid of any source whose labels mean nothing."""

    @functools.cache
    def sources(conventions: Conventions) -> "Sources":
        if (found := replace(read(conventions), incumbent=incumbent)).domain.sources is None:
            return found
        from raydax.assessment.contributions import screened

        domain, left_out = screened(found.domain)
        found.remarks.warnings += [
            f"Left out the source {name!r}: its labels have nothing to do with its features, "
            "unlike the other sources'. Check that its rows and labels line up."
            for name in left_out
        ]
        return replace(found, domain=domain)

    return sources


def _target_of_arrays(job: Job, objects: dict[str, Any]) -> _Target:
    from raydax.data.labels import predictions_of
    from raydax.data.own import sources_of_arrays, table_of_arrays
    from raydax.methods.mistakes import check_aligned

    if not objects.keys() >= {"X", "X_target"} or job.data or job.source or job.target:
        raise InputError(
            "give X, y and X_target together, and no other data; y_target, groups, sample_weight "
            "and domains go only with them"
        )
    X, y, X_target, y_target = map(objects.get, ARRAYS[:4])
    by_row = {name: objects.get(name) for name in ARRAYS[4:]}
    check_aligned(
        "X", X, y=y, **{"sample_weight" if n == "weights" else n: by_row[n] for n in by_row}
    )
    check_aligned("X_target", X_target, y_target=y_target)
    incumbent = predictions_of(objects.get("incumbent"), X_target, read_options(job))
    sources = _once(
        lambda conventions: sources_of_arrays(X, y, read_options(job, conventions), **by_row),
        incumbent,
    )

    def read(standards: Sequence[Any], conventions: Conventions) -> "OwnData":
        table = table_of_arrays(X_target, y_target, "_target", sources(conventions).options)
        return sources(conventions).with_target(table, standards)

    return "target", job, "arrays", read


def _targets_in_table(job: Job, table: Any, incumbent: Any) -> list[_Target]:
    _check_file(table)
    if job.domain is None:
        raise InputError("--data with one table needs --domain; for two, use --source, --target")
    options = read_options(job)
    whole = DomainTable(_opened(table, "the table", options), job.domain)
    check_table(whole.table, options)
    values, names = whole.listed(job.sources), whole.listed(job.targets)
    for option, listed in (("--source", values), ("--target", names)):
        if not listed:
            whole.value(None, option)
    values_there = [whole.value(value, "--source") for value in values]
    if len(names) == 1:
        whole.value(names[0], "--target")

    def read_sources(conventions: Conventions) -> "Sources":
        from raydax.data.own import sources_in

        with swap_noticed(lambda: whole.part([whole.value(names[0], "--target")]), options):
            return sources_in(whole, values_there, read_options(job, conventions))

    sources = _once(read_sources, incumbent)

    def read(name: str, standards: Sequence[Any], conventions: Conventions) -> "OwnData":
        return sources(conventions).with_part(whole, values, name, standards)

    title, jobs = _title(values), {n: job.model_copy(update={"target": n}) for n in names}
    return [(n, jobs[n], f"{title} to {n}", functools.partial(read, n)) for n in names]


def _targets_apart(job: Job, objects: dict[str, Any]) -> list[_Target]:
    given = {
        side: _named(side, objects[side]) if side in objects else _named_files(files)
        for side, files in (("source", job.sources), ("target", job.targets))
    }
    for side, named in given.items():
        if not named:
            hint = "; for one table of both domains, use --data with --domain" if job.domain else ""
            raise InputError(f"--{side} is missing: give both --source and --target{hint}")
    for _, data in given["source"]:
        _check_file(data)
    by_name = _told_apart(given["source"])

    def read_sources(conventions: Conventions) -> "Sources":
        from raydax.data.own import sources_from

        options = read_options(job, conventions)
        with swap_noticed(lambda: _opened(given["target"][0][1], "the target", options), options):
            return sources_from(by_name, options)

    sources = _once(read_sources, objects.get("incumbent"))

    def read(data: Any, standards: Sequence[Any], conventions: Conventions) -> "OwnData":
        _check_file(data)
        if isinstance(data, Path) and not data.is_file():  # before the source is embedded
            data = read_file(data, read_options(job))
        return sources(conventions).with_target(data, standards)

    files = [] if "target" in objects else list(dict.fromkeys(job.targets))
    return [
        (
            name,
            job.model_copy(update={"target": file}),
            f"{_title(by_name)} to {name}",
            functools.partial(read, data),
        )
        for (name, data), file in itertools.zip_longest(given["target"], files)
    ]


def _opened(data: Any, origin: str, options: ReadOptions) -> Table:
    """`open_table`, whose module is slow to import, and not needed for a file."""
    if isinstance(data, Path):
        return read_file(data, options)
    from raydax.data.own import open_table

    return open_table(data, origin, options)


def _check_file(data: Any) -> None:
    if isinstance(data, Path):
        if legible(data) != str(data):
            raise InputError(f"{legible(data)}: the outputs need its name to be UTF-8. Rename it.")
        check_uploaded(data)


def _named(side: str, frames: Any) -> list[tuple[str, Any]]:
    """A data frame, a list of them or a mapping from names."""
    if isinstance(frames, Mapping):
        return [(str(name), frame) for name, frame in frames.items()]
    if isinstance(frames, list | tuple):
        return [(f"{side} {place + 1}", frame) for place, frame in enumerate(frames)]
    return [(side, frames)]


def _named_files(files: list[str]) -> list[tuple[str, Any]]:
    return [(stem_of(Path(file)), Path(file).expanduser()) for file in dict.fromkeys(files)]


def _told_apart(sources: list[tuple[str, Any]]) -> dict[str, Any]:
    """Files of one stem, as in a/data.csv and b/data.csv, go by their folder's and own name."""
    counts = Counter(name for name, _ in sources)
    named = {
        name if counts[name] == 1 else "/".join(Path(data).resolve().parts[-2:]): data
        for name, data in sources
    }
    if len(named) < len(sources):
        raise InputError(f"--source: two sources are named {counts.most_common(1)[0][0]!r}")
    return named


def _title(sources: Collection[str]) -> str:
    return " + ".join(sorted(sources)) if len(sources) <= 3 else f"{len(sources)} sources"
