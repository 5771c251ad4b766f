"""The chosen model beside the simpler ones that a user might have taken."""

from dataclasses import dataclass, replace

from raydax.evaluation.assessment.estimate import BLOCKS
from raydax.evaluation.assessment.intervals import with_interval
from raydax.evaluation.assessment.signs import distance, source_answers
from raydax.evaluation.baselines import NOT_ADAPTING
from raydax.evaluation.decision import decide
from raydax.evaluation.outcome import Outcome, Selection
from raydax.evaluation.records import Prediction
from raydax.report.intervals import Gain, paired_gain
from raydax.store.folder import Search

_NAMES = {
    "linear": "a plain linear model",
    "z-linear": "a linear model, each file standardised",
    "forest": "a plain random forest",
}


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


def _alone(outcome: Outcome, number: int) -> Outcome:
    """As if that one trial had been chosen."""
    trials = [outcome.trials[number]]
    selection = Selection((number,), decide(trials, trials, outcome.pair), None)
    return replace(outcome, selections={outcome.headline: selection})


def alternatives(search: Search, outcome: Outcome) -> list[Alternative]:
    """The chosen model, then the others; nothing if there are no others."""
    pair, ours = outcome.pair, outcome.prediction()

    def row(name: str, model: Outcome, theirs: Prediction) -> Alternative:
        on_source = figure = lead = None
        differs = None if theirs is ours else distance(ours.values[0], theirs.values[0])
        if all(trial.source_scores is not None for trial in model.members):
            on_source = pair.metric(source_answers(model))
        if outcome.grades:
            ends = with_interval(pair.metric, pair.answers(theirs)[0], BLOCKS)
            figure = dict(zip(("value", "low", "high"), ends, strict=True))
            lead = None if theirs is ours else paired_gain(pair, ours, theirs)
        return Alternative(name, on_source, differs, figure, lead)

    baselines = outcome.baselines
    others = [
        row(_NAMES.get(name, name), _alone(outcome, n), outcome.trials[n].prediction())
        for name, n in baselines.items()
    ]
    for plain in search.outcomes:
        if plain.method == "none" and plain.members and plain is not outcome:
            # Beside the study's own baseline, it is shown only if it clearly beats the model.
            none = row(f"{NOT_ADAPTING}, by the method none", plain, plain.prediction())
            beaten = none.lead is not None and none.lead.clear and none.lead.mean < 0
            if beaten or NOT_ADAPTING not in baselines:
                others.insert(0, none)
    return [row("the chosen model", outcome, ours), *others] if others else []
