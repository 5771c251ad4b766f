"""A job: everything that the command line or a job file says about a search."""

import csv
from pathlib import Path
from typing import Any, Literal, get_origin

from pydantic import ConfigDict, Field, PositiveInt, field_validator, model_validator

from raydax.errors import InputError, unknown_name, warn_of_repeats
from raydax.spec.benchmarks import DOMAINS, QUANTITIES
from raydax.spec.files import read_mapping, validated
from raydax.spec.reading import ReadOptions
from raydax.spec.space import Sampler, built_in_methods, is_space_file, method_name

DEFAULT_TRIALS, MOST_TRIALS = 8, 100_000
DEFAULT_SPLITS = {"full": 10, "sampled": 5}
BENCHMARK_METHODS = (
    *("none", "coral", "dip"),
    *("gca1", "gca2", "gca3", "cascaded-gca2", "cascaded-gca3"),
    *("sie", "sie-cc", "siss"),
)
OWN_DATA_METHODS = ("auto", "none")
INPUT_PATHS = ("data", "data_dir", "source", "target")


class Job(ReadOptions):
    """Each field is a flag and a job-file key; its description is the help."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    data: str | None = Field(
        None,
        description=f"A benchmark ({', '.join(DOMAINS)}), a folder with a file or a folder of "
        "pictures per domain, or one table with a --domain column. Default: digits.",
    )
    data_dir: Path | None = Field(
        None, description="Where benchmarks are kept. Default: RAYDAX_DATA, or your cache folder."
    )
    source: str | list[str] | None = Field(
        None,
        description="Your labelled file, or a folder with a folder of pictures for each class; "
        "repeat the option for several. With --domain, the sources' values in that column, as "
        "in a,b.",
    )
    target: str | list[str] | None = Field(
        None,
        description="The file or the folder of pictures to predict; repeat the option for "
        "several. With --domain, the targets' values in that column, as in c,d.",
    )
    standards: list[str] = Field(
        [],
        description="Two files of the same specimens, measured as the source and as the target "
        "was: SOURCE_FILE,TARGET_FILE. Rows are matched by --id, or else by order, and need no "
        "labels. Give one such pair for all targets, or one for each.",
    )
    methods: list[str] = Field(
        [],
        description="The methods to search: their names, 'all', or your own, as module:Class or "
        "YAML files. Default: on your own files auto, which tries many, and none, which does not "
        "adapt; on a benchmark none, coral, dip, and the GCA and Hellinger methods.",
    )
    pairs: list[str] = Field(
        [],
        description="The pairs of domains, each as source:target. Default: every pair, both ways.",
    )
    protocol: Literal["full", "sampled"] = Field(
        "full", description="Train on every source row, or on random draws of a few rows a class."
    )
    splits: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="How many random draws to average over. Default: 5 if sampled; full has one, "
        "but 10 of wifi's target rows.",
    )
    per_class: PositiveInt | dict[str, PositiveInt] | None = Field(
        None,
        description="Source rows a class in a sampled draw: a number, or webcam=8,dslr=8. "
        "Default: 20, and 8 for dslr.",
    )
    folds: int = Field(
        5, ge=2, le=100, description="Into how many parts cross-validation cuts the source."
    )
    trials: int | None = Field(
        None,
        ge=1,
        le=MOST_TRIALS,
        description="How many settings to try for each method on each pair; 1 runs only the "
        f"method's default. Default: the method's own number, or {DEFAULT_TRIALS}.",
    )
    sampler: Sampler | None = Field(
        None,
        description="How settings are drawn: tpe looks near those that scored best, and qmc "
        "spreads them more evenly than random. A grid stays a grid. Default: the method's own, "
        "or tpe.",
    )
    seed: int = Field(0, ge=0, description="Fixes every random choice, so that a search repeats.")
    objective: str | None = Field(
        None,
        description="The score that ranks the settings without target labels, such as blend, "
        "product or source-cv; your own module:function; or oracle, which does read target labels. "
        "Default: the method's own, or product.",
    )
    metric: str | None = Field(
        None,
        description="What a good prediction is, and what results.csv shows: accuracy (the "
        "default), balanced-accuracy, f1, auc or log-loss; for quantities error (the default), "
        "rmse or r2; or your own module:function.",
    )
    reference: str | None = Field(
        None,
        description="The method that the others are tested against, in the report and results.tex. "
        "Changing it needs no new trials. Default: the method none, if it was searched; else "
        "coral, dip, or the first method.",
    )
    scope: Literal["pair", "shared"] = Field(
        "pair", description="Search a setting for each pair, or one for all pairs at once."
    )
    address: str | None = Field(
        None, description="A running Ray cluster. Default: RAY_ADDRESS, or a new local cluster."
    )
    workers: int | None = Field(
        None,
        ge=0,
        le=100_000,
        description="How many processes try settings; 0 runs in this one, without Ray. Default: "
        "one a core.",
    )
    trial_timeout: float = Field(
        3600, gt=0, le=10**7, description="Seconds after which a trial fails."
    )
    time_limit: float | None = Field(
        None,
        gt=0,
        description="Seconds for the whole command, with its final fit and report. Without "
        "--trials, it tries settings for as long as that allows.",
    )
    tracking_uri: str | None = Field(
        None, description="The MLflow store. Default: MLFLOW_TRACKING_URI, or ./mlflow.db."
    )
    experiment: str | None = Field(
        None,
        description="The MLflow experiment. Default: MLFLOW_EXPERIMENT_NAME, or one named after "
        "the data and the protocol.",
    )
    track: Literal["studies", "trials", "off"] = Field(
        "studies",
        description="An MLflow run for each study (a method on a pair), also for each trial "
        "(a setting), or none.",
    )
    track_examples: bool = Field(
        False, description="Leave the examples of your pictures and text in MLflow's report."
    )
    out: Path | None = Field(
        None,
        description="The folder for the results, and for resuming. Default: a folder in runs/, "
        "named after the data and the protocol.",
    )

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        """Take paths for text, `a,b` for a list, and YAML's reading of `off` for the word."""
        given = dict(given)
        for name, value in given.items():
            if name in cls.model_fields and get_origin(cls.model_fields[name].annotation) is list:
                given[name] = _as_list(value, name)
            elif name in ("source", "target") and isinstance(value, list | tuple):
                items = _as_list(value, name)
                given[name] = items[0] if len(items) == 1 else items or None
            elif isinstance(value, Path):
                given[name] = str(value)
        return given | ({"track": "off"} if given.get("track") is False else {})

    @field_validator("per_class", mode="before")
    @classmethod
    def _by_domain(cls, value: Any) -> Any:
        if isinstance(value, str) and "=" in value:
            entries = [entry.rpartition("=") for entry in value.split(",")]
            warn_of_repeats((domain.strip() for domain, _, _ in entries), "--per-class")
            return {domain.strip(): rows for domain, _, rows in entries}
        return value

    @field_validator("standards")
    @classmethod
    def _in_pairs(cls, given: list[str]) -> list[str]:
        """A repeated option has a pair in each item."""
        files = [
            f for item in given for f in ([item] if Path(item).is_file() else comma_list(item))
        ]
        if len(files) % 2:
            raise ValueError("give two files, as SOURCE_FILE,TARGET_FILE")
        return files

    @field_validator("reference")
    @classmethod
    def _by_name(cls, method: str | None) -> str | None:
        return method and method_name(method)

    @field_validator("data_dir", "out")
    @classmethod
    def _expanded(cls, path: Path | None) -> Path | None:
        return path and path.expanduser()

    @property
    def sources(self) -> list[str]:
        """As they were given: with --domain, one may still be a comma list. So for `targets`."""
        return [self.source] if isinstance(self.source, str) else self.source or []

    @property
    def targets(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else self.target or []

    @property
    def benchmark(self) -> str | None:
        """The benchmark's name, if the data is one."""
        if self.data is None:
            return None if self.source or self.target else "digits"
        return self.data if self.data in DOMAINS else None

    @property
    def regression(self) -> bool:
        return self.task == "regression" or self.benchmark in QUANTITIES

    @property
    def open_ended(self) -> bool:
        """Whether only the time limit ends the trials."""
        return self.time_limit is not None and self.trials is None

    def method_list(self, own_data: bool) -> list[str]:
        listed = self.methods or (OWN_DATA_METHODS if own_data else BENCHMARK_METHODS)
        groups = (built_in_methods() if method == "all" else [method] for method in listed)
        methods = list(dict.fromkeys(method for group in groups for method in group))
        if self.reference:
            check_reference(self.reference, list(map(method_name, methods)))
        return methods

    def pair_list(self, domains: tuple[str, ...]) -> list[tuple[str, str]]:
        """The pairs that were asked for, checked against the data's domains."""
        pairs = []
        for pair in self.pairs:
            source, colon, target = (part.strip() for part in pair.partition(":"))
            if not colon or source == target:
                raise InputError(f"--pairs: write two domains as source:target, not {pair!r}")
            for domain in (source, target):
                if domain not in domains:
                    raise unknown_name("domain", domain, domains, "--pairs")
            pairs.append((source, target))
        for domain in self.per_class if isinstance(self.per_class, dict) else ():
            if domain not in domains:
                raise unknown_name("domain", domain, domains, "--per-class")
        return list(dict.fromkeys(pairs))


def check_reference(reference: str, methods: list[str]) -> None:
    if reference in methods:
        return
    if reference in built_in_methods():
        raise InputError(
            f"--reference: {reference} is not among the search's methods ({', '.join(methods)}); "
            "choose one of those, or add it to --methods"
        )
    raise unknown_name("method", reference, methods, "--reference")


def comma_list(text: str) -> list[str]:
    """`a, "b,c"` has two items."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]


def _as_list(value: Any, name: str) -> Any:
    if isinstance(value, str):
        return comma_list(value)
    items = value if isinstance(value, list | tuple) else [] if value is None else [value]
    if name == "pairs":
        items = [":".join(map(str, i)) if isinstance(i, list | tuple) else i for i in items]
    return [str(item) if isinstance(item, Path) else item for item in items]


def _beside(job_file: Path, name: Any) -> Any:
    """A file named in a job file is looked for beside it first, then in the current folder."""
    if isinstance(name, list):
        return [_beside(job_file, item) for item in name]
    if isinstance(name, str) and name not in DOMAINS and (job_file.parent / name).exists():
        return str(job_file.parent / name)
    return name


def load_job(job_file: Path | None, overrides: dict[str, Any]) -> Job:
    """The job in a file, with `overrides` on top. Checks all that needs no data."""
    content: dict[str, Any] = {}
    if job_file is not None:
        entries = [(str(k).replace("-", "_"), v) for k, v in read_mapping(job_file).items()]
        warn_of_repeats((key for key, _ in entries), str(job_file))
        content = dict(entries)
        methods = validated(Job, content, str(job_file)).methods
        content["methods"] = [_beside(job_file, m) if is_space_file(m) else m for m in methods]
        paths = INPUT_PATHS[:2] if content.get("domain") else INPUT_PATHS
        content |= {key: _beside(job_file, content[key]) for key in paths if key in content}
        content["standards"] = _beside(job_file, validated(Job, content, str(job_file)).standards)
    job = validated(Job, content | overrides, "")
    if job.benchmark:
        job.pair_list(DOMAINS[job.benchmark])
    elif job.data is not None and not Path(job.data).expanduser().exists():
        if Path(job.data).name != job.data or Path(job.data).suffix:
            raise InputError(f"--data: there is no file or folder {job.data}")
        raise unknown_name("benchmark", job.data, DOMAINS, "--data")
    if job.per_class is not None and job.protocol != "sampled":
        raise InputError("--per-class needs --protocol sampled; full uses every source row")
    return job


def unheeded_options(job: Job, data: str, pairs: int) -> list[str]:
    """A warning for each option that has no effect, given the others.

    `data` is a benchmark's name, or any other for the user's own.
    """
    untracked = "--track off records nothing" if job.track == "off" else None
    reasons = {
        "data_dir": None if data in DOMAINS else "it holds benchmarks, and the data is your own",
        "scope": "there is just one pair to share a setting" if pairs == 1 else None,
        "address": "--workers 0 runs the trials without Ray" if job.workers == 0 else None,
        "tracking_uri": untracked,
        "experiment": untracked,
    }
    given = job.model_dump(exclude_defaults=True)
    return [
        f"--{name.replace('_', '-')} has no effect: {reason}."
        for name, reason in reasons.items()
        if reason and name in given
    ]
