"""Methods on the two domains' own PCA subspaces: SA, GFS and GFK."""

from typing import Any

import numpy as np

from raydax.geometry.grassmann import flow_between, flow_factor
from raydax.geometry.moments import Axes
from raydax.methods.base import Adapter, Side, check_range
from raydax.methods.memo import shared
from raydax.methods.statistics import principal_axes, project


def common_dim(source: Axes, target: Axes, dim: int) -> int:
    return min(dim, len(source.variances), len(target.variances))


@shared
def flow_basis(source: Axes, target: Axes, dim: int, points: int | None = None) -> np.ndarray:
    """The factor (D, 2d) of the geodesic flow kernel between the leading `dim` axes of each."""
    dim = common_dim(source, target, dim)
    return flow_factor(flow_between(source.vectors[:, :dim], target.vectors[:, :dim]), points)


@shared
def _aligned_bases(source: Axes, target: Axes, dim: int) -> tuple[np.ndarray, np.ndarray]:
    Ps, Pt = source.vectors[:, :dim], target.vectors[:, :dim].copy()
    return Ps @ (Ps.T @ Pt), Pt


class _SubspaceAdapter(Adapter):
    """Each domain is centred by its own mean and multiplied by a basis.

    Parameters
    ----------
    dim : int
        How many principal axes to take of each domain.

    Attributes
    ----------
    dim_ : int
        `dim`, or a domain's rank if that is lower.
    means_, bases_ : tuple of ndarray
        The source's and the target's. A row is centred by its domain's mean, and multiplied by its
        domain's basis.
    """

    def __init__(self, dim: int = 20) -> None:
        self.dim = dim

    def _bases(self, source: Axes, target: Axes) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def _fit(self, Xs: np.ndarray, y: Any, Xt: np.ndarray) -> None:
        check_range("dim", self.dim, 1)
        source, target = principal_axes(Xs), principal_axes(Xt)
        self.dim_ = common_dim(source, target, self.dim)
        self.means_ = source.mean, target.mean
        self.bases_ = self._bases(source, target)

    def _transform(self, X: np.ndarray, domain: Side) -> np.ndarray:
        side = int(domain == "target")
        return project(X, self.means_[side], self.bases_[side])


class SubspaceAlignment(_SubspaceAdapter):
    """Turns the source's principal axes onto the target's (Fernando et al., 2013).

    Source rows become x Ps Psᵀ Pt and target rows x Pt, where Ps and Pt (D, dim) are the leading
    principal axes of each domain.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import AdaptedClassifier, SubspaceAlignment
    >>> X, y = load_iris(return_X_y=True)
    >>> model = AdaptedClassifier(SubspaceAlignment(dim=3)).fit(X, y, X_target=X + 2)
    >>> model.score(X + 2, y) > 0.9
    True
    """

    def _bases(self, source: Axes, target: Axes) -> tuple[np.ndarray, np.ndarray]:
        return _aligned_bases(source, target, self.dim_)


class GFK(_SubspaceAdapter):
    """Uses every subspace on the way from the source's principal axes to the target's.

    This is the geodesic flow kernel (Gong et al., 2012), as 2·dim features. Their products are
    ∫ x Φ(t) Φ(t)ᵀ x' dt, where Φ is the geodesic, or shortest path, between the two sets of axes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import GFK
    >>> X, y = load_iris(return_X_y=True)
    >>> adapter = GFK(dim=1).fit(X, X_target=X * [1, 3, 1, 1])
    >>> adapter.transform(X, "source").shape
    (150, 2)
    """

    def _bases(self, source: Axes, target: Axes) -> tuple[np.ndarray, np.ndarray]:
        basis = flow_basis(source, target, self.dim_)
        return basis, basis


class GFS(_SubspaceAdapter):
    """Projects on a few subspaces along `GFK`'s path (Gopalan et al., 2011).

    Side by side the projections have rank 2·dim at most, so they come as 2·dim features with the
    same products, divided by `points`.

    Parameters
    ----------
    points : int
        How many subspaces, 2 or more.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import GFS
    >>> X, y = load_iris(return_X_y=True)
    >>> adapter = GFS(dim=1, points=5).fit(X, X_target=X * [1, 3, 1, 1])
    >>> adapter.transform(X, "source").shape
    (150, 2)
    """

    def __init__(self, dim: int = 20, points: int = 10) -> None:
        super().__init__(dim)
        self.points = points

    def _bases(self, source: Axes, target: Axes) -> tuple[np.ndarray, np.ndarray]:
        check_range("points", self.points, 2, 10_000)
        basis = flow_basis(source, target, self.dim_, self.points)
        return basis, basis
