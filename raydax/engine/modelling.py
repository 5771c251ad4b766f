"""From a problem and its chosen trials to a model, before and after teaching."""

import copy
from dataclasses import replace

import numpy as np

from raydax.assessment.draws import Audits
from raydax.assessment.estimate import Taught, estimated
from raydax.assessment.summary import assessed
from raydax.choosing.decision import decide
from raydax.choosing.outcome import Outcome
from raydax.data.own import OwnData
from raydax.engine.problem import Problem
from raydax.engine.studies.worker import one_thread
from raydax.geometry.moments import spread_rows
from raydax.methods.base import SIDES
from raydax.methods.learners.base import Context
from raydax.model.ensemble import Ensemble
from raydax.model.model import Model
from raydax.spec.objectives import ORACLE
from raydax.teaching.posterior import Posterior
from raydax.teaching.similarity import opinions_of
from raydax.trials.records import Trial
from raydax.trials.task import numbered

FADING_ROWS = 1000


def _refitted(trials: list[Trial], problem: Problem) -> Ensemble:
    """The trials' settings, fitted on all rows of both domains."""
    task, (source, target) = problem.tasks[SIDES], problem.dataset.pair(*SIDES)
    assert source.labels is not None
    labels = numbered(source.labels, task.kind == "regression")[1]
    ensemble = Ensemble(
        [trial.setting for trial in trials], task.scaling, task.conventions.defaults, task.marks
    )
    with one_thread(len(source.features) + len(target.features)):
        context = Context(source.weights, source.groups)
        return ensemble.fit(source.features, labels, target.features, context, source.sources)


def fit_model(outcome: Outcome, problem: Problem, unadapted: Outcome | None) -> Model:
    """The chosen settings, refitted and assessed. `unadapted`: the study of the method `none`."""
    own = problem.own
    assert own is not None
    ensemble, options = _refitted(outcome.members, problem), problem.options
    ensemble.decision = outcome.selections[outcome.headline].decision
    oracle = outcome.objective == ORACLE
    model = Model(ensemble, own.encoder, outcome.pair.classes, options, outcome.method, oracle)
    return assessed(model, outcome, own, None, unadapted)


def taught_model(
    model: Model, posterior: Posterior, problem: Problem, unadapted: Outcome | None, audits: Audits
) -> Model:
    """The label-free `model`, with the trials that the labels promote and with their correction."""
    own = problem.own
    assert own is not None
    assert model.ensemble.decision is not None
    committee, ensemble = posterior.committee, copy.copy(model.ensemble)
    with one_thread():
        promoted = [committee.trials[place] for place in posterior.promoted]
    if promoted:
        others = _refitted(promoted, problem)
        others.decision = decide(promoted, promoted, committee.pair)
        ensemble = ensemble.joined(others)
    with one_thread():
        opinions = opinions_of(*ensemble.answers(committee.target[posterior.rows]), posterior.width)
        posterior = posterior.with_refitted(opinions)
        usual = np.setdiff1d(committee.sample, posterior.rows)
        rows = committee.target[np.r_[posterior.rows, usual[spread_rows(len(usual), FADING_ROWS)]]]
        ensemble.correction = posterior.correction().fading(
            model.ensemble.decision, rows, *ensemble.answers(rows)
        )
        taught = Taught(posterior.rows, posterior.truth, posterior.left_out)
    model = replace(model, ensemble=ensemble, classes=posterior.classes)
    return assessed(
        model, committee.outcome, ungraded(own, posterior.all_rows), taught, unadapted, audits
    )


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
    taught = (
        Taught(posterior.rows, posterior.truth, posterior.left_out) if posterior.labels else None
    )
    return estimated(outcome, posterior.predict(posterior.committee.sample), taught)
