"""search.yaml: what a search is, and which changes would make it another search.

It is kept with a checksum, and with a second copy that stands in for a damaged one.
"""

import functools
import hashlib
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, Field

from raydax.data.dataset import Kind
from raydax.errors import InputError
from raydax.io.writing import atomic_write, set_aside
from raydax.migrate.folders import lifted_manifest
from raydax.spec.conventions import CURRENT, Conventions
from raydax.spec.objectives import ORACLE
from raydax.spec.space import Space
from raydax.store.owned import MANIFEST, PRIVATE
from raydax.trials.metrics import Metric, metric_named

FORMAT = 3
OWN_FILES = "own files"
FOLDER_OF_DOMAINS = "a folder of domains"

Stop = Literal["trials", "time-limit"]


class Identity(BaseModel):
    """With the domains' fingerprints and each method's space and objective, a search's identity.

    data: a benchmark's name, `OWN_FILES` or `FOLDER_OF_DOMAINS`. metric: None for the default.
    """

    data: str
    task: Kind
    scaling: str
    protocol: str
    splits: int
    target_rows: int | None
    folds: int
    seed: int
    scope: str
    # The default folder is named after the repr, and that name must lead to it for ever.
    metric: str | None = Field(None, repr=False)


class DomainRecord(BaseModel):
    """The fields after `features` are recorded only once they bear on a trial."""

    rows: int
    columns: int
    features: str
    labels: str | None = None
    per_class: int | None = None
    groups: str | None = None
    weights: str | None = None
    sources: str | None = None
    standards: str | None = None


class MethodRecord(BaseModel):
    built_in: bool
    objective: str
    trials: int
    space: Space


class InputFile(BaseModel):
    path: str
    sha256: str


class Manifest(BaseModel):
    """id: random, and the same on every resume. title: the data's name, for people.

    pairs: only ever appended to, since a pair's files are named by its place here.
    methods: those of the latest command first, in its order. job: that command, for the record.
    delivered: the method that gives the model, once that is chosen.
    code: by import path, a digest of the user's own adapters and score functions.
    inputs: by option, the files of a user's own data. tracking_store: MLflow's, if it is a file.
    reading: a digest of what the outputs show of that data and no trial sees, such as the ids.
    target: its name, if the search is one of several in a folder's targets/.
    status: "finished" also when the time limit ended it; a killed search stays "running".
    stopped_by: what ended the latest command's work: the number of trials, or the time limit.
    fitted_rows: about how many of each domain the model is fitted on, if time did not allow all.
    """

    format: int = FORMAT
    conventions: Conventions = CURRENT
    id: str
    title: str
    status: Literal["running", "stopped", "failed", "finished"] = "running"
    stopped_by: Stop | None = None
    fitted_rows: int | None = None
    identity: Identity
    domains: dict[str, DomainRecord]
    pairs: list[tuple[str, str]]
    methods: dict[str, MethodRecord]
    delivered: str | None = None
    code: dict[str, str] = {}
    notes: list[str] = []
    warnings: list[str] = []
    job: dict[str, Any] = {}
    inputs: dict[str, InputFile] = {}
    reading: str | None = None
    target: str | None = None
    tracking_store: str | None = None
    packages: dict[str, str] = {}

    @property
    def own_data(self) -> bool:
        return self.identity.data == OWN_FILES

    @property
    def metric(self) -> Metric:
        return metric_named(self.identity.metric, self.identity.task == "regression")

    @property
    def model_method(self) -> str:
        """The method that gives the model; until that is chosen, the first."""
        return self.delivered or next(iter(self.methods))

    @property
    def oracle(self) -> bool:
        """Whether target labels steered the search, which every output must say."""
        return any(method.objective == ORACLE for method in self.methods.values())

    @property
    def open_ended(self) -> bool:
        """As in `Job`."""
        return "time_limit" in self.job and "trials" not in self.job

    @property
    def time_warnings(self) -> list[str]:
        if not self.fitted_rows:
            return []
        return [
            f"--time-limit left time to fit the model on a sample of about {self.fitted_rows:,} "
            "rows of each domain. With more time it is fitted on all."
        ]

    def without_target(self) -> "Manifest":
        """What the searches of several targets have in common."""
        domains = {name: domain for name, domain in self.domains.items() if name != "target"}
        title = f"{self.title.removesuffix(f' to {self.target}')} to several targets"
        return self.model_copy(update={"domains": domains, "title": title})


def _space_difference(stored: Space, asked: Space) -> str | None:
    for key in ("sampler", "start", "opening"):
        if getattr(stored, key) != getattr(asked, key):
            return key
    for name in {**stored.parameters, **asked.parameters}:
        if stored.parameters.get(name) != asked.parameters.get(name):
            return name
    return None


def _or_default(value: object) -> object:
    return "the default" if value is None else value


def first_difference(stored: Manifest, asked: Manifest) -> str | None:
    """Why `asked` does not continue `stored`; None if it does."""
    for name, value in stored.identity:
        if (now := getattr(asked.identity, name)) != value:
            return f"its {name} was {_or_default(value)}, not {_or_default(now)}"
    for name, domain in stored.domains.items():
        other = asked.domains.get(name)
        if other is None:
            return f"its data had the domain {name!r}"
        if (domain.rows, domain.columns) != (other.rows, other.columns):
            return (
                f"its data for {name!r} had {domain.rows} rows of {domain.columns} features, "
                f"not {other.rows} of {other.columns}"
            )
        if domain.features != other.features:
            return f"its data for {name!r} had other feature values"
        if domain.standards != other.standards:
            return f"it had {'other' if domain.standards else 'no'} standards"
        if domain.labels and other.labels and domain.labels != other.labels:
            return f"its data for {name!r} had other labels"
        for role in ("groups", "weights", "sources") if domain.labels and other.labels else ():
            if getattr(domain, role) != getattr(other, role):
                return f"its data for {name!r} had other {role}"
        if domain.per_class and other.per_class and domain.per_class != other.per_class:
            return f"its per-class for {name!r} was {domain.per_class}, not {other.per_class}"
    for name, method in stored.methods.items():
        asked_objective = asked.job.get("objective")
        if name in asked.methods:
            if key := _space_difference(method.space, asked.methods[name].space):
                return f"its space for {name!r} differed in {key!r}"
            objective = asked.methods[name].objective
        else:
            objective = method.space.objective_given(asked_objective)
        if objective != method.objective:
            return f"its objective was {method.objective}, not {objective}"
    for path, digest in stored.code.items():
        if asked.code.get(path, digest) != digest:
            return f"its trials ran other code for {path!r}"
    if stored.identity.scope == "shared" and set(stored.pairs) != set(asked.pairs):
        return "it had other pairs, which --scope shared cannot change"
    return None


def continued(stored: Manifest, asked: Manifest) -> Manifest:
    """`asked`, keeping all that `stored` had besides."""
    methods = asked.methods | {n: m for n, m in stored.methods.items() if n not in asked.methods}
    for name, method in stored.methods.items():
        trials = max(method.trials, methods[name].trials)
        methods[name] = methods[name].model_copy(update={"trials": trials})
    domains = dict(asked.domains)
    for name, domain in stored.domains.items():
        domains[name] = domains[name].model_copy(update=domain.model_dump(exclude_none=True))
    pairs = list(dict.fromkeys([*stored.pairs, *asked.pairs]))
    kept: dict[str, Any] = {"methods": methods, "domains": domains, "pairs": pairs}
    kept["target"] = asked.target or stored.target
    return asked.model_copy(update=kept | {"id": stored.id, "code": stored.code | asked.code})


def _sealed(body: bytes) -> bytes:
    return b"checksum: sha256-%s\n%s" % (hashlib.sha256(body).hexdigest()[:32].encode(), body)


def _bytes(path: Path) -> bytes:
    """Git may have changed the line ends."""
    return path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else b""


@functools.lru_cache(4)  # a command reads it many times
def _mapping(text: bytes) -> dict:
    try:
        content = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _whole(text: bytes) -> Manifest | None:
    """None unless the checksum holds; or, where there is none, unless no part is missing."""
    content = lifted_manifest(_mapping(text))
    if "checksum" in content:
        if text != _sealed(text.partition(b"\n")[2]):
            return None
    elif not {"format", "packages"} <= content.keys() <= Manifest.model_fields.keys():
        return None
    try:
        manifest = Manifest.model_validate(content)
    except ValueError:
        return None
    named = {name for pair in manifest.pairs for name in pair}
    sound = manifest.format == FORMAT and manifest.methods and named <= manifest.domains.keys()
    return manifest if sound else None


def is_intact(folder: Path) -> bool:
    return _whole(_bytes(folder / MANIFEST)) is not None


def read_manifest(folder: Path) -> Manifest | None:
    """None if the folder holds no search."""
    path, copy = folder / MANIFEST, folder / PRIVATE / MANIFEST
    # After `rm OUT/*` the hidden copy is left, but no search is.
    if not (path.exists() or path.is_symlink() or (copy.exists() and (folder / "pairs").exists())):
        return None
    text = _bytes(path)
    if manifest := _whole(text) or _whole(_bytes(copy)):
        return manifest
    if isinstance(version := _mapping(text).get("format"), int) and version > FORMAT:
        raise InputError(f"{path} has format {version}; upgrade raydax to open it")
    # What follows the notes is only for the record, and the next command writes it anew.
    head, notes, _ = text.partition(b"\nnotes:")
    if notes and (manifest := _whole(head + b"\npackages: {}")):
        return manifest
    if not (folder / "batches").is_dir():
        raise InputError(f"{path} is damaged, or was not written by raydax; use another --out")
    raise InputError(
        f"{path} is damaged, but the finished batches can be kept. Restore it from a backup or "
        "from the report run in MLflow. Or run the command that made it, with the same version "
        "of raydax and its pairs in the same order, adding --time-limit 1 and another --out, and "
        f"copy that {MANIFEST} here."
    )


def write_manifest(folder: Path, manifest: Manifest) -> Path | None:
    """Returns where a damaged or edited search.yaml was put."""
    content = manifest.model_dump(mode="json")
    for name, method in manifest.methods.items():
        content["methods"][name]["space"] = method.space.as_written()
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None)
    path, sealed = folder / MANIFEST, _sealed(text.encode())
    atomic_write(folder / PRIVATE / MANIFEST, sealed)
    kept = set_aside(path) if path.exists() and not is_intact(folder) else None
    atomic_write(path, sealed)
    return kept
