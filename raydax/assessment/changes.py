"""What changed between the source and the target, column by column, as summary.json has it."""

from typing import Any

import numpy as np

from raydax.choosing.agreement import output_spread
from raydax.features.encoding import TableEncoder
from raydax.geometry.moments import spread_rows
from raydax.methods.base import Side
from raydax.model.columns import MEDIAN, RawColumn, Sample, difference, shifts
from raydax.model.ensemble import Ensemble
from raydax.trials.shift import overlap

LEAST_SHIFT = 0.1
DESCRIBED_COLUMNS, BINS, CATEGORIES = 12, 12, 8
SHUFFLED_ROWS, COMPARED_ROWS = 60, 1000
MATTERS = 0.03


def changes(
    samples: tuple[Sample, Sample], features: dict[Side, np.ndarray], ensemble: Ensemble
) -> dict[str, Any]:
    """`samples` are the source's and the target's."""
    profile, target = samples[0].profile(), samples[1]
    found = [shift for shift in shifts(profile, target, LEAST_SHIFT) if not shift.column.derived]
    columns = [shift.column for shift in found[:DESCRIBED_COLUMNS]]
    # A column that is empty in the target shows its weight only on the source's rows.
    weights = np.max([_importances(ensemble, X, side, columns) for side, X in features.items()], 0)
    described = [
        {
            "name": shift.column.name,
            "size": shift.size,
            "sentence": f"In {shift.column.name!r} {difference(shift, profile, target)}.",
            "matters": bool(weight >= MATTERS),
            "importance": weight,
            **(_categories if shift.column.categories else _numbers)(shift.column, samples),
        }
        for shift, weight in zip(found, weights, strict=False)
    ]
    return {
        "columns": {"compared": sum(not c.derived for c in target.columns), "shifted": len(found)},
        "shifted_columns": [shift.column.name for shift in found],
        "changes": described,
    }


def embedded_changes(
    encoder: TableEncoder, source: np.ndarray, target: np.ndarray
) -> dict[str, Any]:
    """The columns of text and pictures, if any. Each is compared as a whole."""
    described, sides = [], [X[spread_rows(len(X), COMPARED_ROWS)] for X in (source, target)]
    for raw, block in encoder.embedded:
        mixed = overlap(*(X[:, block.start : block.start + raw.widths[0]] for X in sides))
        how = "much like" if mixed > 0.8 else "partly like" if mixed > 0.3 else "easily told from"
        noun = "texts" if raw.kind == "text" else raw.kind
        sentence = f"In {raw.name!r} the target's {noun} are {how} the source's."
        facts = {"name": raw.name, "kind": raw.kind, "models": raw.models, "overlap": mixed}
        described.append(facts | {"sentence": sentence})
    return {"embedded": described} if described else {}


def round_edges(values: np.ndarray) -> np.ndarray:
    """About `BINS` equal bins over nearly all values. Round numbers give no row away."""
    low, high = np.quantile(values, [0.01, 0.99])
    rough = (high - low) / BINS or abs(high) or 1.0
    power = 10 ** np.floor(np.log10(rough))
    step = power * next(size for size in (1, 2, 5, 10, 20) if size * power >= rough)
    first = np.floor(low / step)
    return step * (first + np.arange(np.floor(high / step) - first + 2))


def binned(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Counts. The outer bins also hold what lies beyond them."""
    return np.bincount(np.digitize(values, edges[1:-1]), minlength=len(edges) - 1)


def _by_side(source: Any, target: Any) -> dict[str, Any]:
    return {"source": source, "target": target}


def _numbers(column: RawColumn, samples: tuple[Sample, Sample]) -> dict[str, Any]:
    cells = [sample.values[:, column.place] for sample in samples]
    values = [side[~np.isnan(side)] for side in cells]
    edges = round_edges(np.concatenate(values))
    return {
        "kind": "number",
        "missing": _by_side(*(np.isnan(side).mean() for side in cells)),
        "median": _by_side(*(sample.quantiles[MEDIAN, column.place] for sample in samples)),
        "edges": edges,
        "shares": _by_side(*(binned(side, edges) / max(len(side), 1) for side in values)),
    }


def _categories(column: RawColumn, samples: tuple[Sample, Sample]) -> dict[str, Any]:
    shares = np.array([sample.shares[column.place] for sample in samples])
    names = [*(name or "(empty)" for name in column.categories), "(not in the source)"]
    largest = shares.max(axis=0)
    shown = [k for k in np.argsort(-largest, kind="stable")[:CATEGORIES] if largest[k] > 0.01]
    table, rest = shares[:, shown], 1 - shares[:, shown].sum(axis=1)
    categories = [names[k] for k in shown]
    if rest.max() > 1e-9:
        table, categories = np.column_stack([table, rest.clip(0)]), [*categories, "(other)"]
    empty = [k for k, name in enumerate(column.categories) if not name]
    return {
        "kind": "text",
        "missing": _by_side(*shares[:, empty].sum(axis=1)),
        "categories": categories,
        "shares": _by_side(*table),
    }


def _importances(
    ensemble: Ensemble, features: np.ndarray, side: Side, columns: list[RawColumn]
) -> np.ndarray:
    """How far shuffling each column moves the probabilities, or the outputs over their spread."""
    if not columns:
        return np.empty(0)
    rows = features[spread_rows(len(features), SHUFFLED_ROWS)]
    shuffled = np.random.default_rng(0).permutation(rows)
    copies = np.tile(rows, (len(columns) + 1, 1, 1))
    for copy, column in zip(copies[1:], columns, strict=True):
        copy[:, column.features] = shuffled[:, column.features]
    predicted = ensemble.predict(np.concatenate(copies), side)
    if predicted.probabilities is not None:
        probabilities = predicted.probabilities.reshape(*copies.shape[:2], -1)
        return np.abs(probabilities[1:] - probabilities[0]).sum(axis=2).mean(axis=1) / 2
    outputs = predicted.values.reshape(*copies.shape[:2], -1)
    moves = np.linalg.norm(outputs[1:] - outputs[0], axis=2).mean(axis=1)
    return np.minimum(moves / (2 * output_spread(outputs[0]) or np.inf), 1)
