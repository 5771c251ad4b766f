"""Affine maps from one instrument's readings to another's, fitted on k rows that both measured.

`ours` (k, D) are the readings to be reached, and `theirs` (k, D) those to be corrected.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from raydax.geometry.moments import principal_axes

MOST_AXES, NOISE_AXES, LOCAL_AXES = 60, 30, 6
# In a spectrum, the noise is pieced together from this many overlapping stretches.
STRETCHES = 12
# Beside the noise that the k rows show: the weight of its pieces, and of each column's own.
LOCAL, ROUGH, OWN = 0.2, 10.0, 0.5
# Of `piecewise`: the share of the channels that pool, and the weight of leaving them as they are.
POOLED, PENALTY = 1 / 40, 0.3
FEWEST_CHANNELS, SMOOTH = 24, 0.9
MOST_FOLDS = 8


class Affine(NamedTuple):
    """y = end + Σ_j bands[j]·(z moved by j − h columns) + z·left·right, for z = x − start.

    start, end (D,). bands (2h + 1, D), or empty. left (D, r) and right (r, D), or None.
    """

    start: np.ndarray
    end: np.ndarray
    bands: np.ndarray
    left: np.ndarray | None = None
    right: np.ndarray | None = None

    def apply(self, X: np.ndarray) -> np.ndarray:
        Z, reach = np.ascontiguousarray(X - self.start), len(self.bands) // 2
        Y = np.tile(self.end, (len(X), 1))
        for step, band in enumerate(self.bands, -reach):
            Y += band * _moved(Z, step)
        if self.left is not None and self.right is not None:
            # Row by row, since the last bits of a matrix product depend on the number of rows.
            Y += (Z[:, None] @ self.left @ self.right)[:, 0]
        return Y


def _moved(X: np.ndarray, step: int) -> np.ndarray:
    return X.take(np.arange(X.shape[1]) + step, axis=1, mode="clip") if step else X


def ratio(above: np.ndarray, below: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    return np.divide(above, below, out=np.full(np.shape(above), otherwise), where=below > 0)


def is_spectrum(X: np.ndarray) -> bool:
    """Whether the columns are many, and most go closely with the next, and less with others."""
    if X.shape[1] < FEWEST_CHANNELS:
        return False
    Z = X - X.mean(axis=0)
    Z = ratio(Z, np.linalg.norm(Z, axis=0))
    near, far = (1 - np.median((Z * np.roll(Z, n, 1)).sum(axis=0)) for n in (1, X.shape[1] // 3))
    return bool(near < min(1 - SMOOTH, far / 2))


def offset(ours: np.ndarray, theirs: np.ndarray) -> Affine:
    return Affine(theirs.mean(axis=0), ours.mean(axis=0), np.ones((1, ours.shape[1])))


def slopes(ours: np.ndarray, theirs: np.ndarray, caution: float) -> Affine:
    """A line for each column. Its slope b is drawn to 1 by t² / (t² + caution), where t is
    |b − 1| over its standard error, so that a column in other units is still put right.
    """
    shift = offset(ours, theirs)
    A, B = ours - shift.end, theirs - shift.start
    squares = (B**2).sum(axis=0)
    excess = ratio(((A - B) * B).sum(axis=0), squares)
    unexplained = ((A - B - excess * B) ** 2).sum(axis=0) / max(len(A) - 2, 1)
    explained = excess**2 * squares
    return shift._replace(
        bands=1 + (excess * ratio(explained, explained + caution * unexplained))[None]
    )


def piecewise(ours: np.ndarray, theirs: np.ndarray) -> Affine:
    """Piecewise direct standardisation: each channel from itself and a channel on either side.

    They enter as a level, a slope and a curvature, which undo a gain, a shift of the wavelengths
    and another resolution. Those change slowly, so nearby channels pool their normal equations.
    """
    shift, width = offset(ours, theirs), ours.shape[1]
    B, reach = theirs - shift.start, max(width // 200, 1)
    misses, basis = ours - shift.end - B, np.array([[0, 1, 0], [-1, 0, 1], [1, -2, 1]])
    terms = np.tensordot(basis, [_moved(B, step) for step in (-reach, 0, reach)], 1)
    gram, products, noise = (
        ndimage.gaussian_filter1d(sums, POOLED * width, axis=0)
        for sums in (
            np.einsum("ikd,jkd->dij", terms, terms),
            np.einsum("ikd,kd->di", terms, misses),
            (misses**2).sum(axis=0),
        )
    )
    inverse = np.linalg.pinv(gram + PENALTY * noise[:, None, None] * np.eye(3), hermitian=True)
    bands = np.zeros((2 * reach + 1, width))
    bands[::reach] = np.einsum("dij,dj,ik->kd", inverse, products, basis)
    bands[reach] += 1
    return shift._replace(bands=bands)


def direct(ours: np.ndarray, theirs: np.ndarray, penalty: float) -> Affine:
    """Direct standardisation: a ridge from all of their columns, however many, to each of ours."""
    start, end = theirs.mean(axis=0), ours.mean(axis=0)
    factors = ratio(np.ones(len(start)), theirs.std(axis=0))
    U, sizes, axes = np.linalg.svd((theirs - start) * factors, full_matrices=False)
    gains = ratio(sizes, sizes**2 + penalty * len(start))
    return Affine(start, end, np.empty((0, 0)), (axes * factors).T * gains, U.T @ (ours - end))


class Variation(NamedTuple):
    """Of rows about their mean (D,): with axes (r, D), a covariance axesᵀ·axes + diag(rest)."""

    mean: np.ndarray
    axes: np.ndarray
    rest: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> "Variation":
        """The last axes of few rows are chance, and stand for what further rows would add."""
        units = X.std(axis=0)
        _, variances, vectors = principal_axes(ratio(X, units))
        axes, kept = (vectors * np.sqrt(variances)).T * units, min(MOST_AXES, 3 * len(X) // 4)
        return cls(X.mean(axis=0), axes[:kept], (axes[kept:] ** 2).sum(axis=0))


def wiener(signal: Variation, misses: np.ndarray, spectrum: bool) -> Affine:
    """The best linear guess of a row of the `signal`, from one with noise like the `misses` (k, D).

    That is mean + S (S + N)⁻¹ (x − mean), for the covariances S of the signal and N of the noise.
    So few misses span too little of N. It also gets each column's own variance; or in a spectrum
    the misses of each stretch apart from the others, and the variance from channel to channel.
    """
    misses = (misses - misses.mean(axis=0)) / np.sqrt(max(len(misses) - 1, 1))
    width, spread = misses.shape[1], (signal.axes**2).sum(axis=0) + signal.rest
    scaled = ratio(misses, np.sqrt(spread))
    noise = (np.linalg.svd(scaled, full_matrices=False)[0].T @ misses)[:NOISE_AXES]
    if spectrum:
        places = np.linspace(0, STRETCHES - 1, width) - np.arange(STRETCHES)[:, None]
        windows = np.exp(-(places**2))
        windows *= np.sqrt(LOCAL / (windows**2).sum(axis=0))
        noise = np.vstack([noise, *(row * windows for row in noise[:LOCAL_AXES])])
        rough = scaled - ndimage.gaussian_filter1d(scaled, 3, axis=1, mode="nearest")
        own = ROUGH * spread * ndimage.uniform_filter1d((rough**2).sum(axis=0), 9).clip(0)
    else:
        noise, own = noise * np.sqrt(1 - OWN), OWN * (misses**2).sum(axis=0)
    # By Woodbury's identity, with the diagonal parts of S and N inverted first.
    rest = signal.rest + 1e-9 * spread
    inverse = ratio(np.ones(width), rest + own)
    both = np.vstack([signal.axes, noise])
    left = np.linalg.solve(np.eye(len(both)) + both * inverse @ both.T, both * inverse).T
    kept = np.where(spread > 0, rest * inverse, 1)
    right = np.vstack([signal.axes, 0 * noise]) - both * kept
    if width < len(both):
        left, right = left @ right, np.eye(width)
    return Affine(signal.mean, signal.mean, kept[None], left, right)


def kennard_stone(X: np.ndarray, count: int) -> np.ndarray:
    """The two rows that lie farthest apart, and then each time the one farthest from those."""
    X = X - X.mean(axis=0)
    lengths = np.einsum("ij,ij->i", X, X)
    squares = lengths[:, None] + lengths - 2 * X @ X.T
    chosen = [int(squares.max(axis=1).argmax())]
    while len(chosen) < min(count, len(X)):
        nearest = squares[chosen].min(axis=0)
        nearest[chosen] = -np.inf
        chosen.append(int(nearest.argmax()))
    return np.array(chosen)


def folds_of(count: int) -> list[np.ndarray]:
    """Masks (count,) that leave each standard out once: alone, unless there are many."""
    return [np.arange(count) % MOST_FOLDS == fold for fold in range(min(count, MOST_FOLDS))]
