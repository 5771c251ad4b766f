"""Transfer component analysis (Pan, Tsang, Kwok and Yang, 2011), plain and semi-supervised."""

from typing import Any, ClassVar

import numpy as np
from scipy import linalg

from raydax.geometry.moments import row_blocks, spread_rows
from raydax.methods.base import Adapter, Side, check_choice, check_range
from raydax.methods.groups import label_groups
from raydax.methods.learners.base import as_outputs, is_regression
from raydax.methods.learners.features import fit_landmarks, kernel_features
from raydax.methods.memo import shared
from raydax.methods.statistics import (
    median_squared_distance,
    normalised_adjacency,
    principal_axes,
    project,
)


class TCA(Adapter):
    """Finds components that vary much, but in whose means the domains agree.

    Transfer component analysis (Pan, Tsang, Kwok and Yang, 2011) takes the leading solutions of
    K H K w = λ (K L K + μI) w. K is the kernel of both domains, centred and scaled to mean diagonal
    1, H centres, and tr(K L) is the squared MMD. The problem is solved in K's eigenvectors, so K
    itself is never built. It is posed on a seeded 2,000 rows of a larger domain.

    Parameters
    ----------
    dim : int
        How many components to keep.
    mu : float
        μ. The larger it is, the less the gap between the domains counts.
    kernel : {"linear", "rbf"}
        "rbf" is exp(−‖x − y‖²/σ); past 512 rows, Nyström's approximation of it.
    kernel_width : float
        σ, in units of the median squared distance.
    whiten : bool
        Give each component variance 1, as the paper's constraint has it. That makes noise as loud
        as signal. Without it, a component is a direction of length 1.

    Attributes
    ----------
    dim_ : int
        `dim`, or the kernel's rank if that is lower.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import TCA, AdaptedClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> X_target = X + [0, 0, 0, 3]
    >>> for model in (AdaptedClassifier(), AdaptedClassifier(TCA(dim=2))):
    ...     print(model.fit(X, y, X_target=X_target).score(X_target, y) > 0.7)
    False
    True
    """

    works_in_span: ClassVar[bool] = True
    max_rows: ClassVar[int] = 2000

    def __init__(
        self,
        dim: int = 30,
        mu: float = 0.1,
        kernel: str = "linear",
        kernel_width: float = 1.0,
        whiten: bool = False,
    ) -> None:
        self.dim = dim
        self.mu = mu
        self.kernel = kernel
        self.kernel_width = kernel_width
        self.whiten = whiten

    def _fit(self, Xs: np.ndarray, y: Any, Xt: np.ndarray) -> None:
        check_range("dim", self.dim, 1)
        check_range("mu", self.mu, 1e-9)
        check_choice("kernel", self.kernel, ("linear", "rbf"))
        check_range("kernel_width", self.kernel_width, 1e-6)
        rows = _stacked(Xs, Xt, self.max_rows)
        self.landmarks_ = None
        if self.kernel == "rbf":
            width = self.kernel_width * median_squared_distance(rows)
            self.landmarks_ = fit_landmarks(rows, width)
        features = self._features(rows)
        self.mean_, to_kernel = _kernel_map(features)
        KU = project(features, self.mean_, to_kernel)
        kept, penalised = self._sides(KU, min(len(Xs), self.max_rows), rows, y)
        self.dim_ = min(self.dim, KU.shape[1])
        solutions = _solutions(kept, penalised, self.mu)
        self.basis_ = _basis(to_kernel, KU, solutions, self.dim_, self.whiten)

    def _sides(
        self, KU: np.ndarray, sources: int, rows: np.ndarray, y: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """What is kept and what is penalised: the problem's two sides (r, r), without μI."""
        return _variance_and_gap(KU, sources)

    def _features(self, X: np.ndarray) -> np.ndarray:
        return X if self.landmarks_ is None else kernel_features(X, self.landmarks_)

    def _transform(self, X: np.ndarray, domain: Side) -> np.ndarray:
        if self.landmarks_ is None or len(X) <= 2 * self.max_rows:
            return project(self._features(X), self.mean_, self.basis_)
        blocks = row_blocks(len(X), len(self.mean_))
        return np.vstack([(self._features(X[b]) - self.mean_) @ self.basis_ for b in blocks])


class SSTCA(TCA):
    """`TCA` that also favours components which follow the source's labels. It needs `y`.

    It has H (γ Ky + (1 − γ) I) H for H, and L + `locality`·𝓛/rows² for L. Ky is 1 for source rows
    of one class, or the linear kernel of standardised outputs. 𝓛 is the normalised Laplacian of the
    nearest-neighbour graph of both domains.

    Parameters
    ----------
    gamma : float
        γ, the weight of the labels, from 0 to 0.999.
    locality : float
        How much it counts that neighbouring rows stay close.
    k : int
        Each row's number of neighbours in the graph.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import SSTCA
    >>> X, y = load_iris(return_X_y=True)
    >>> adapter = SSTCA(dim=2).fit(X, y, X_target=X + [0, 0, 0, 3])
    >>> adapter.transform(X, "source").shape
    (150, 2)
    """

    uses_labels: ClassVar[bool] = True

    def __init__(
        self,
        dim: int = 30,
        mu: float = 0.1,
        gamma: float = 0.5,
        locality: float = 100.0,
        k: int = 10,
        kernel: str = "linear",
        kernel_width: float = 1.0,
    ) -> None:
        super().__init__(dim, mu, kernel, kernel_width, whiten=True)
        self.gamma = gamma
        self.locality = locality
        self.k = k

    def _sides(
        self, KU: np.ndarray, sources: int, rows: np.ndarray, y: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        check_range("gamma", self.gamma, 0, 0.999)
        check_range("locality", self.locality, 0)
        check_range("k", self.k, 1)
        y = y[spread_rows(len(y), self.max_rows)]
        labels = y if is_regression(y) and y.dtype.kind == "f" else label_groups(y)
        return _supervised_sides(KU, rows, labels, self.gamma, self.locality, self.k)


@shared
def _stacked(Xs: np.ndarray, Xt: np.ndarray, limit: int) -> np.ndarray:
    return np.vstack([X[spread_rows(len(X), limit)] for X in (Xs, Xt)])


@shared
def _kernel_map(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and M such that (features − mean) M = K U for the eigenvectors U of K."""
    mean, variances, vectors = principal_axes(features)
    scatter = variances * (len(features) - 1)
    return mean, vectors * np.sqrt(scatter) / (scatter.sum() / len(features) or 1.0)


@shared
def _variance_and_gap(KU: np.ndarray, sources: int) -> tuple[np.ndarray, np.ndarray]:
    gap = KU[:sources].mean(axis=0) - KU[sources:].mean(axis=0)
    return np.diag(np.einsum("ij,ij->j", KU, KU)), np.outer(gap, gap)


@shared
def _roughness(KU: np.ndarray, rows: np.ndarray, k: int) -> np.ndarray:
    adjacency = normalised_adjacency(rows - rows.mean(axis=0), k)
    return KU.T @ (KU - adjacency @ KU) / len(KU) ** 2


@shared
def _supervised_sides(
    KU: np.ndarray, rows: np.ndarray, labels: np.ndarray, gamma: float, locality: float, k: int
) -> tuple[np.ndarray, np.ndarray]:
    outputs = as_outputs(labels)
    if is_regression(labels):
        outputs = outputs - outputs.mean(axis=0)
        outputs /= np.sqrt(outputs.var(axis=0).sum()) or 1.0
    dependence = outputs.T @ KU[: len(labels)]
    variance, gap = _variance_and_gap(KU, len(labels))
    kept = gamma * dependence.T @ dependence + (1 - gamma) * variance
    return kept, gap + locality * _roughness(KU, rows, k)


@shared
def _solutions(kept: np.ndarray, penalised: np.ndarray, mu: float) -> np.ndarray:
    """Every generalised eigenvector, the leading one first, so that each `dim` shares them."""
    vectors = linalg.eigh(kept, penalised + mu * np.eye(len(kept)))[1][:, ::-1]
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept))])


@shared
def _basis(
    to_kernel: np.ndarray, KU: np.ndarray, solutions: np.ndarray, dim: int, whiten: bool
) -> np.ndarray:
    basis = to_kernel @ solutions[:, :dim]
    sizes = (KU @ solutions[:, :dim]).std(axis=0) if whiten else np.linalg.norm(basis, axis=0)
    return basis / np.where(sizes > 0, sizes, 1)
