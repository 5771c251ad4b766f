"""Time a SIE and a DIP fit on amazon to caltech against plain float64 numpy versions.

Both sides use the same optimiser and start, one thread, and no memo. The plain side builds whole
kernel matrices with matrix products, and takes its start from a full eigendecomposition.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from raydax.data.benchmarks import load_benchmark
from raydax.geometry import grassmann
from raydax.geometry.hellinger import maximal_smoothing
from raydax.methods.learners import RBFSVM
from raydax.methods.projections import DIP, SIE
from raydax.methods.scaling import Scaler

DIM = 20
REPEATS = 3


def distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return (A**2).sum(axis=1)[:, None] + (B**2).sum(axis=1) - 2 * A @ B.T


def plain_mmd(Z: np.ndarray, n: int, sigma: float) -> tuple[float, np.ndarray]:
    signs = np.repeat([1 / n, -1 / (len(Z) - n)], [n, len(Z) - n])
    terms = np.outer(signs, signs) * np.exp(-distances(Z, Z) / sigma)
    return terms.sum(), 4 / sigma * (terms @ Z - terms.sum(axis=1)[:, None] * Z)


def plain_hellinger(Z: np.ndarray, n: int) -> tuple[float, np.ndarray]:
    logs, parts = [], []
    for own in (np.arange(n), np.arange(n, len(Z))):
        variances = Z[own].var(axis=0, ddof=1)
        widths = np.sqrt(DIM / 2 * maximal_smoothing(len(own), DIM) * variances)
        U = Z / widths
        exponents = -distances(U, U[own]) / 2
        exponents[own, np.arange(len(own))] = -np.inf
        largest = exponents.max(axis=1)
        kernels = np.exp(exponents - largest[:, None])
        sums, counts = kernels.sum(axis=1), len(own) - np.isin(np.arange(len(Z)), own)
        logs.append(largest + np.log(sums / counts) - np.log(widths).sum())
        parts.append((own, variances, widths, U, kernels / sums[:, None]))
    half = (logs[0] - logs[1]) / 2
    shares = np.repeat([1 / n, 1 / (len(Z) - n)], [n, len(Z) - n])
    slopes = shares * np.tanh(half) / np.cosh(half) / 2
    gradient = np.zeros_like(Z)
    for sign, (own, variances, widths, U, responsibilities) in zip((1, -1), parts, strict=True):
        pull = sign * slopes[:, None] * responsibilities
        by_U = pull @ U[own] - pull.sum(axis=1)[:, None] * U
        by_U[own] += pull.T @ U - pull.sum(axis=0)[:, None] * U[own]
        by_log_width = -(by_U * U).sum(axis=0) - sign * slopes.sum()
        gradient += by_U / widths
        gradient[own] += by_log_width * (Z[own] - Z[own].mean(axis=0)) / variances / (len(own) - 1)
    return shares @ (1 - 1 / np.cosh(half)), gradient


def plain_fit(adapter: DIP | SIE, Xs: np.ndarray, Xt: np.ndarray) -> np.ndarray:
    X, n = np.vstack([Xs, Xt]), len(Xs)
    X = X - X.mean(axis=0)
    start = np.linalg.eigh(X.T @ X)[1][:, ::-1][:, :DIM]
    measure = plain_hellinger
    if isinstance(adapter, DIP):
        Zs = X[:n] @ start
        measure = partial(plain_mmd, sigma=np.median(distances(Zs, Zs)[np.triu_indices(n, 1)]))

    def objective(basis: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = measure(X @ basis, n)
        return value, X.T @ gradient

    return grassmann.minimise(objective, start, adapter.steps)


def our_fit(adapter: DIP | SIE, Xs: np.ndarray, Xt: np.ndarray) -> np.ndarray:
    return adapter.fit(Xs, X_target=Xt).basis_


def timed(fit: Callable[..., np.ndarray], *arguments: object) -> tuple[float, np.ndarray]:
    start = time.process_time()
    basis = fit(*arguments)
    return time.process_time() - start, basis


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path)
    domains = load_benchmark("office-caltech10", parser.parse_args().data_dir).domains
    source, target = domains["amazon"], domains["caltech"]
    scaler = Scaler("domain").fit(source.features, X_target=target.features)
    Xs, Xt = scaler.transform(source.features, "source"), scaler.transform(target.features)

    def accuracy(basis: np.ndarray) -> float:
        predictions = RBFSVM(one_vs_rest=True).fit(Xs @ basis, source.labels).predict(Xt @ basis)
        return 100 * float(np.mean(predictions == target.labels))

    print(f"CPU-seconds are the median of {REPEATS} alternating runs.\n")
    print("| Fit | Plain, s | raydax, s | Ratio | Plain accuracy | raydax accuracy |")
    print("|---|---|---|---|---|---|")
    for adapter in (SIE(DIM), DIP(DIM), DIP(DIM, steps=15)):
        runs = [[timed(f, adapter, Xs, Xt) for f in (plain_fit, our_fit)] for _ in range(REPEATS)]
        plain, ours = np.median([[seconds for seconds, _ in run] for run in runs], axis=0)
        accuracies = " | ".join(f"{accuracy(basis):.1f}" for _, basis in runs[0])
        name = f"{type(adapter).__name__}, {adapter.steps} steps"
        print(f"| {name} | {plain:.2f} | {ours:.2f} | {plain / ours:.1f}× | {accuracies} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
