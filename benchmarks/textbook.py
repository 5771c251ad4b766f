"""A GCA trial as the formulas read, with SciPy and scikit-learn, sharing nothing with another."""

import numpy as np
from scipy.linalg import expm, fractional_matrix_power, inv, sqrtm
from scipy.sparse.csgraph import laplacian
from sklearn.decomposition import PCA
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from raydax.trials.task import Task


def geodesic(P: np.ndarray, Q: np.ndarray, t: float) -> np.ndarray:
    root = sqrtm(P).real
    inverse = inv(root)
    return root @ fractional_matrix_power(inverse @ Q @ inverse, t).real @ root


def graph_scatter(X: np.ndarray, k: int, sigma2: float) -> np.ndarray:
    X = X - X.mean(axis=0)
    edges = kneighbors_graph(X, k, metric="cosine")
    roughness = expm(sigma2 / 2 * laplacian(edges.maximum(edges.T), normed=True).toarray())
    return X.T @ roughness @ X / np.trace(roughness)


def trial(task: Task, setting: dict) -> np.ndarray:
    """Cross-validates gca1 or cascaded-gca3 on the task's first draw, and predicts the target."""
    draw = task.draws[0]
    Xs, Xt = scale(task.source), scale(task.target)
    if setting.get("scaling") == "pooled":
        Xs, Xt = np.split(scale(np.vstack([task.source, task.target])), [len(task.source)])
    Xs, y = Xs[draw.source_rows], task.labels[draw.source_rows]
    if setting["dim"] < Xs.shape[1]:
        pca = PCA(setting["dim"], svd_solver="covariance_eigh").fit(np.vstack([Xs, Xt]))
        Xs, Xt = pca.transform(Xs), pca.transform(Xt)
    ridge = setting["reg"] * np.eye(Xs.shape[1])
    B = np.cov(Xs.T) + ridge
    if setting["adapter"] == "cascaded-gca3":
        gap = Xs.mean(axis=0) - Xt.mean(axis=0)
        G = sum(graph_scatter(X, setting["k"], setting["sigma2"]) for X in (Xs, Xt))
        B = geodesic(B, G + setting["mu"] * np.outer(gap, gap) + ridge, setting["gamma"])
    A = geodesic(inv(B), np.cov(Xt.T) + ridge, setting["t"])
    if setting["mode"] == "metric":
        root = sqrtm(A).real
        Zs, Zt = Xs @ root, Xt @ root
    else:
        Zs, Zt = (Xs - Xs.mean(axis=0)) @ A + Xt.mean(axis=0), Xt
    centre, length = Zs.mean(axis=0), np.sqrt(Zs.var(axis=0).sum())
    Zs, Zt = (Zs - centre) / length, (Zt - centre) / length
    svm = SVC(kernel="linear", C=setting["C"])
    cross_val_score(svm, Zs, y, cv=PredefinedSplit(draw.folds))
    return svm.fit(Zs, y).predict(Zt)
