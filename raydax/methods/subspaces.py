"""Methods on the two domains' own PCA subspaces: SA, GFS and GFK."""

from typing import Any

import numpy as np

from raydax.geometry.moments import Axes
from raydax.geometry.subspaces import flow_between, flow_factor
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
    """Each domain is centred by its own mean and multiplied by a basis."""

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
    """SA (Fernando et al., 2013): source rows x Ps Psᵀ Pt and target rows x Pt.

    Ps and Pt (D, dim) are the leading principal axes of each domain.
    """

    def _bases(self, source: Axes, target: Axes) -> tuple[np.ndarray, np.ndarray]:
        return _aligned_bases(source, target, self.dim_)


class GFK(_SubspaceAdapter):
    """The geodesic flow kernel (Gong et al., 2012), as 2·dim features.

    Their products are ∫ x Φ(t) Φ(t)ᵀ x' dt, where Φ is the geodesic from the source's leading
    principal axes to the target's.
    """

    def _bases(self, source: Axes, target: Axes) -> tuple[np.ndarray, np.ndarray]:
        basis = flow_basis(source, target, self.dim_)
        return basis, basis


class GFS(_SubspaceAdapter):
    """Geodesic flow sampling (Gopalan et al., 2011): projections on `points` subspaces of Φ.

    Side by side they have rank 2·dim at most, so they come as 2·dim features with the same
    products, divided by `points`.
    """

    def __init__(self, dim: int = 20, points: int = 10) -> None:
        super().__init__(dim)
        self.points = points

    def _bases(self, source: Axes, target: Axes) -> tuple[np.ndarray, np.ndarray]:
        check_range("points", self.points, 2, 10_000)
        basis = flow_basis(source, target, self.dim_, self.points)
        return basis, basis
