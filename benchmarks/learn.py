"""Learns `auto`'s start and the weights of its choice from the pools that records.py keeps.

`learn` fits them on all sets, and writes raydax/spec/learnt.json. Run `learn-estimate` afterwards.
"""

import itertools
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special

from benchmarks.page import Folders
from benchmarks.records import (
    EVERY,
    EVERY_NARROW,
    KINDS,
    WHOLE,
    Record,
    auto_space,
    candidates,
    recorded,
    write,
)
from raydax.choosing import blends, ensembles, readings
from raydax.choosing.agreement import combine
from raydax.choosing.baselines import is_unadapted
from raydax.choosing.selection import choose, scores_of
from raydax.spec.learnt import FILE
from raydax.spec.objectives import BLEND, CONSENSUS
from raydax.spec.space import Setting
from raydax.trials.records import SPECTRA

# By whether it is a regression: the weights towards which the fitted ones are drawn.
PRIOR_BLEND = {
    False: {CONSENSUS: 1, "source-cv": 0.5, "caution": 1, "neighbours": 0.5, "smoothness": 0.5}
    | {"shares": 2},
    True: {CONSENSUS: 1, "source-cv": 1, "caution": 4, "derivative": 0, "snv": 0, "kernel": 0},
}
PRIOR_READING = {False: (-0.5, 9, 0.5, 0, 4.6, -8), True: (-3.5, -12, 1, -4)}
LEVELS = [(*pair, 1.0, -4.0) for pair in itertools.product((-3.5, -2.5), (-8, -12))]
# Gains are in points of accuracy; for quantities a point is 5% of the error.
POINTS, WORST = 20, -30
# In points: of all the pool's time; of straying from the pool's vote; of a seat in that vote.
PRICES = {False: (2, 25, 1), True: (0.3, 0, 1)}
SHARPNESS, SHRINKAGE = 2.5, 0.1
# The sets are dealt into so many groups, and each is left out in turn.
FOLDS = 7


def chosen_by(
    record: Record, blend: blends.Weights | None = None, evidence: Sequence[float] | None = None
) -> float:
    choice = choose(record.complete, BLEND, record.pair.source_labels, blend, evidence)
    predictions = np.stack([record.trials[number].predictions[0] for number in choice.members])
    joint = combine(predictions, record.pair.regression)[0]
    return record.grade(joint + choice.offset if choice.offset else joint)


def in_points(grades: Any, regression: bool) -> np.ndarray:
    return -POINTS * np.log(grades) if regression else np.asarray(grades)


def masses(records: Sequence[Record]) -> np.ndarray:
    """A set's whole targets count twice its cuts, however many there are of each.

    Its many thinned pairs count apart, or they would drown the few that have all their rows.
    """
    parts = [(r.set, r.family in WHOLE, r.family in (EVERY, EVERY_NARROW)) for r in records]
    sizes = Counter(parts)
    found = np.array([(1 + part[1]) / sizes[part] for part in parts])
    return found / found.sum()


@dataclass
class Judged:
    """What the blend sees of a record's trials, what each gains, and how the prior reads it."""

    record: Record

    def __post_init__(self) -> None:
        record, labels = self.record, self.record.pair.source_labels
        self.regression, self.trials = record.pair.regression, record.complete
        self.settings = [trial.setting for trial in self.trials]
        self.scores, self.agreement = scores_of(self.trials, CONSENSUS, labels)
        terms = blends.terms(self.scores, self.agreement, self.settings)
        self.terms = np.column_stack([terms[name] for name in PRIOR_BLEND[self.regression]])
        grades = in_points([record.grade(t.predictions[0]) for t in self.trials], self.regression)
        self.gains = np.maximum(grades - np.quantile(grades, 0.9), WORST)
        self.spectra = bool(self.trials[0].scores.get(SPECTRA))

    @cached_property
    def real(self) -> bool:
        prior = PRIOR_BLEND[self.regression], PRIOR_READING[self.regression]
        voters = self.trials[: blends.VOTERS]
        return choose(voters, BLEND, self.record.pair.source_labels, *prior).real > 0.5

    @cached_property
    def agreements(self) -> np.ndarray:
        return np.array([self.agreement.with_trial(n) for n in range(len(self.trials))], "f4")

    def logits(self, blend: blends.Weights) -> tuple[np.ndarray, float]:
        """Each trial's log odds of a seat are the first, plus the second times its consensus."""
        if self.real and not self.regression:
            nearest = np.array([setting["scaling"] == "nearest" for setting in self.settings])
            moved = 2 * blends.idle(self.scores, self.settings).sum() <= nearest.sum()
            group = nearest if moved else list(map(is_unadapted, self.settings))
            return np.where(group, self.scores["source-cv"] / readings.SHORTFALL, -1e4), 0
        values = self.terms @ list(blend.values())
        slope = SHARPNESS / max(values.max() - np.median(values), 1e-3)
        rest = slope * (values - self.scores[CONSENSUS] - values.max())
        return np.where(blends.idle(self.scores, self.settings), -1e4, rest), slope


def fitted_blend(judged: list[Judged], mass: np.ndarray) -> dict[str, float]:
    """The w under which a trial drawn by softmax(terms·w) gains most, plus that draw's entropy."""
    prior = PRIOR_BLEND[judged[0].regression]
    X = np.array([each.terms - each.terms.mean(axis=0) for each in judged])
    gains, units = np.array([each.gains for each in judged]), np.sqrt(np.mean(X**2, axis=(0, 1)))
    X, start = X / (units + 1e-9), 10 * units * list(prior.values())

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        logs = special.log_softmax(X @ w, axis=1)
        drawn, rewards = np.exp(logs), gains - logs
        means = np.sum(drawn * rewards, axis=1)
        slopes = np.tensordot(mass[:, None] * drawn * (rewards - means[:, None]), X, 2)
        away = w - start
        return SHRINKAGE * away @ away - mass @ means, 2 * SHRINKAGE * away - slopes

    weights = optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x / (units + 1e-9)
    relative = (weights / weights[0]).round(2) + 0  # the sum turns -0.0 into 0.0
    return dict(zip(prior, relative.tolist(), strict=True))


def view_of(setting: Setting, regression: bool) -> str:
    forms = auto_space(regression).parameters
    return str({name: value for name, value in setting.items() if not forms[name][0].cheap})


def ordered(pools: list[Judged], mass: np.ndarray, blend: blends.Weights) -> list[int]:
    """The places of the best start, found by dropping in turn the candidate that is missed least.

    A start is worth what its trials gain, each by its chance of a seat, given the consensus of that
    start. From that go the prices of its time, and of straying from the whole pool's vote. Unlike
    adding in turn, this never meets a start too lopsided for its consensus to mean anything.
    """
    regression, spectra = pools[0].regression, pools[0].spectra
    listed, required = candidates(regression)
    settings = list(map(auto_space(regression).completed, listed))
    for_time, for_straying, for_seat = PRICES[regression]
    rest, slopes = (np.array(x, "f4") for x in zip(*(p.logits(blend) for p in pools), strict=True))
    A, mass = np.array([pool.agreements for pool in pools]), (mass / mass.sum()).astype("f4")
    quality = np.array([pool.scores["source-cv"] for pool in pools], "f4")
    say = np.exp((quality - quality.max(axis=1, keepdims=True)) / blends.WEIGHT_SCALE)
    say = say * np.array([setting["scaling"] != "nearest" for setting in settings]) + 1e-20
    consensus = (say[:, None] @ A)[:, 0] / say.sum(axis=1, keepdims=True)
    seats = special.softmax(rest + slopes[:, None] * consensus, axis=1)
    gains = np.array([p.gains for p in pools], "f4") + 2 * for_straying * (seats[:, None] @ A)[:, 0]

    # Of trials that share a view and a kind of learner, the first pays for the others.
    views = [view_of({k: v for k, v in s.items() if k != "sources"}, regression) for s in settings]
    kinds = [
        (s.get("classifier") or s["regressor"], not s.get("refine"), s.get("width"))
        for s in settings
    ]
    groups = np.unique(list(map(str, zip(views, kinds, strict=True))), return_inverse=True)[1]
    seconds = np.array([[trial.seconds for trial in pool.trials] for pool in pools])
    shares = pd.Series(np.mean(seconds / seconds.sum(axis=1, keepdims=True), 0)).groupby(groups)
    first, later = (shares.transform(end).to_numpy() for end in ("max", "min"))

    kept = np.flatnonzero([spectra or not (s.get("snv") or s.get("derivative")) for s in settings])
    required = int(np.sum(kept < required))
    dropped: list[int] = []
    while len(kept) > required:
        alike, own = A[:, kept][:, :, kept], say[:, kept, None]
        # (records, the one dropped, trials)
        consensus = (own.mT @ alike - own * alike) / (own.sum(axis=1, keepdims=True) - own + 1e-20)
        logits = rest[:, None, kept] + slopes[:, None, None] * consensus
        drawn = special.softmax(logits - 1e6 * np.eye(len(kept), dtype="f4"), axis=2)
        worth = (drawn @ gains[:, kept, None])[..., 0]
        worth = mass @ (worth - for_straying * np.sum(drawn @ alike * drawn, axis=2))
        saved = np.where(np.bincount(groups[kept])[groups[kept]] > 1, later[kept], first[kept])
        worth = worth + for_time * saved - for_seat * mass @ seats[:, kept]
        dropped.insert(0, int(kept[required + worth[required:].argmax()]))
        kept = kept[kept != dropped[0]]
    best = dropped[: blends.VOTERS - required]
    order = [views[place] for place in best]  # those of one view share work, so they run together
    return [*kept.tolist(), *sorted(best, key=lambda place: order.index(views[place]))]


def fitted_reading(judged: list[Judged], mass: np.ndarray, blend: blends.Weights) -> list[float]:
    """For classes, a logistic regression in which a task counts by what the wrong reading costs."""
    if judged[0].regression:
        grades = [[chosen_by(each.record, blend, level) for level in LEVELS] for each in judged]
        return list(LEVELS[(mass @ in_points(grades, True)).argmax()])
    terms, gains = [], []
    for each in judged:
        eligible = ~blends.idle(each.scores, each.settings)
        values, vote = each.terms @ list(blend.values()), each.agreement.vote
        fair = ensembles.Candidates(values, each.settings, each.agreement, eligible).members()
        rivals = readings.unaligned(each.trials)
        terms.append(readings.class_terms(each.agreement, each.scores, fair, rivals))
        real = readings.voting(each.trials, rivals)
        gains.append(each.record.grade(vote(real)) - each.record.grade(vote(fair)))
    # Given, and not fitted: the first weight, since the share of cuts among the records is made
    # up; and the last two, which guard against cases that few records hold.
    X, prior, free = np.array(terms), np.array(PRIOR_READING[False]), np.array([0, 1, 1, 1, 0, 0])
    costs, units = mass * np.abs(gains) ** 0.75, np.sqrt(np.mean(X**2, axis=0))

    def loss(step: np.ndarray) -> float:
        losses = np.logaddexp(0, -np.sign(gains) * (X @ (prior + free * step / units)))
        return np.average(losses, weights=costs) + SHRINKAGE / 10 * step @ step

    return (prior + free * optimize.minimize(loss, 0 * prior).x / units).round(1).tolist()


def start_key(pool: Judged) -> str:
    return "start_for_spectra" if pool.spectra else "start"


def learn(pools: list[Judged]) -> dict[str, Any]:
    """As in learnt.json, but with the starts as places among the candidates."""
    mass = masses([pool.record for pool in pools])
    fair = mass * [not pool.real for pool in pools]
    blend, starts = fitted_blend(pools, fair / fair.sum()), {}
    for key in sorted(set(map(start_key, pools))):
        own = [start_key(pool) == key for pool in pools]
        starts[key] = ordered(list(itertools.compress(pools, own)), mass[own], blend)
    started = [Judged(pool.record.starting(starts[start_key(pool)])) for pool in pools]
    blend = fitted_blend(started, fair / fair.sum())
    return starts | {"blend": blend, "reading": fitted_reading(started, mass, blend)}


def graded(pool: Judged, rule: dict[str, Any]) -> float:
    return chosen_by(pool.record.starting(rule[start_key(pool)]), rule["blend"], rule["reading"])


def pools_of(records: list[Record]) -> list[Judged]:
    every = range(len(candidates(records[0].pair.regression)[0]))
    return [Judged(record.starting(every)) for record in records]


def left_out(pools: list[Judged]) -> np.ndarray:
    """Each record's grade, by what was learnt from other sets alone."""
    groups = np.unique([pool.record.set for pool in pools], return_inverse=True)[1] % FOLDS
    grades = np.zeros(len(pools))
    for unseen in (groups == group for group in np.unique(groups)):
        rule = learn(list(itertools.compress(pools, ~unseen)))
        grades[unseen] = [graded(pool, rule) for pool in itertools.compress(pools, unseen)]
    return grades


def learn_start(folders: Folders) -> None:
    records, stored = recorded(folders.records), json.loads(FILE.read_bytes())
    for regression, kind in zip((False, True), KINDS, strict=True):
        pools = pools_of([record for record in records if record.pair.regression == regression])
        rule, listed = learn(pools), candidates(regression)[0]
        starts = {key: [listed[n] for n in rule[key][1:]] for key in map(start_key, pools)}
        stored[kind] |= rule | starts
    write(stored)
