"""Choosing a transfer by leaving one standard out.

Each is fitted on the other standards, and corrects the target's measurement of that one. Plain
models of the untouched source should then say the same of it as of the source's measurement.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from raydax.correcting.transfer import NONE, PlainRidge, Transfer
from raydax.data.standards import Standards
from raydax.geometry import transfers
from raydax.geometry.moments import spread_rows
from raydax.geometry.transfers import Affine, Variation, ratio
from raydax.methods.learners.base import as_outputs
from raydax.methods.preparation import Preparation

SOURCE_ROWS = 500
FILTERED = ", filtered"
Fit = Callable[[np.ndarray, np.ndarray], Affine]
# Each with how much lower its cost must be than an offset's, since few standards are often lucky.
TRANSFERS: dict[str, tuple[Fit, float]] = {
    "offset": (transfers.offset, 0.0),
    "slope": (functools.partial(transfers.slopes, caution=10), 0.05),
    "piecewise": (transfers.piecewise, 0.05),
    "direct": (functools.partial(transfers.direct, penalty=1e-7), 0.3),
    "direct, damped": (functools.partial(transfers.direct, penalty=1e-2), 0.3),
}
# The same for the filter. It mixes a table's columns, and nearly always helps a spectrum.
FILTER_HANDICAPS = {False: 0.05, True: -0.3}
# The weight in a cost of the columns' own misses, which matter where no model reads them.
FIDELITY = 0.3
# A target is corrected only if that leaves under this share of the models' error; or, with no
# filter, of their misses or the columns'.
NEEDED = 0.7
PREPARATIONS: tuple[dict, ...] = ({}, {"snv": True}, {"derivative": 1})


@dataclass(frozen=True, eq=False)
class Checked:
    """The chosen transfer, and the standards by which a trial is judged.

    left_out (k, D): the target's side, each row corrected by a fit that never saw it.
    """

    standards: Standards
    transfer: Transfer
    left_out: np.ndarray


def _fits(
    ours: np.ndarray, theirs: np.ndarray, signal: Variation, spectrum: bool, only: str | None = None
) -> Iterator[tuple[str, tuple[Affine, ...]]]:
    for name, (fit, _) in TRANSFERS.items():
        if only not in (None, name) or (name == "piecewise" and not spectrum):
            continue
        yield name, (step := fit(ours, theirs),)
        if len(step.bands):  # a regression has allowed for the noise already
            yield (
                name + FILTERED,
                (step, transfers.wiener(signal, ours - step.apply(theirs), spectrum)),
            )


def _left_out(
    ours: np.ndarray, theirs: np.ndarray, X: np.ndarray, signal: Variation, spectrum: bool
) -> dict[str, np.ndarray]:
    corrected = {NONE: theirs}
    for out in transfers.folds_of(len(ours)):
        # A standard is often a row of the source, which the filter must not have seen either.
        seen = np.isin(X[:, 0].astype(np.float32), ours[out, 0].astype(np.float32))
        unseen = Variation.of(X[~seen]) if 0 < seen.sum() < len(X) / 4 else signal
        for name, steps in _fits(ours[~out], theirs[~out], unseen, spectrum):
            rows = functools.reduce(lambda rows, step: step.apply(rows), steps, theirs[out])
            corrected.setdefault(name, np.empty(ours.shape))[out] = rows
    return corrected


def _gaps(
    X: np.ndarray, Y: np.ndarray, ours: np.ndarray, corrected: list[np.ndarray], spectrum: bool
) -> np.ndarray:
    """(transfers, ridges): the root mean square of the ridge's misses, over its own error."""
    gaps = []
    for options in PREPARATIONS if spectrum else PREPARATIONS[:1]:
        prepared = Preparation(**options).fit(X, X_target=X).transform
        ridge = PlainRidge(prepared(X), Y)
        misses = [
            ridge.predict(prepared(rows)) - ridge.predict(prepared(ours)) for rows in corrected
        ]
        gaps.append(np.sqrt(np.square(misses).sum(axis=2).mean(axis=1)) / ridge.error)
    return np.transpose(gaps)


def checked_transfer(standards: Standards, source: np.ndarray, labels: np.ndarray) -> Checked:
    """`source` (n, D) has the class numbers or outputs `labels`."""
    columns, rows = standards.columns, spread_rows(len(source), SOURCE_ROWS)
    if not len(columns):
        return Checked(standards, Transfer(), standards.target)
    X, ours, theirs = (Z[:, columns] for Z in (source[rows], standards.source, standards.target))
    spectrum, signal = transfers.is_spectrum(X), Variation.of(X)
    corrected = _left_out(ours, theirs, X, signal, spectrum)
    names, made = list(corrected), list(corrected.values())
    gaps = _gaps(X, as_outputs(labels[rows]), ours, made, spectrum)
    misses = np.sqrt((ratio(np.array(made) - ours, X.std(axis=0)) ** 2).mean(axis=1))
    errors = np.exp(np.log(np.hypot(1, gaps)).mean(axis=1))
    plain = [name != NONE and not name.endswith(FILTERED) for name in names]
    sizes = gaps.mean(axis=1), misses.mean(axis=1)
    name, tried = NONE, dict(zip(names, errors.tolist(), strict=True))
    transfer = Transfer(tried=tried)
    if errors.min() < NEEDED * errors[0] or any(s[plain].min() < NEEDED * s[0] for s in sizes):
        costs = np.log(errors) + FIDELITY * np.log(sizes[1] + 1e-6)
        costs[1:] += [
            TRANSFERS[name.removesuffix(FILTERED)][1]
            + FILTER_HANDICAPS[spectrum] * name.endswith(FILTERED)
            for name in names[1:]
        ]
        name = names[1 + costs[1:].argmin()]
        steps = dict(_fits(ours, theirs, signal, spectrum, name.removesuffix(FILTERED)))[name]
        transfer = Transfer(name, columns, steps, tried)
    left_out = standards.target.copy()
    left_out[:, columns] = corrected[name]
    return Checked(standards, transfer, left_out)
