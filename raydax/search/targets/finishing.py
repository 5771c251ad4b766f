"""A target's final fit and its outputs, made where the folder is out of reach."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from raydax.search.inputs import Inputs
from raydax.search.plan import make_plan
from raydax.spec.job import Job
from raydax.store import bundle
from raydax.store.manifest import Manifest


@dataclass(frozen=True)
class Finished:
    """warnings and failed are a `Result`'s. error: why there is no model."""

    files: bundle.Files
    manifest: Manifest
    warnings: list[str]
    failed: list[tuple[str, str, str]]
    error: str | None


def with_source(inputs: Inputs, features: np.ndarray) -> Inputs:
    assert inputs.own is not None
    domains = inputs.dataset.domains
    source = replace(domains["source"], features=features)
    dataset = replace(inputs.dataset, domains=domains | {"source": source})
    return replace(inputs, dataset=dataset, own=replace(inputs.own, dataset=dataset))


def finish(job: Job, records: bundle.Files, inputs: Inputs) -> Finished:
    from raydax.search.outputs import write_outputs

    with tempfile.TemporaryDirectory(prefix="raydax-target-") as scratch:
        copy = bundle.unpacked(records, Path(scratch))
        search = copy.choose()
        manifest = search.manifest
        manifest.status = "finished"
        plan = make_plan(job, inputs, manifest.methods, manifest.conventions)
        result = write_outputs(copy, search, plan, inputs, inputs.options)
        error = None
        if result.model is None:
            reason = next(iter(result.trials.reason.dropna()), "")
            error = f"no trial of {next(iter(manifest.methods))} succeeded: {reason}"
        return Finished(bundle.derived_in(copy), manifest, result.warnings, result.failed, error)
