"""The choices of formats 1 and 2, which stored none, but chose at each reading by rules 1 and 2.

This is a frozen copy of those rules. It shares nothing with today's, and must never change.
Such a folder keeps its rule when it is resumed, so it ends as it would have without the upgrade.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

_VOTERS = 64


class OldTrial(Protocol):
    """What those formats recorded of a complete trial."""

    @property
    def number(self) -> int: ...
    @property
    def setting(self) -> dict[str, Any]: ...
    @property
    def scores(self) -> dict[str, float]: ...
    @property
    def predictions(self) -> np.ndarray: ...
    @property
    def source_scores(self) -> np.ndarray | None: ...


def old_choice(
    rule: int, trials: Sequence[OldTrial], objective: str, source_labels: np.ndarray
) -> dict[str, Any]:
    """The fields of the `Choice` that a folder of format `rule` made among these trials."""
    study = _Study(rule, trials, source_labels)
    scores, blends = study.scores, objective == "blend"
    scores["consensus"] = study.consensus()
    if blends:
        scores["blend"] = study.first_blend() if rule == 1 else study.second_blend()
    values = scores["custom" if ":" in objective else objective]
    good, size = values >= np.median(values), 15 if blends and rule == 2 else 10
    places, unadapted = study.diverse(values, good, size), study.unadapted
    notes = []
    if blends and unadapted[places[0]] and unadapted[places].mean() >= 0.5:
        places = study.diverse(values, good & unadapted, size)
        notes.append(
            "Don't adapt: the best trial, and at least half of the good ones, are unadapted."
        )
    return {
        "best": trials[places[0]].number,
        "members": [trials[place].number for place in places],
        "scores": {
            trial.number: {name: float(column[place]) for name, column in scores.items()}
            for place, trial in enumerate(trials)
        },
        "notes": notes + study.notes(places),
        "warnings": study.warnings(places),
    }


def _is_unadapted(setting: dict[str, Any]) -> bool:
    return (
        setting.get("scaling") in ("source", "none")
        and setting.get("adapter", "none") == "none"
        and setting.get("quantiles") != "domain"
        and setting.get("sources", "pool") == "pool"
        and not (setting.get("refine") or setting.get("fit_shares"))
    )


def _spread(outputs: np.ndarray) -> float:
    rows = outputs.reshape(-1, outputs.shape[-1])
    return float(np.linalg.norm(rows - rows.mean(axis=0), axis=1).mean())


def _shares(numbers: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(numbers.ravel(), minlength=classes) / numbers.size


def _effective_classes(shares: np.ndarray) -> float:
    present = shares[shares > 0]
    return float(np.exp(-present @ np.log(present)))


class _Study:
    """Trials are named by their places in `trials`.

    predictions (trials, rows, [outputs]): of at most 4,000 seeded rows, over all draws.
    reference: the five unadapted trials that cross-validate best.
    """

    def __init__(self, rule: int, trials: Sequence[OldTrial], labels: np.ndarray) -> None:
        self.rule, self.trials, self.labels = rule, trials, labels
        self.regression = labels.ndim == 2
        self.spread = (_spread(labels) or 1.0) if self.regression else 1.0
        self.settings = [trial.setting for trial in trials]
        self.unadapted = np.array(list(map(_is_unadapted, self.settings)))
        names = [name for name in trials[0].scores if all(name in t.scores for t in trials)]
        self.scores = {name: np.array([t.scores[name] for t in trials]) for name in names}
        flat = [trial.predictions.reshape(-1, *labels.shape[1:]) for trial in trials]
        rows = np.arange(len(flat[0]))
        if len(rows) > 4000:
            rows = np.sort(np.random.default_rng(0).choice(len(rows), 4000, replace=False))
        self.predictions = np.stack([predicted[rows] for predicted in flat])
        ranked = np.argsort(-self.scores["source-cv"], kind="stable")
        self.reference = ranked[self.unadapted[ranked]][:5].tolist()

    def agreement(self, other: np.ndarray) -> np.ndarray:
        if not self.regression:
            return np.mean(self.predictions == other, axis=1)
        distances = np.linalg.norm(self.predictions - other, axis=-1).mean(axis=1)
        return np.maximum(1 - distances / self.spread, -np.inf if self.rule == 1 else -1)

    def vote(self, places: list[int]) -> np.ndarray:
        members = self.predictions[places]
        if self.regression:
            return np.median(members, axis=0)
        support = np.stack([np.sum(members == member, axis=0) for member in members])
        return np.take_along_axis(members, support.argmax(axis=0)[None], 0)[0]

    def consensus(self) -> np.ndarray:
        quality = self.scores["source-cv"][:_VOTERS]
        weights = None if self.rule == 1 else np.exp((quality - quality.max()) / 0.25)
        agreements = list(map(self.agreement, self.predictions[:_VOTERS]))
        return np.average(agreements, axis=0, weights=weights)

    def attainable_kappa(self) -> float:
        return float(np.quantile(self.scores["neighbours"][:_VOTERS], 0.9))

    def first_blend(self) -> np.ndarray:
        scores, reference = self.scores, self.reference
        closeness = self.agreement(self.vote(reference)) if reference else 0.0
        if self.regression:
            evidence, caution = scores["source-cv"] + scores["reverse"], 2 * closeness
        else:
            same = scores["overlap"] ** 4
            kappas = scores["neighbours"]
            attainable = self.attainable_kappa()
            clusters = (kappas + np.clip(2 * attainable, 0, 1) * scores["smoothness"]) / 2
            evidence = (0.5 + 2 * same) * scores["source-cv"] + (1 - same) * clusters
            credit = 1.0
            if reference and attainable > 0:
                credit = float(np.clip(kappas[reference].mean() / attainable, 0, 1) ** 2)
            caution = credit * closeness + scores["shares"] / 2
        return scores["consensus"] + evidence + scores["overlap"] * caution

    def second_blend(self) -> np.ndarray:
        scores = self.scores
        source, caution, transfer = (1.0, 4.0, 1.0) if self.regression else (0.5, 1.0, 4.0)
        blend = scores["consensus"] + source * scores["source-cv"]
        blend += transfer * scores.get("transfer", 0)
        if self.reference:
            theirs, overlap = self.predictions[self.reference], scores["overlap"]
            closeness = np.mean(list(map(self.agreement, theirs)), axis=0)
            scaled = scores.get("scaled-overlap", overlap)
            belief = overlap**3 / np.maximum(np.maximum(overlap, scaled), 1e-9)
            inside = (self.labels.min(axis=0) <= theirs) & (theirs <= self.labels.max(axis=0))
            blend += caution * belief * float(inside.mean()) * closeness
        if self.regression:
            return blend
        kappa = max(self.attainable_kappa(), 0)
        blend += kappa * (scores["neighbours"] + scores["smoothness"]) / 2
        classes = max(int(self.predictions.max()) + 1, 2)
        shares = np.array([_shares(predicted, classes) for predicted in self.predictions])
        fitting = [
            place
            for place, setting in enumerate(self.settings[:_VOTERS])
            if setting.get("fit_shares") and setting.get("scaling") == "domain"
            if not setting.get("refine")
        ]
        if not fitting:
            return blend
        gaps = np.abs(shares - np.median(shares[fitting], axis=0)).sum(axis=1) / 2
        return blend + 2.0 * (1 - kappa) * ((1 - gaps) / (classes - 1))

    def diverse(self, values: np.ndarray, allowed: np.ndarray, size: int) -> list[int]:
        shortfalls = (values.max() - values) / (values.max() - np.median(values) or 1.0)
        candidates, likeness = allowed.copy(), np.zeros(len(values))
        places: list[int] = []
        while candidates.any() and len(places) < size:
            places.append(int(np.where(candidates, shortfalls + likeness, np.inf).argmin()))
            candidates &= [setting != self.settings[places[-1]] for setting in self.settings]
            likeness = np.maximum(likeness, self.agreement(self.predictions[places[-1]]))
        return places

    def shares(self, vote: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        classes = int(max(self.labels.max(), vote.max())) + 1
        return _shares(vote, classes), _shares(self.labels, classes)

    def notes(self, places: list[int]) -> list[str]:
        facts, notes = self.trials[0].scores, []
        if facts.get("overlap", 0) >= 0.95:
            notes.append("The target's rows lie among the source's, so there is little to align.")
        if "share-gap" in facts:
            predicted, source = self.shares(vote := self.vote(places))
            gaps = float(np.abs(predicted - source).sum() / 2), facts["share-gap"]
            errors = np.sqrt(source * (1 - source) * (1 / len(vote) + 1 / len(self.labels)))
            if min(gaps) > 0.15 + errors.sum() / 2:
                notes.append(
                    f"The class shares seem to differ from the source's: by {gaps[0]:.0%} of the "
                    f"rows in the predictions, and by {gaps[1]:.0%} in an estimate that uses no "
                    "classifier."
                )
        return notes

    def warnings(self, places: list[int]) -> list[str]:
        vote, warnings = self.vote(places), []
        if collapse := self.collapse(vote):
            warnings.append(
                f"The predictions have collapsed: {collapse}. Unless the target is really that "
                "narrow, the model has failed."
            )
        if (agreement := self.agreement(vote)[places].mean()) < 0.75:
            warnings.append(
                f"The ensemble's members disagree widely: their mean agreement is {agreement:.2f}. "
                "Label some target rows before you rely on the predictions."
            )
        centred = np.mean([self.settings[p].get("scaling") in ("domain", "centre") for p in places])
        if self.regression and centred >= 0.5 and (ratio := self.relative_spread()) < 0.75:
            warnings.append(
                f"The target looks like a narrow batch: it varies only {ratio:.0%} as much as the "
                "source. The model centres it on the source's average, so if it holds mostly high "
                "or mostly low values, every prediction is off by the same amount. A few labelled "
                "rows will show that."
            )
        return warnings

    def collapse(self, vote: np.ndarray) -> str | None:
        if self.regression:
            spread, expected = _spread(vote), _spread(self.labels)
            if spread < 0.2 * expected:
                return f"they vary {spread / expected:.0%} as much as the source's outputs"
            return None
        predicted, source = self.shares(vote)
        share, usual = predicted.max(), source[predicted.argmax()]
        if share > 0.95 and 1 - share < (1 - usual) / 5:
            return f"{share:.0%} are of one class, which has {usual:.0%} of the source"
        used, expected = _effective_classes(predicted), _effective_classes(source)
        if used < 1 / 3 * expected:
            return f"they use in effect {used:.1f} classes, and the source {expected:.1f}"
        return None

    def relative_spread(self) -> float:
        unstretched = sorted(
            (t for t in self.trials if t.setting.get("scaling") in ("centre", "source", "none")),
            key=lambda trial: -trial.scores["source-cv"],
        )
        ratios = [
            _spread(trial.predictions) / (_spread(trial.source_scores) or 1.0)
            for trial in unstretched[:8]
            if trial.source_scores is not None
        ]
        return float(np.median(ratios)) if ratios else 1.0
