"""The experiment that a search belongs in, and the runs that it has already."""

import contextlib
import itertools
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mlflow import MlflowClient, MlflowException
from mlflow.entities import Experiment, Run

from raydax.spec.benchmarks import DOMAINS
from raydax.spec.objectives import ORACLE
from raydax.store.manifest import Manifest
from raydax.tracking.failures import OTHER_EXPERIMENT, Refusal
from raydax.tracking.layout import digest, fingerprint

PREFIX = "raydax/"
VIEW = "raydax"
# Marks an experiment that holds searches, whatever its name.
MARK = "raydax.searches"
# Benchmarks whose features the user supplies.
_UNPINNED = ("office31",)
# These say how a search goes about its problem, or follow from the data. Any other field of the
# manifest's identity or domains sets the problem, and counts once it leaves its default.
_NOT_THE_PROBLEM = {"scaling", "splits", "target_rows", "folds", "seed", "scope", "rows", "columns"}
_IN_THE_NAME = {"data", "task", "protocol", "features", "per_class"}


def default_name(manifest: Manifest) -> str:
    """raydax/DATA/PROTOCOL, then /DETAILS if any. Searches share it if their figures compare."""
    manifest = manifest.without_target() if manifest.target else manifest
    identity = manifest.identity
    benchmark = identity.data in DOMAINS
    data = identity.data if benchmark else f"{manifest.title[:120]} {fingerprint(manifest)[:6]}"
    protocol = [identity.protocol]
    if per_class := manifest.job.get("per_class"):
        rows = per_class if isinstance(per_class, int) else digest(per_class)[:6]
        protocol.append(f"per-class {rows}")
    if identity.task == "regression" and not benchmark:
        protocol.append(identity.task)
    if manifest.oracle:
        protocol.append(ORACLE)
    parts = (data, ", ".join(protocol), ", ".join(_details(manifest)))
    return PREFIX + "/".join(filter(None, parts))


def _details(manifest: Manifest) -> Iterator[str]:
    skipped = _NOT_THE_PROBLEM | _IN_THE_NAME
    for key, value in manifest.identity.model_dump(exclude=skipped, exclude_defaults=True).items():
        yield f"{key} {str(value)[:24]}"
    if manifest.identity.data in _UNPINNED:
        yield f"features {fingerprint(manifest)[:6]}"
    if manifest.identity.data not in DOMAINS:
        labels = {
            name: domain.model_dump(exclude=skipped, exclude_defaults=True)
            for name, domain in manifest.domains.items()
        }
        yield f"labels {digest(labels)[:6]}"


def runs_of(client: MlflowClient, search: str) -> list[Run]:
    """From every experiment that holds searches, the latest first."""
    ids = {
        found.experiment_id
        for query in (f"name LIKE '{PREFIX}%'", f"tags.`{MARK}` = 'true'")
        for found in all_pages(client.search_experiments, filter_string=query)
    }
    return all_pages(client.search_runs, list(ids), f"tags.search = '{search}'") if ids else []


def all_pages(search: Callable[..., Any], *arguments: Any, **options: Any) -> list[Any]:
    found = list(page := search(*arguments, **options))
    while page.token:
        found += (page := search(*arguments, **options, page_token=page.token))
    return found


def name_in_environment(client: MlflowClient) -> str | None:
    """That of the experiment which MLflow's own variables choose."""
    name, number = os.environ.get("MLFLOW_EXPERIMENT_NAME"), os.environ.get("MLFLOW_EXPERIMENT_ID")
    if not number:
        return name
    remedy = "Correct or unset it, or give --experiment NAME."
    with _refused(remedy, f"MLFLOW_EXPERIMENT_ID is {number}: "):
        experiment = client.get_experiment(number)
    if experiment.lifecycle_stage != "active":
        raise Refusal(f"MLFLOW_EXPERIMENT_ID is {number}, a deleted experiment", remedy)
    if name and name != experiment.name:
        raise Refusal("MLFLOW_EXPERIMENT_ID is not that of MLFLOW_EXPERIMENT_NAME", remedy)
    return experiment.name


def check_for_databricks(name: str | None) -> None:
    if name or not os.environ.get("MLFLOW_EXPERIMENT_ID"):
        name = name or os.environ.get("MLFLOW_EXPERIMENT_NAME", "")
        if not name.startswith("/"):
            raise Refusal("an experiment's name there must be an absolute path", OTHER_EXPERIMENT)


def name_for(client: MlflowClient, manifest: Manifest, runs: list[Run]) -> str:
    """The default name, unless the search's `runs` are in an experiment that the user named.

    Moving them would give them new ids, and drop the user's notes.
    """
    default = default_name(manifest)
    name = client.get_experiment(runs[0].info.experiment_id).name if runs else default
    numbered = re.sub(r" \(\d+\)$", "", name) == default
    return name if numbered or not name.startswith(PREFIX) else default


def opened(client: MlflowClient, name: str, artifacts: Path | None) -> str:
    """The experiment's id. A deleted one keeps its name, so its successor gets a number."""
    names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
    with _refused(OTHER_EXPERIMENT):
        candidates = (_found_or_made(client, numbered, artifacts) for numbered in names)
        experiment = next(found for found in candidates if found.lifecycle_stage == "active")
    if MARK not in experiment.tags:
        client.set_experiment_tag(experiment.experiment_id, MARK, "true")
    return experiment.experiment_id


def save_view(client: MlflowClient, experiment: str, name: str, state: dict[str, Any]) -> str:
    """Replace raydax's view in MLflow's UI, and return the path that opens it.

    A link cannot choose columns without a view, and an experiment has room for only 40.
    """
    view = {"name": name, "createdAt": int(1000 * time.time()), "state": json.dumps(state)}
    client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{VIEW}", json.dumps(view))
    query = f"workflowType=machine_learning&viewStateShareKey={VIEW}"
    return f"/#/experiments/{experiment}/runs?{query}"


@contextlib.contextmanager
def _refused(remedy: str, opening: str = "") -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.get_http_status_code() == 400 or error.error_code == "RESOURCE_DOES_NOT_EXIST":
            raise Refusal(opening + error.message, remedy) from None
        raise


def _found_or_made(client: MlflowClient, name: str, artifacts: Path | None) -> Experiment:
    if experiment := client.get_experiment_by_name(name):
        return experiment
    # The kind makes MLflow's UI open on the runs instead of on traces.
    tags = {"mlflow.experimentKind": "custom_model_development"}
    try:
        made = client.create_experiment(name, str(artifacts) if artifacts else None, tags)
    except MlflowException:
        # Another search may have been quicker.
        if experiment := client.get_experiment_by_name(name):
            return experiment
        raise
    return client.get_experiment(made)
