"""The summary's lines on each of several sources."""

from typing import Any

import numpy as np

from raydax.assessment.contributions import Panel
from raydax.data.dataset import Domain
from raydax.geometry.moments import spread_rows
from raydax.methods.scaling import Scaler
from raydax.methods.sources import COMPARED_ROWS, closeness


def sources_of(source: Domain, target: Domain, held_out: np.ndarray | None) -> list[dict[str, Any]]:
    """`held_out` (sources,): the ensemble's members' mean figure on each, where it has one."""
    if source.sources is None or source.labels is None:
        return []
    rows = spread_rows(len(source.sources), COMPARED_ROWS)
    Xs = source.features[rows]
    Xt = target.features[spread_rows(len(target.features), COMPARED_ROWS)]
    scaler = Scaler("pooled").fit(Xs, X_target=Xt)
    near = closeness(scaler.transform(Xs), source.sources[rows], scaler.transform(Xt))
    panel, lines = Panel(source), []
    for number, name in enumerate(source.source_names):
        labels, gains = source.labels[source.sources == number], panel.gains(number)
        lacks = [] if panel.regression else np.setdiff1d(source.labels, labels).tolist()
        lines.append(
            {
                "name": name,
                "rows": len(labels),
                "lacks": list(map(str, lacks)),
                "effect": _effect(gains),
                "gain": gains.mean() if len(gains) else None,
                "closeness": near[number] if number < len(near) else None,
                "held_out": None if held_out is None else dict(enumerate(held_out)).get(number),
            }
        )
    return lines


def _effect(gains: np.ndarray) -> str:
    if len(gains) < 2 or abs(gains.mean()) <= 2 * gains.std() / np.sqrt(len(gains)):
        return "unclear"
    return "helped" if gains.mean() > 0 else "hurt"
