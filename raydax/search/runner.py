"""A search from start to end."""

import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from raydax.errors import SearchError
from raydax.label.searched import Searched
from raydax.search.execution import run_studies
from raydax.search.inputs import has_own_data, located
from raydax.search.methods import check_methods, load_methods
from raydax.search.opening import explained, local_store, open_search, planned, studies_of
from raydax.search.terminal.messages import Terminal
from raydax.spec.job import Job
from raydax.spec.locations import lasting, lasting_tracking_uri
from raydax.store.folder import Folder
from raydax.store.manifest import MethodRecord
from raydax.tracking.tracker import Tracker

if TYPE_CHECKING:
    from raydax.search.outputs import Result


def run_job(job: Job, objects: dict[str, Any], quiet: bool) -> "Result":
    """`objects` are arrays or frames given from Python, by the name of their argument."""
    from raydax.report.targets import rank_again
    from raydax.search.targets import several_targets
    from raydax.search.targets.runner import run_targets

    methods = load_methods(job, has_own_data(job, objects))
    if targets := several_targets(job, methods, objects):
        several = run_targets(job, methods, targets, quiet)
        if len(several.errors) == len(targets):
            raise next(iter(several.errors.values()))
        one = len(targets) == 1 and "target" not in objects
        return several.alone(targets[0].name) if one else several
    result = run_search(job, methods, objects, Terminal(quiet))
    result.warnings += rank_again(result.out)
    if not (result.trials.state == "complete").any():
        raise SearchError(f"no trial succeeded; the first failed with {result.trials.reason[0]}")
    return result


def run_search(
    job: Job, methods: dict[str, MethodRecord], objects: dict[str, Any], terminal: Terminal
) -> "Result":
    """`objects` are arrays or frames given from Python, by the name of their argument."""
    own_code = check_methods(job, methods)
    inputs, plan = planned(job, methods, objects)
    plan.manifest.code = own_code.digests
    folder = Folder(lasting(job.out or plan.default_out()))
    uri = lasting_tracking_uri(job.tracking_uri)
    if inputs.own:
        plan.manifest.inputs = located(job)
        plan.manifest.tracking_store = None if job.track == "off" else local_store(uri)
    with explained(folder.path), folder.locked(), contextlib.ExitStack() as cleanup:
        manifest = open_search(folder, job, plan)
        tracker = None if job.track == "off" else Tracker(uri, job.track, job.experiment)
        try:
            if tracker:
                cleanup.callback(tracker.close)
                tracker.begin(folder.path)
            terminal.opening(manifest, plan, folder.path)
            run_studies(studies_of(folder, manifest, plan), job, own_code, terminal)
            if tracker:
                tracker.results_ready()
            from raydax.search.outputs import write_outputs

            search = folder.choose()
            search.manifest.status = "finished"
            result = write_outputs(folder, search, plan, inputs, inputs.options)
            same_store = job.model_copy(update={"tracking_uri": manifest.tracking_store or uri})
            result._searched = Searched(folder.path.absolute(), same_store, inputs, plan)
            folder.write_manifest(search.manifest)
            manifest = search.manifest
            tracked = tracker.finish() if tracker else None
        except BaseException as error:
            stopped = isinstance(error, KeyboardInterrupt | SystemExit)
            if manifest.status != "finished":  # or else only MLflow was left to wait for
                manifest.status = "stopped" if stopped else "failed"
            terminal.interrupted(folder.path, stopped)
            with contextlib.suppress(OSError):
                folder.write_manifest(manifest)
            if tracker:
                tracker.abort("stopped" if stopped else "failed")
            raise
    if tracked and tracked.warning:
        result = replace(result, warnings=[*result.warnings, tracked.warning])
    terminal.closing(search, result, tracked)
    return result
