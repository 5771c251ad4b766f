"""The correction that `transform` makes, and what summary.json says of it and of standards."""

from typing import Any

import numpy as np

from raydax.correcting.by_predictions import learnt_transfer
from raydax.correcting.by_standards import FILTERED
from raydax.correcting.transfer import NONE, Transfer
from raydax.data.own import OwnData
from raydax.data.standards import measured_columns
from raydax.geometry.moments import spread_rows
from raydax.geometry.transfers import is_spectrum
from raydax.methods.base import SIDES

MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 1000, 300, 200_000
_NAMES = {
    "offset": "an offset for each column",
    "slope": "a slope and an offset for each column",
    "piecewise": "piecewise direct standardisation",
    "direct": "direct standardisation",
}


def transfer_of(
    own: OwnData, labels: np.ndarray, rows: np.ndarray, predictions: np.ndarray, adapted: bool
) -> Transfer:
    """Without standards, from the `predictions` of the target's familiar `rows`."""
    source, target = (side.features for side in own.dataset.pair(*SIDES))
    most = int(np.clip(MOST_CELLS // source.shape[1], FEWEST_ROWS, MOST_ROWS))
    ours, theirs = spread_rows(len(source), most), spread_rows(len(rows), most)
    places = measured_columns(own.encoder, source[ours])
    # A cell that was filled in says nothing of the target's level.
    sample = target[rows[theirs]]
    for name in places.keys() & own.gaps.keys():
        empty, values = np.isin(rows[theirs], own.gaps[name]), sample[:, places[name]]
        if (~empty).sum() < 2:
            del places[name]
        elif empty.any():
            values[empty] = np.random.default_rng(0).choice(values[~empty], empty.sum())
    columns = np.array(list(places.values()), dtype=int)
    return learnt_transfer(
        source[ours], labels[ours], sample, predictions[theirs], columns, adapted
    )


def _in_words(transfer: Transfer) -> str:
    plain = _NAMES[transfer.name.partition(",")[0]]
    if transfer.name.endswith(FILTERED):
        return f"{plain} and a filter of their noise"
    return (
        f"{plain}, and a move of each row that depends on its label"
        if "label" in transfer.name
        else plain
    )


def correction_of(own: OwnData, transfer: Transfer) -> dict[str, Any]:
    """Ids are left out, like all that is of single rows."""
    source = own.dataset.domains["source"].features
    source = source[spread_rows(len(source), FEWEST_ROWS)]
    count = len(own.standards.names) if own.standards else 0
    if own.encoder.reduction:
        sentence = "Wide and sparse data cannot be corrected."
    elif transfer.name != NONE:
        basis = f"{count:,} standards" if count else "the model's predictions"
        sentence = f"From {basis}, `raydax transform RUN FILE` corrects by {_in_words(transfer)}."
    elif own.encoder.bridge:
        sentence = "`raydax transform RUN FILE` only gives the target the source's columns."
    else:
        sentence = "`raydax transform RUN FILE` leaves the target as it is: no correction helps."
    return {
        "name": transfer.name,
        "sentence": sentence,
        "spectra": is_spectrum(source[:, list(measured_columns(own.encoder, source).values())]),
        "standards": count,
        "tried": transfer.tried or {},
        "suggested_standards": [
            {k: v for k, v in row.items() if k != "id"} for row in own.suggested
        ],
    }
