"""What a study's records say of its predictions for the target, with no target label."""

from dataclasses import dataclass, replace

import numpy as np

from raydax.choosing import advice, readings
from raydax.choosing.agreement import Agreement, combine
from raydax.choosing.baselines import NOT_ADAPTING, is_adapted, is_unadapted
from raydax.choosing.decision import mean_probabilities
from raydax.choosing.outcome import Outcome
from raydax.choosing.selection import Choice
from raydax.trials.metrics import Answers
from raydax.trials.records import OVERLAP, STANDARDS_GAP, Prediction

FEWEST_TRIALS = 8
# What a search too narrow to tell is taken to have, between domains that are wholly apart.
ASSUMED_DISSENT = 0.3
UNCONTESTED = 0.1


@dataclass(frozen=True, eq=False)
class Signs:
    """source: the ensemble's answers there, out of fold.

    apart: 1 − `overlap`; 0 where the target lies among the source's rows.
    dissent: how much more the trials disagree with the ensemble on the target than on the source.
    changed: how far it is from not adapting; None if nothing unadapted was tried.
    Those two are shares of the rows, or for quantities mean distances.
    varied: whether enough unlike trials were run for their agreement to mean anything.
    doubt: how far off it is if the other reading is true, times the probability of that; for
        quantities the deviation of their level.
    narrow: whether the target seems to be a part of the source, and no fair sample.
    agreement: the members' mean with their vote.
    held_out: with several sources, the members' mean accuracy or error on each; NaN if untested.
    gap: with standards, the members' mean `standards-gap`.

    Where the data is at hand, as shares of the target's rows: those that are `unfamiliar`, the
    `strangers` among them, and all that are `marked`. unknown: the mean of `unknown_share`.
    standards: how many there are.
    """

    source: Answers
    apart: float
    dissent: float
    changed: float | None
    varied: bool
    doubt: float = 0.0
    narrow: bool = False
    agreement: float = 1.0
    held_out: np.ndarray | None = None
    unfamiliar: float = 0.0
    strangers: float = 0.0
    marked: float = 0.0
    unknown: float = 0.0
    gap: float | None = None
    standards: int = 0


def first_draw(predicted: Prediction) -> Prediction:
    return predicted.take(0)


def adapts(outcome: Outcome) -> bool:
    return any(is_adapted(trial.setting) for trial in outcome.members)


def unadapted_predictions(outcome: Outcome, unadapted: Outcome | None) -> list[Prediction]:
    """Of the trials' target rows: the study's own plain baseline, then the method `none`."""
    found = [unadapted.prediction()] if unadapted and unadapted.members else []
    if (number := outcome.baselines.get(NOT_ADAPTING)) is not None:
        found.insert(0, outcome.trials[number].prediction())
    return [first_draw(predicted) for predicted in found]


def distance(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The share of class numbers (m,) that differ, or the mean distance of outputs (m, outputs)."""
    if ours.ndim == 1:
        return float(np.mean(ours != theirs))
    return float(np.linalg.norm(ours - theirs, axis=-1).mean())


def source_answers(outcome: Outcome) -> Answers:
    pair, weights = outcome.pair, outcome.pair.source_weights
    scores = np.array([trial.source_scores for trial in outcome.members])[:, 0]
    truth = pair.source_labels[pair.source_rows]
    weights = None if weights is None else weights[pair.source_rows]
    if pair.regression:
        return Answers(truth, np.median(scores, axis=0).astype(float), None, weights)
    probabilities = mean_probabilities(scores)
    class_weights = outcome.selections[outcome.headline].decision.class_weights
    decided = (probabilities if class_weights is None else probabilities * class_weights).argmax(
        axis=1
    )
    return Answers(truth, decided, probabilities, weights, pair.rare)


def signs_of(
    outcome: Outcome,
    unadapted: Outcome | None = None,
    overlap: float | None = None,
    among: bool = False,
) -> Signs:
    """`overlap` stands in where the trials did not record it. With neither, it counts as 0.

    among: whether the target's rows are as near to the source's as those are to each other.
    """
    source, predicted = source_answers(outcome), first_draw(outcome.prediction())
    apart = 1 - outcome.members[0].scores.get(OVERLAP, overlap or 0.0)
    trials = [trial for trial in outcome.trials.values() if trial.complete]
    kinds = {is_unadapted(trial.setting) for trial in trials}
    varied = len(trials) >= FEWEST_TRIALS and len(kinds) == 2
    plain = unadapted_predictions(outcome, unadapted)
    changed = distance(predicted.values, plain[0].values) if plain else None
    if outcome.pair.regression:
        assumed = ASSUMED_DISSENT * distance(source.truth, source.truth.mean(axis=0))
        dissent = _excess_spread(outcome, source, predicted)
    else:
        assumed, dissent = ASSUMED_DISSENT, _excess_dissent(outcome, source, predicted)
    measured, dissent = dissent, dissent if varied else max(dissent, assumed * apart)
    tested = [trial.held_out for trial in outcome.members if trial.held_out is not None]
    held_out = np.mean(tested, axis=0) if tested else None
    agreement = Agreement(outcome.members, outcome.pair.source_labels)
    agreed = agreement.with_vote(range(len(outcome.members))).mean()
    choice = outcome.choice or Choice(0, (), {})
    contested = _contested(outcome, choice, source, predicted) if choice.rivals else None
    # What both readings predict is not the work of a shift.
    believed = choice.real > 0.5 or (among and not adapts(outcome))
    if contested is not None and contested < UNCONTESTED:
        believed |= bool(advice.collapse(predicted.values, source.truth))
    usual = source.predictions if outcome.pair.regression else source.truth
    narrow = believed and advice.is_narrow(predicted.values, usual)
    doubt = _doubt(choice, contested, None if believed else predicted.values, source.truth)
    signs = Signs(source, apart, dissent, changed, varied, doubt, narrow, float(agreed), held_out)
    if STANDARDS_GAP not in outcome.members[0].scores:
        return signs
    # Standards measure what the other signs guess at, and vouch for a target that is narrow.
    gap = float(np.mean([trial.scores[STANDARDS_GAP] for trial in outcome.members]))
    narrow, dissent = advice.is_narrow(predicted.values, usual), min(measured, gap)
    return replace(signs, dissent=dissent, changed=None, doubt=gap, narrow=narrow, gap=gap)


def _contested(outcome: Outcome, choice: Choice, source: Answers, predicted: Prediction) -> float:
    """On how many more of the target's rows than of the source's the rivals say otherwise."""
    rivals = [outcome.trials[number] for number in choice.rivals]
    here = combine(np.stack([trial.predictions[0] for trial in rivals]), False)[0]
    there = mean_probabilities(np.array([trial.source_scores for trial in rivals])[:, 0])
    excess = distance(predicted.values, here) - distance(source.predictions, there.argmax(axis=1))
    return max(excess, 0.0)


def _doubt(
    choice: Choice, contested: float | None, suspect: np.ndarray | None, labels: np.ndarray
) -> float:
    """suspect: the predictions, unless something vouches for their being narrow."""
    if labels.ndim == 2:
        return float(np.linalg.norm(choice.doubt))
    if contested is not None:
        # The rule was fitted to choose, and is too modest as a probability.
        odds = (min(choice.real, 1 - choice.real) / max(choice.real, 1 - choice.real)) ** 2
        return contested * odds / (1 + odds)
    if suspect is None or not advice.collapse(suspect, labels):
        return 0.0
    # Nothing speaks for so narrow a target, so it is as likely to be a fair sample.
    return advice.gap_to_source(suspect, labels) / 2


def _excess_spread(outcome: Outcome, source: Answers, predicted: Prediction) -> float:
    """Of the members around their median. Like variances, the two causes add up in squares."""
    assert predicted.agreement is not None
    outputs = np.array([trial.source_scores for trial in outcome.members])[:, 0]
    there = np.linalg.norm(outputs - source.predictions, axis=-1).mean()
    return float(np.sqrt(max(predicted.agreement.mean() ** 2 - there**2, 0)))


def _excess_dissent(outcome: Outcome, source: Answers, predicted: Prediction) -> float:
    """Among the half of the trials that does best on the source, by each row's likeliest class.

    If the difference is taken for real, those that align it away are bound to disagree, and
    `doubt` already counts that reading.
    """
    assert source.probabilities is not None
    assert predicted.probabilities is not None
    trials = [trial for trial in outcome.trials.values() if trial.complete]
    if outcome.choice and outcome.choice.real > 0.5:
        trials = [trials[place] for place in readings.unaligned(trials)]
    trials.sort(key=lambda trial: -trial.scores["source-cv"])
    here, there = predicted.probabilities.argmax(axis=1), source.probabilities.argmax(axis=1)
    excess = [
        distance(trial.predictions[0], here)
        - distance(trial.source_scores[0].argmin(axis=1), there)
        for trial in trials[: (len(trials) + 1) // 2]
        if trial.source_scores is not None
    ]
    return max(float(np.mean(excess)), 0.0)
