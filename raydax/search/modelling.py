"""From a user's own data to a model. `run` and `AutoAdapter` both come this way."""

import copy
from dataclasses import replace

import numpy as np

from raydax.data.own import OwnData
from raydax.errors import SearchError
from raydax.evaluation.assessment import Taught, assessed, estimated
from raydax.evaluation.decision import decide
from raydax.evaluation.ensemble import Ensemble
from raydax.evaluation.model import Model
from raydax.evaluation.outcome import Outcome, conclude
from raydax.evaluation.records import Prediction, Trial
from raydax.evaluation.task import Task, numbered
from raydax.evaluation.teaching.likeness import opinions_of
from raydax.evaluation.teaching.posterior import Posterior
from raydax.geometry.moments import spread_rows
from raydax.methods.base import SIDES
from raydax.methods.learners.base import Context
from raydax.search.inputs import Inputs
from raydax.search.methods import check_methods, load_methods
from raydax.search.plan import make_plan
from raydax.search.studies.driver import InProcess, drive
from raydax.search.studies.study import Lane, Study
from raydax.search.studies.worker import one_thread
from raydax.spec.job import Job
from raydax.spec.objectives import ORACLE
from raydax.spec.reading import ReadOptions
from raydax.store.manifest import OWN_FILES


def search_in_memory(job: Job, own: OwnData) -> tuple[Outcome, Task]:
    """The study of the job's first method, in this process and with no folder."""
    methods = load_methods(job, own_data=True)
    check_methods(job, methods)
    plan = make_plan(job, Inputs(own.dataset, OWN_FILES, "arrays", own), methods)
    name, method = next(iter(plan.manifest.methods.items()))
    lane = Lane(plan.tasks[SIDES])
    study = Study(
        f"{name} source:target", method.space, method.objective, method.trials, job.seed, [lane]
    )
    drive([study], InProcess())
    (outcome,) = conclude(name, method.objective, [(plan.pairs[SIDES], lane.trials)])
    if not outcome.members:
        raise SearchError(f"no trial succeeded; the first failed with {lane.trials[0].reason}")
    return outcome, lane.task


def _refitted(trials: list[Trial], task: Task, own: OwnData) -> Ensemble:
    """The trials' settings, fitted on all rows of both domains."""
    source, target = own.dataset.pair(*SIDES)
    assert source.labels is not None
    labels = numbered(source.labels, task.kind == "regression")[1]
    ensemble = Ensemble(
        [trial.setting for trial in trials], task.scaling, task.conventions.defaults, task.marks
    )
    with one_thread(len(source.features) + len(target.features)):
        context = Context(source.weights, source.groups)
        return ensemble.fit(source.features, labels, target.features, context, source.sources)


def fit_model(
    outcome: Outcome,
    task: Task,
    own: OwnData,
    options: ReadOptions,
    unadapted: Outcome | None = None,
) -> Model:
    """The chosen settings, refitted and assessed. `unadapted`: the study of the method `none`."""
    ensemble = _refitted(outcome.members, task, own)
    ensemble.decision = outcome.selections[outcome.headline].decision
    oracle = outcome.objective == ORACLE
    model = Model(ensemble, own.encoder, outcome.pair.classes, options, outcome.method, oracle)
    return assessed(model, outcome, own, None, unadapted)


def taught_model(
    model: Model, posterior: Posterior, own: OwnData, unadapted: Outcome | None = None
) -> Model:
    """The label-free `model`, with the trials that the labels promote and with their correction."""
    if not posterior.labels:
        return model
    committee, ensemble = posterior.committee, copy.copy(model.ensemble)
    with one_thread():
        promoted = [committee.trials[place] for place in posterior.promoted]
    if promoted:
        others = _refitted(promoted, committee.task, own)
        others.decision = decide(promoted, promoted, committee.pair)
        ensemble = ensemble.joined(others)
    with one_thread():
        opinions = opinions_of(*ensemble.answers(committee.target[posterior.rows]), posterior.width)
        posterior = posterior.with_refitted(opinions)
        others = np.setdiff1d(committee.sample, posterior.rows)
        rows = committee.target[np.r_[posterior.rows, others[spread_rows(len(others), 1000)]]]
        ensemble.correction = posterior.correction().fading(
            model.ensemble.decision, rows, *ensemble.answers(rows)
        )
        taught = Taught(posterior.rows, posterior.truth, posterior.left_out)
    model = replace(model, ensemble=ensemble, classes=posterior.classes)
    return assessed(model, committee.outcome, ungraded(own, posterior.all_rows), taught, unadapted)


def ungraded(own: OwnData, rows: np.ndarray) -> OwnData:
    """The data, without the grading labels of these target rows."""
    target = own.dataset.domains["target"]
    if target.labels is None or not len(rows):
        return own
    known = np.isin(np.arange(len(target.labels)), np.setdiff1d(target.labelled_rows, rows))
    target = replace(target, labels=target.labels if known.any() else None, known=known)
    return replace(
        own, dataset=replace(own.dataset, domains=own.dataset.domains | {"target": target})
    )


def estimate_of(posterior: Posterior) -> tuple[float, float, float] | None:
    """The estimate and its interval, with no refit. None for trials that kept no scores."""
    outcome = posterior.committee.outcome
    if any(trial.source_scores is None for trial in outcome.members):
        return None
    if not posterior.labels:
        parts = (None if part is None else part[0] for part in vars(outcome.prediction()).values())
        return estimated(outcome, Prediction(*parts))  # type: ignore[arg-type]
    taught = Taught(posterior.rows, posterior.truth, posterior.left_out)
    return estimated(outcome, posterior.predict(posterior.committee.sample), taught)
