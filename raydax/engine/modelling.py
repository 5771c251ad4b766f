"""From a problem and its chosen trials to a model, before and after teaching."""

import contextlib
import copy
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from raydax.assessment.draws import Audits
from raydax.assessment.estimate import Taught, estimated
from raydax.assessment.summary import assessed
from raydax.choosing.decision import decide
from raydax.choosing.outcome import Outcome
from raydax.data.own import OwnData
from raydax.data.protocol import SEARCH_ROWS, search_rows
from raydax.engine.alarm import OutOfTime, alarm
from raydax.engine.problem import Problem
from raydax.engine.studies.worker import one_thread
from raydax.geometry.moments import spread_rows
from raydax.methods.base import SIDES
from raydax.methods.learners.base import Context
from raydax.methods.memo import Memo
from raydax.methods.registry import CORRECTED_KEY
from raydax.model.ensemble import Ensemble
from raydax.model.model import Model
from raydax.model.unfamiliar import acquainted
from raydax.spec.objectives import ORACLE
from raydax.teaching.committee import Committee
from raydax.teaching.posterior import Posterior
from raydax.teaching.similarity import opinions_of
from raydax.trials.records import Trial
from raydax.trials.task import numbered

FADING_ROWS = 1000
TIMED_ROWS = 500
# A fit on twice the rows may take more than twice as long.
MARGIN = 1.3


def untold(step: str) -> None:
    """For steps whose progress nobody watches."""


def refitted(
    trials: list[Trial],
    problem: Problem,
    tell: Callable[[str], None] = untold,
    most: int | None = None,
    memo: Memo | None = None,
) -> Ensemble:
    """The trials' settings, fitted on all rows of both domains, or on about `most` of each."""
    task, (source, target) = problem.tasks[SIDES], problem.dataset.pair(*SIDES)
    assert source.labels is not None
    labels = numbered(source.labels, task.kind == "regression")[1]
    ensemble = Ensemble(
        [trial.setting for trial in trials],
        task.scaling,
        task.conventions.defaults,
        task.marks,
        task.views,
    )
    if problem.checked and trials[0].setting.get(CORRECTED_KEY):
        ensemble.transfer = problem.checked.transfer
    rows: np.ndarray | slice = slice(None)
    target_rows = rows
    if most:
        classes = labels if labels.ndim == 1 else None
        rows = search_rows(len(labels), problem.job.seed, classes, most)
        target_rows = search_rows(len(target.readable_rows), problem.job.seed, None, most)
    Xs, Xt = source.features[rows], target.readable[target_rows]
    by_row = source.weights, source.groups, source.sources
    weights, groups, sources = (None if values is None else values[rows] for values in by_row)

    def on_member(number: int, count: int) -> None:
        tell(f"fitting member {number} of {count} on {len(Xs):,} rows")

    with one_thread(len(Xs) + len(Xt)):
        context = Context(weights, groups)
        return ensemble.fit(Xs, labels[rows], Xt, context, sources, on_member, memo)


def refitted_in_time(
    trials: list[Trial],
    problem: Problem,
    until: float,
    tell: Callable[[str], None],
    memo: Memo | None,
) -> tuple[Ensemble, int | None]:
    """The ensemble that can be fitted, and can predict the target, by the moment `until`.

    If that is not on all rows, also on how many of each domain. A first fit, on the trials' own
    sample, shows the pace, and stands if a larger one runs out of time.
    """
    rows = max(len(domain.features) for domain in problem.dataset.domains.values())
    began, target = time.monotonic(), problem.target.features
    ample = 3 * sum(trial.seconds for trial in trials) * rows / SEARCH_ROWS
    if rows <= SEARCH_ROWS or began + ample < until:
        return refitted(trials, problem, tell, None, memo), None
    ensemble = refitted(trials, problem, tell, SEARCH_ROWS)
    fitted = time.monotonic()
    ensemble.member_predictions(timed := target[:TIMED_ROWS])
    # The verdict predicts the trials' rows, and predictions.csv all.
    until -= MARGIN * (time.monotonic() - fitted) * (len(target) + SEARCH_ROWS) / len(timed)
    until -= (fitted - began) / len(trials)  # for the report's picture
    left = until - time.monotonic()
    most = int(round(SEARCH_ROWS * left / (fitted - began) / MARGIN, -3))
    if most >= min(rows, 1.5 * SEARCH_ROWS):
        with contextlib.suppress(OutOfTime), alarm(left, OutOfTime()):
            sample = most if most < rows else None
            return refitted(trials, problem, tell, sample), sample
    return ensemble, SEARCH_ROWS


def committee_of(outcome: Outcome, problem: Problem, further: np.ndarray) -> Committee:
    """Trials keep no models, so to answer for `further` rows (F, D) they are fitted again."""
    target = problem.target
    committee = Committee(outcome, problem.tasks[SIDES], target.features, target.unreadable)
    if len(further):
        ensemble = refitted(committee.trials, problem, most=SEARCH_ROWS)
        with one_thread():
            ensemble.decision = decide(committee.trials, committee.trials, committee.pair)
            committee.add(further, *ensemble.answers(further))
    return committee


def fit_model(
    ensemble: Ensemble, outcome: Outcome, problem: Problem, unadapted: Outcome | None
) -> Model:
    """The refitted members as a model, assessed. `unadapted`: the study of the method `none`."""
    own = problem.own
    assert own is not None
    options = problem.options
    ensemble.decision = outcome.selections[outcome.headline].decision
    oracle = outcome.objective == ORACLE
    model = Model(ensemble, own.encoder, outcome.pair.classes, options, outcome.method, oracle)
    model = replace(model, transfer=problem.checked.transfer if problem.checked else None)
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
        others = refitted(promoted, problem)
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
    familiar = model.familiar and acquainted(model.familiar, committee.target[posterior.rows])
    model = replace(model, ensemble=ensemble, classes=posterior.classes, familiar=familiar)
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
