"""A `Problem`: the data, the pairs of its domains to study, and the methods to try on them."""

import hashlib
import itertools
import re
import uuid
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

import raydax
from raydax.correcting.by_standards import Checked, checked_transfer
from raydax.data.dataset import Dataset, Domain
from raydax.data.own import OwnData
from raydax.data.protocol import DEFAULT_PER_CLASS, SEARCH_ROWS, search_rows
from raydax.engine.inputs import Reader, located, read_options
from raydax.engine.methods import Methods, fitted_methods
from raydax.engine.studies.worker import one_thread
from raydax.engine.user_code import OwnCode
from raydax.errors import InputError
from raydax.methods.learners.base import Context
from raydax.methods.registry import CORRECTED_KEY, SOURCES_KEY, adapter_class
from raydax.spec.conventions import CURRENT, Conventions, request
from raydax.spec.job import DEFAULT_SPLITS, Job, unheeded_options
from raydax.spec.objectives import ORACLE
from raydax.spec.reading import ReadOptions
from raydax.spec.space import Parameter
from raydax.store.manifest import DomainRecord, Identity, Manifest, MethodRecord
from raydax.trials.grading import truth_of
from raydax.trials.metrics import metric_named
from raydax.trials.pair import Pair
from raydax.trials.scores import check_objective
from raydax.trials.task import Task, fingerprint, make_task, numbered

RUNS = Path("runs")
PACKAGES = ("numpy", "scipy", "scikit-learn", "optuna", "ray", "mlflow", "skops")


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a search needs, made once by `read_problem`.

    name: its target's, or the data's. dataset: named domains of rows, with their labels.
    own: with the encoder and the ids, if the data is the user's own source and target.
    options: how that was read, and so how its model reads new rows.
    tasks: by (source, target), what trials see, which holds no target label. pairs: what grades.
    manifest: the methods' spaces, and all else that says which search this is.
    code: the user's, which workers need. checked: the transfer that standards give, if any.
    """

    name: str
    job: Job
    dataset: Dataset
    own: OwnData | None
    options: ReadOptions
    tasks: dict[tuple[str, str], Task]
    pairs: dict[tuple[str, str], Pair]
    manifest: Manifest
    code: OwnCode
    checked: Checked | None = None

    @property
    def target(self) -> Domain:
        """Of the user's own data."""
        return self.dataset.domains["target"]

    def default_out(self) -> Path:
        """The same for a command that continues this search, and another for other data."""
        manifest = self.manifest
        facts = [manifest.identity, manifest.job.get("objective"), manifest.job.get("per_class")]
        for domain in manifest.domains.values():
            facts += [domain.features, manifest.own_data and domain.labels]
            by_row = [domain.groups, domain.weights, domain.sources]
            facts += filter(None, by_row if manifest.own_data else [])
            facts += filter(None, [domain.standards])
        facts += filter(None, [manifest.identity.metric])
        name = re.sub(r"\W+", "-", manifest.title).strip("-")[:60]
        return RUNS / f"{name}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:6]}"


def _pair_names(job: Job, dataset: Dataset) -> list[tuple[str, str]]:
    def can_teach(name: str) -> bool:
        domain = dataset.domains[name]
        rows = domain.labelled_rows
        return domain.labels is not None and len(np.unique(domain.labels[rows], axis=0)) > 1

    asked = job.pair_list(tuple(dataset.domains))
    teachers = set(filter(can_teach, dataset.domains))
    for source, _ in asked:
        if source not in teachers:
            reason = dataset.refusals.get(source, "it needs two or more labels")
            raise InputError(f"--pairs: {source!r} can't be a source; {reason}")
        if dataset.pairs and not set(asked) <= set(dataset.pairs):
            raise InputError(f"--pairs: this data has only {':'.join(dataset.pairs[0])}")
    every = dataset.pairs or itertools.permutations(dataset.domains, 2)
    if pairs := asked or [pair for pair in every if pair[0] in teachers]:
        return pairs
    raise InputError(f"{dataset.name}: no domain can be a source; one needs two or more labels")


def _per_class(job: Job, dataset: Dataset, source: str) -> int:
    if isinstance(job.per_class, int):
        return job.per_class
    return (dataset.per_class | (job.per_class or {})).get(source, DEFAULT_PER_CLASS)


def _labels_fingerprint(classes: np.ndarray | None, labels: np.ndarray, rows: np.ndarray) -> str:
    names = np.array(repr([] if classes is None else classes.tolist()).encode())
    return fingerprint(names, labels, rows)


def _fingerprint_if_any(array: np.ndarray | None) -> str | None:
    return None if array is None else fingerprint(array)


def _for_one_source(method: MethodRecord) -> MethodRecord:
    """Without the parameter `sources`, which would only spend trials."""
    space = method.space
    forms = [form for forms in space.parameters.values() for form in forms]
    if SOURCES_KEY not in space.parameters or any(SOURCES_KEY in form.when for form in forms):
        return method

    def without(entry: Any) -> Any:
        if isinstance(entry, list):
            return list(map(without, entry))
        if isinstance(entry, dict):
            return {key: without(part) for key, part in entry.items() if key != SOURCES_KEY}
        return entry

    parts = "parameters", "start", "start_for_spectra", "opening"
    fewer = {name: without(getattr(space, name)) for name in parts}
    return method.model_copy(update={"space": space.model_copy(update=fewer)})


def _checked(own: OwnData | None) -> Checked | None:
    if own is None or own.standards is None:
        return None
    source = own.dataset.domains["source"]
    assert source.labels is not None
    labels = numbered(source.labels, own.dataset.kind == "regression")[1]
    with one_thread():
        return checked_transfer(own.standards, source.features, labels)


def _corrected(method: MethodRecord) -> MethodRecord:
    """With all its trials on the target as the standards correct it."""
    parameters = method.space.parameters | {CORRECTED_KEY: [Parameter(choices=[True])]}
    return method.model_copy(
        update={"space": method.space.model_copy(update={"parameters": parameters})}
    )


def read_problem(
    reader: Reader, conventions: Conventions = CURRENT, stored: Methods | None = None
) -> Problem:
    """`conventions` are those of its folder. `stored` methods stand in for the job's."""
    job = reader.job
    if stored is None:
        reader.methods(job.regression)  # a slip in a space is refused before the slow reading
    data = reader.data(conventions)
    own, dataset = (data, data.dataset) if isinstance(data, OwnData) else (None, data)
    pins = {request(option, getattr(job, option)): m for option, m in dataset.models.items()}
    conventions = conventions.model_copy(update={"models": conventions.models | pins})
    if (regression := dataset.kind == "regression") and (own or not job.benchmark):
        job = job.model_copy(update={"task": "regression"})
    methods, code = reader.methods(job.regression) if stored is None else (stored, OwnCode())
    for method in methods.values():
        check_objective(method.objective, regression)
    if all(domain.sources is None for domain in dataset.domains.values()):
        methods = {name: _for_one_source(method) for name, method in methods.items()}
    if (checked := _checked(own)) and checked.transfer.steps:
        methods = {name: m if name == "none" else _corrected(m) for name, m in methods.items()}
    notes = list(dataset.notes)
    splits = job.splits or DEFAULT_SPLITS[job.protocol]
    if job.protocol == "full" and dataset.target_rows is None:
        if splits > 1 and job.splits:
            notes.append("The full protocol has one draw, so --splits is ignored.")
        splits = 1
    default_metric = metric_named(job.metric, regression) is metric_named(None, regression)
    identity = Identity(
        metric=None if default_metric else job.metric,
        data=reader.origin,
        task=dataset.kind,
        scaling=dataset.scaling,
        splits=splits,
        target_rows=dataset.target_rows,
        **job.model_dump(include={"protocol", "folds", "seed", "scope"}),
    )
    domains = {
        name: DomainRecord(
            rows=len(d.features),
            columns=d.features.shape[1],
            features=d.contents or fingerprint(d.features),
        )
        for name, d in dataset.domains.items()
    }
    if checked:
        domains["target"].standards = fingerprint(
            checked.standards.source, checked.standards.target
        )
    tasks, pairs = {}, {}
    # Over many draws they would fill the memory, and a benchmark's default metric reads none.
    wanted = splits == 1 or not default_metric or own is not None
    keeps_scores = conventions.keeps_scores and wanted
    for names in _pair_names(job, dataset):
        source, target = dataset.pair(*names)
        assert source.labels is not None
        rows, per_class = source.labelled_rows, _per_class(job, dataset, source.name)
        classes, labels = numbered(source.labels[rows], regression)
        domains[source.name].labels = _labels_fingerprint(classes, labels, rows)
        domains[source.name].per_class = per_class if job.protocol == "sampled" else None
        context = Context(source.weights, source.groups).take(rows)
        record = domains[source.name]
        by_row = context.groups, context.weights, source.sources
        record.groups, record.weights, record.sources = map(_fingerprint_if_any, by_row)
        task = tasks[names] = make_task(
            source.features if source.known is None else source.features[rows],
            labels,
            target.readable,
            name=source.name,
            per_class=per_class,
            context=context,
            keeps_scores=keeps_scores,
            conventions=conventions,
            marks=dataset.marks,
            sources=source.sources,
            views=dataset.views,
            checked=checked,
            **identity.model_dump(exclude={"data", "task", "scope"}),
        )
        searched = target.readable_rows[search_rows(len(target.readable_rows), job.seed)]
        drawn = [searched[draw.target_rows] for draw in task.draws]
        truth = truth_of(target, classes, drawn)
        pairs[names] = Pair(
            *names,
            task.labels,
            classes,
            np.stack(drawn),
            truth,
            source_rows=task.draws[0].source_rows,
            source_weights=task.weights,
            metric_name=identity.metric,
        )
        if job.objective == ORACLE:
            if truth is None or target.labels is None:
                raise InputError(f"--objective oracle needs labels, and {target.name!r} has none")
            known = target.labelled_rows
            graded = _labels_fingerprint(*numbered(target.labels[known], regression), known)
            domains[target.name].labels = graded
        notes += _small_classes(source.name, classes, labels, job.folds, domains[source.name])
    manifest = Manifest(
        conventions=conventions,
        id=uuid.uuid4().hex,
        title=reader.title,
        identity=identity,
        domains=domains,
        pairs=list(pairs),
        methods=fitted_methods(job, methods, dataset),
        code=code.digests,
        notes=list(dict.fromkeys(notes + _sampling_notes(domains, tasks, methods))),
        warnings=[*dataset.warnings, *unheeded_options(job, reader.origin, len(pairs))],
        job=job.model_dump(mode="json", exclude_defaults=True, exclude={"tracking_uri", "address"}),
        packages={"raydax": raydax.__version__} | {n: metadata.version(n) for n in PACKAGES},
    )
    if own:
        manifest.inputs, manifest.reading = located(job), _reading(own)
    options = read_options(job, conventions)
    return Problem(reader.name, job, dataset, own, options, tasks, pairs, manifest, code, checked)


def _reading(own: OwnData) -> str:
    """`Manifest.reading`."""
    target = own.dataset.domains["target"]
    arrays = (own.ids, target.labels, target.known, *own.gaps.values())
    arrays += () if own.incumbent is None else (own.incumbent,)
    texts = (array if array is None else array.tolist() for array in arrays)
    return hashlib.sha256(repr([*texts, own.encoder.to_dict()]).encode()).hexdigest()[:16]


def _small_classes(
    source: str, classes: np.ndarray | None, labels: np.ndarray, folds: int, domain: DomainRecord
) -> list[str]:
    if classes is None:
        return []
    notes, counts = [], np.bincount(labels)
    needs = {f"the {folds} folds": folds, f"a draw's {domain.per_class}": domain.per_class or 0}
    for need, rows in needs.items():
        if len(small := np.flatnonzero(counts < rows)):
            listed = ", ".join(f"{classes[c].item()!r} ({counts[c]})" for c in small[:6])
            listed += " and others" if len(small) > 6 else ""
            notes.append(
                f"{source}: fewer rows than {need} in class {listed}; the search uses what there "
                "is."
            )
    return notes


def _sampling_notes(
    domains: dict[str, DomainRecord],
    tasks: dict[tuple[str, str], Task],
    methods: Methods,
) -> list[str]:
    notes = [
        f"{name}: trials are fitted, scored and graded on a seeded sample of about "
        f"{SEARCH_ROWS:,} of its {domains[name].rows:,} rows."
        for pair in tasks
        for name in pair
        if domains[name].rows > SEARCH_ROWS
    ]
    draws = [task.draws[0] for task in tasks.values()]
    largest = max(max(len(draw.source_rows), len(draw.target_rows)) for draw in draws)
    adapters = {str(name): None for m in methods.values() for name in m.space.values("adapter")}
    limits = {name: getattr(adapter_class(name), "max_rows", largest) for name in adapters}
    if capped := [f"{name} ({limit:,})" for name, limit in limits.items() if limit < largest]:
        notes.append(f"These compare a seeded sample of each domain's rows: {', '.join(capped)}.")
    return notes
