"""What a user with their own data gets: one study's predictions, and the verdict on them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from raydax.assessment.intervals import with_interval
from raydax.assessment.signs import distance, source_answers
from raydax.choosing.agreement import confidence, output_spread
from raydax.choosing.baselines import NOT_ADAPTING
from raydax.choosing.decision import decide
from raydax.choosing.outcome import Outcome, Selection
from raydax.report.examples import stored_examples
from raydax.report.excerpts import current_summary, is_current
from raydax.report.pictures import stored_correction
from raydax.report.significance import Gain, paired_gain
from raydax.store.folder import Folder, Search
from raydax.trials.records import Trial

PREDICTIONS = "predictions.csv"
_NAMES = {
    "linear": "a plain linear model",
    "z-linear": "a linear model, each file standardised",
    "forest": "a plain random forest",
}


def decisions_by_reason(summary: dict[str, Any]) -> dict[tuple[str, str], list[dict[str, str]]]:
    """The decisions on columns by (kind, reason), since a wide table may have hundreds alike."""
    groups: dict[tuple[str, str], list[dict[str, str]]] = {}
    for decision in summary.get("column_decisions", ()):
        groups.setdefault((decision["kind"], decision["reason"]), []).append(decision)
    return groups


@dataclass(frozen=True)
class Alternative:
    """on_source: the metric out of fold, where the trials kept what it needs.

    differs: from the chosen model, as a share of the rows or as a mean distance.
    figure: the metric on the target, with its interval. lead: the chosen model's gain over it.
    """

    name: str
    on_source: float | None
    differs: float | None
    figure: dict[str, float] | None
    lead: Gain | None


class Delivery:
    """The delivered study of a search, with the files that were written from it.

    whole: `predictions` are the final model's, for every row, and not the trials' for their sample.
    outputs: the names of the quantities that are predicted; none for classes.
    """

    def __init__(self, folder: Folder, search: Search, outcome: Outcome) -> None:
        self._folder, self._search, self.outcome, self.pair = folder, search, outcome, outcome.pair
        self.summary = current_summary(folder, search.manifest)
        self.correction = stored_correction(folder) if self.summary else None
        self.whole = is_current(folder, search.manifest, PREDICTIONS)
        self.label: list[str] = search.manifest.job.get("label", [])
        count = self.pair.source_labels.shape[1] if self.pair.regression else 0
        unnamed = [f"output {number}" for number in range(count)] if count != 1 else ["the label"]
        self.outputs = self.label if len(self.label) == count else unnamed

    @property
    def classes(self) -> np.ndarray:
        """The labels by class number, as predictions.csv spells them."""
        assert self.pair.classes is not None
        return np.array([str(label) for label in self.pair.classes.tolist()], dtype=object)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """predictions.csv, with every cell as text; or as many of its columns as trials give."""
        if self.whole:
            return pd.read_csv(self._folder.path / PREDICTIONS, dtype=str, keep_default_na=False)
        predicted = self.outcome.prediction()
        assert predicted.agreement is not None
        values, spread = predicted.values[0], None
        if self.pair.regression:
            spread = output_spread(self.pair.source_labels) or 1.0
            table = pd.DataFrame(values).add_prefix("prediction_")
        else:
            table = pd.DataFrame({"prediction": self.classes[values]})
        if predicted.probabilities is not None:
            table["probability"] = predicted.probabilities[0, np.arange(len(values)), values]
        return table.assign(confidence=confidence(predicted.agreement[0], spread))

    @property
    def ids(self) -> pd.Series | None:
        named = self.whole and self._search.manifest.job.get("id")
        first = self.predictions.iloc[:, 0]
        return first if named and first.name in (named, f"id_{named}") else None

    def quantities(self, kind: str) -> pd.DataFrame:
        """The columns of `prediction`, `low` or `high`, as (rows, outputs); or none of them."""
        columns = self.predictions.iloc[:, int(self.ids is not None) :]
        return columns.filter(regex=f"^{kind}").replace("", np.nan).astype(float)

    @property
    def sureness(self) -> pd.Series:
        """The column `probability`, or without that `confidence`."""
        column = self.predictions.get("probability", self.predictions.confidence)
        return column.replace("", np.nan).astype(float)

    @property
    def examples(self) -> dict[str, list[dict[str, Any]]]:
        return stored_examples(self._folder) if self.whole else {}

    @property
    def to_label(self) -> np.ndarray:
        """The places in the target of the rows most worth labelling."""
        return self._search.questions if self.whole else np.arange(0)

    @cached_property
    def alternatives(self) -> list[Alternative]:
        """The chosen model, then the simpler ones; nothing if there are no others."""
        baselines = {name: self.outcome.trials[n] for name, n in self.outcome.baselines.items()}
        others = {_NAMES.get(name, name): self._alone(trial) for name, trial in baselines.items()}
        for plain in self._search.outcomes:
            if plain.method == "none" and plain.members and plain is not self.outcome:
                others = {NOT_ADAPTING: plain} | others
        models = {"the chosen model": self.outcome, **others} if others else {}
        return [self._alternative(name, model) for name, model in models.items()]

    def _alone(self, trial: Trial) -> Outcome:
        """As if that one trial had been chosen."""
        decision = decide([trial], [trial], self.pair)
        selections = {self.outcome.headline: Selection((trial.number,), decision, None)}
        return replace(self.outcome, trials={trial.number: trial}, selections=selections)

    def _alternative(self, name: str, model: Outcome) -> Alternative:
        pair, chosen = self.pair, model is self.outcome
        ours, theirs = self.outcome.prediction(), model.prediction()
        on_source = figure = lead = None
        differs = None if chosen else distance(ours.values[0], theirs.values[0])
        if all(trial.source_scores is not None for trial in model.members):
            on_source = pair.metric(source_answers(model))
        if self.outcome.grades:
            figure = with_interval(pair.metric, pair.answers(theirs)[0])._asdict()
            lead = None if chosen else paired_gain(pair, ours, theirs)
        return Alternative(name, on_source, differs, figure, lead)
