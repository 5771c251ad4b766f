"""Projections under which the domains look alike: DIP by the MMD, SIE by the Hellinger distance.

Baktashmotlagh, Harandi, Lovell and Salzmann, 2013 (DIP) and 2014 (SIE).
"""

from typing import Any, ClassVar

import numpy as np

from raydax.geometry import grassmann
from raydax.geometry.hellinger import Bandwidth, hellinger_and_gradient
from raydax.geometry.mmd import mmd_and_gradient
from raydax.geometry.moments import NEGLIGIBLE_VARIANCE, spread_rows
from raydax.methods.base import Adapter, Side, check_choice, check_range
from raydax.methods.groups import group_residuals, label_groups
from raydax.methods.memo import shared
from raydax.methods.pairwise import joint_mean, leading_axes, typical_squared_distance, working_rows
from raydax.methods.statistics import project

DIP_CLUSTERING = 0.002


class _InvariantProjection(Adapter):
    """Descends from the leading joint principal axes to a subspace where the domains agree.

    Parameters
    ----------
    dim : int
        The subspace's dimension.
    steps : int
        Conjugate gradient steps, from the leading principal axes of both domains.
    dim_rule : {"fixed", "disagreement"}
        With "disagreement", the subspace disagreement rule picks the dimension, up to `dim`.
    max_gap : float or None
        If the domains' means are over this many typical distances between source rows apart, that
        direction is projected away first. Such a gap is otherwise the first axis of the start, and
        no kernel reaches across it, so the descent has little slope by which to leave it. None
        never does that, as in the papers.

    Attributes
    ----------
    dim_ : int
        The dimension that was used.
    basis_ : ndarray of shape (D, dim_)
        Orthonormal axes of the subspace, fitted on a seeded 2,000 rows of a larger domain.
    """

    works_in_span: ClassVar[bool] = True
    max_rows: ClassVar[int] = 2000

    dim: int
    steps: int
    dim_rule: str
    max_gap: float | None

    def _measure(self) -> float | Bandwidth:
        """The MMD's relative kernel width, or the Hellinger distance's bandwidth."""
        raise NotImplementedError

    def _clustering(self, classes: int) -> float:
        """The weight of the mean squared distance to the class mean, in units of σ."""
        raise NotImplementedError

    def _fit(self, Xs: np.ndarray, y: Any, Xt: np.ndarray) -> None:
        check_range("dim", self.dim, 1, 1e6)
        check_range("steps", self.steps, 0, 1e6)
        check_choice("dim_rule", self.dim_rule, ("fixed", "disagreement"))
        measure, rows = self._measure(), working_rows(Xs, Xt, self.max_rows)
        kept = spread_rows(len(Xs), self.max_rows)
        if self.max_gap is not None:
            check_range("max_gap", self.max_gap, 0)
            rows = _without_far_gap(rows, len(kept), self.max_gap)
        self.dim_ = leading_axes(rows, int(self.dim)).shape[1]
        if self.dim_rule == "disagreement":
            self.dim_ = _disagreement_dimension(rows, len(kept), self.dim_)
        groups = label_groups(y[kept]) if self.uses_labels else None
        self.mean_ = joint_mean(Xs, Xt)
        self.basis_ = _descend(
            rows,
            len(kept),
            self.dim_,
            int(self.steps),
            measure,
            groups,
            0.0 if groups is None else self._clustering(int(groups.max()) + 1),
        )

    def _transform(self, X: np.ndarray, domain: Side) -> np.ndarray:
        return project(X, self.mean_, self.basis_)


class DIP(_InvariantProjection):
    """Projects on a subspace in which the domains look alike, by minimising their MMD².

    The domain-invariant projection of Baktashmotlagh, Harandi, Lovell and Salzmann, 2013.

    Parameters
    ----------
    kernel_width : float
        The kernel is exp(−‖x − y‖² / (`kernel_width` · σ)), with σ the median squared distance
        between source rows at the start.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import DIP
    >>> X, y = load_iris(return_X_y=True)
    >>> adapter = DIP(dim=2).fit(X, X_target=X + [0, 0, 0, 3])
    >>> abs(adapter.basis_[3]).round(2)  # the column that shifted is left out
    array([0., 0.])
    """

    def __init__(
        self,
        dim: int = 20,
        steps: int = 3,
        kernel_width: float = 1.0,
        dim_rule: str = "fixed",
        max_gap: float | None = 0.25,
    ) -> None:
        self.dim = dim
        self.steps = steps
        self.kernel_width = kernel_width
        self.dim_rule = dim_rule
        self.max_gap = max_gap

    def _measure(self) -> float:
        check_range("kernel_width", self.kernel_width, 1e-3, 1e3)
        return self.kernel_width


class DIPCC(DIP):
    """`DIP` that also draws each of the source's classes together. It needs `y`.

    It adds λ Σ‖Wᵀ(x − its class mean)‖² over the source, for the basis W.

    Parameters
    ----------
    clustering : float
        The weight of the classes' term: λ = `clustering` · 0.002 / (σ n).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import DIPCC
    >>> X, y = load_iris(return_X_y=True)
    >>> adapter = DIPCC(dim=2).fit(X, y, X_target=X + [0, 0, 0, 3])
    >>> adapter.transform(X, "source").shape
    (150, 2)
    """

    uses_labels: ClassVar[bool] = True

    def __init__(
        self,
        dim: int = 20,
        steps: int = 3,
        kernel_width: float = 1.0,
        clustering: float = 1.0,
        dim_rule: str = "fixed",
        max_gap: float | None = 0.25,
    ) -> None:
        super().__init__(dim, steps, kernel_width, dim_rule, max_gap)
        self.clustering = clustering

    def _clustering(self, classes: int) -> float:
        check_range("clustering", self.clustering, 0, 1e6)
        return self.clustering * DIP_CLUSTERING


class SIE(_InvariantProjection):
    """Projects on a subspace in which the domains look alike, by the Hellinger distance.

    The statistically invariant embedding of Baktashmotlagh, Harandi, Lovell and Salzmann, 2014.

    Parameters
    ----------
    smoothing, shape, leave_one_out
        Those of `squared_hellinger_distance`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import SIE
    >>> X, y = load_iris(return_X_y=True)
    >>> adapter = SIE(dim=2).fit(X, X_target=X + [0, 0, 0, 3])
    >>> abs(adapter.basis_[3]).round(2)  # the column that shifted is left out
    array([0., 0.])
    """

    def __init__(
        self,
        dim: int = 20,
        steps: int = 10,
        smoothing: float | None = None,
        shape: str = "diagonal",
        leave_one_out: bool = True,
        dim_rule: str = "fixed",
        max_gap: float | None = 0.25,
    ) -> None:
        self.dim = dim
        self.steps = steps
        self.smoothing = smoothing
        self.shape = shape
        self.leave_one_out = leave_one_out
        self.dim_rule = dim_rule
        self.max_gap = max_gap

    def _measure(self) -> Bandwidth:
        bandwidth = Bandwidth(self.smoothing, self.shape, self.leave_one_out)
        bandwidth.check()
        return bandwidth


class SIECC(SIE):
    """`SIE` that also draws each of the source's classes together. It needs `y`.

    It adds λ Σ‖Wᵀ(x − its class mean)‖² over the source, for the basis W.

    Parameters
    ----------
    clustering : float
        The weight of the classes' term: λ = `clustering` / (classes σ n), with σ as in `DIP`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import SIECC
    >>> X, y = load_iris(return_X_y=True)
    >>> adapter = SIECC(dim=2).fit(X, y, X_target=X + [0, 0, 0, 3])
    >>> adapter.transform(X, "source").shape
    (150, 2)
    """

    uses_labels: ClassVar[bool] = True

    def __init__(
        self,
        dim: int = 20,
        steps: int = 10,
        smoothing: float | None = None,
        shape: str = "diagonal",
        leave_one_out: bool = True,
        clustering: float = 1.0,
        dim_rule: str = "fixed",
        max_gap: float | None = 0.25,
    ) -> None:
        super().__init__(dim, steps, smoothing, shape, leave_one_out, dim_rule, max_gap)
        self.clustering = clustering

    def _clustering(self, classes: int) -> float:
        check_range("clustering", self.clustering, 0, 1e6)
        return self.clustering / classes


@shared
def _without_far_gap(rows: np.ndarray, sources: int, max_gap: float) -> np.ndarray:
    """Rows x − (x·u) u for the direction u between the means, if these are far apart."""
    X = rows.astype(np.float64)
    gap = X[:sources].mean(axis=0) - X[sources:].mean(axis=0)
    if gap @ gap <= max_gap**2 * typical_squared_distance(X[:sources]):
        return rows
    rest = X - np.outer(X @ gap, gap / (gap @ gap))
    # Rows that vary along the gap alone would be left with rounding noise.
    return rest.astype(rows.dtype) if rest.var() > NEGLIGIBLE_VARIANCE else rows


@shared
def _disagreement_dimension(rows: np.ndarray, sources: int, limit: int) -> int:
    source, target, joint = (leading_axes(X, limit) for X in (rows[:sources], rows[sources:], rows))
    return grassmann.disagreement_dimension(source, target, joint, limit)


def projection_objective(
    X: np.ndarray,
    sources: int,
    start: np.ndarray,
    measure: float | Bandwidth,
    groups: np.ndarray | None,
    clustering: float,
) -> grassmann.Objective:
    """The distance between the first `sources` rows of X W and the rest, plus the class term."""
    sigma = typical_squared_distance(X[:sources] @ start.astype(X.dtype))

    def objective(basis: np.ndarray) -> tuple[float, np.ndarray]:
        Z = X @ basis.astype(X.dtype)
        if isinstance(measure, Bandwidth):
            value, gradient = hellinger_and_gradient(Z, sources, measure)
        else:
            value, gradient = mmd_and_gradient(Z, sources, measure * sigma)
        if groups is not None:
            residuals, weight = group_residuals(Z[:sources], groups), clustering / (sigma * sources)
            value += weight * float(np.sum(residuals**2, dtype=np.float64))
            gradient[:sources] += 2 * weight * residuals
        return value, (gradient.T @ X).T.astype(np.float64)

    return objective


@shared
def _descend(
    X: np.ndarray,
    sources: int,
    dim: int,
    steps: int,
    measure: float | Bandwidth,
    groups: np.ndarray | None,
    clustering: float,
) -> np.ndarray:
    start = leading_axes(X, dim)
    objective = projection_objective(X, sources, start, measure, groups, clustering)
    return grassmann.minimise(objective, start.copy(), steps)
