"""Whether new rows still resemble the target that a model was adapted to."""

import numpy as np

from raydax.features.encoding import TableEncoder
from raydax.io.table import counted
from raydax.model.columns import MEDIAN, Gaps, Profile, Sample, Shift, difference, sampled, shifts
from raydax.model.unfamiliar import territory, unfamiliar

LEAST_DRIFT = 0.15
NAMED_COLUMNS = 5


def remembered(
    source: np.ndarray, labels: np.ndarray, target: np.ndarray, sample: Sample
) -> Profile:
    """What a model keeps of its domains. `sample` is the target's."""
    known = territory(source, labels, target)
    share = unfamiliar(target[sampled(target)], known).mean()
    return known | sample.profile() | {"unfamiliar": np.array([share])}


def drift(features: np.ndarray, gaps: Gaps, encoder: TableEncoder, known: Profile) -> str | None:
    """A warning, if there is cause for one."""
    if not len(features):
        return None
    sample = Sample.of(features, encoder, gaps)
    marks = unfamiliar(features[sampled(features)], known)
    usual = max(known["unfamiliar"][0], 0.01)
    strange = marks.mean() > usual + LEAST_DRIFT + 3 * np.sqrt(usual * (1 - usual) / len(marks))
    found = shifts(known, sample, LEAST_DRIFT)
    if strange and not found:
        found = _out_of_range(known, sample)
    changes = [
        f"in {s.column.name!r} {difference(s, known, sample)}" for s in found[:NAMED_COLUMNS]
    ]
    if more := found[NAMED_COLUMNS:]:
        changes.append(f"{counted(len(more), 'more column')} changed too")
    if strange and not found:
        changes.append(f"{marks.mean():.0%} of them are marked unfamiliar")
    if not changes:
        return None
    check = "Check units and coding. " if sample.columns else ""
    return (
        f"These rows are unlike the target that the model was adapted to: {'; '.join(changes)}. "
        f"{check}If the change is real, search again with these rows as the target."
    )


def _out_of_range(known: Profile, sample: Sample) -> list[Shift]:
    """Too few rows prove no change of a distribution, but they can lie far outside all of it."""
    low, high, medians = known["quantiles"][0], known["quantiles"][-1], sample.quantiles[MEDIAN]
    beyond = np.maximum(low - medians, medians - high) * known["factors"][1][_places(sample)]
    far = [place for place in np.argsort(-beyond) if beyond[place] > 1]
    return [Shift(sample.numbers[place], 1.0) for place in far]


def _places(sample: Sample) -> list[int]:
    return [column.features.start for column in sample.numbers]
