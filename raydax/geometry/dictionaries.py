"""Sparse codes over a dictionary, whose atoms are rows of length 1."""

import numpy as np

from raydax.geometry.kernels import unit_rows
from raydax.geometry.moments import row_blocks

# Keeps the least squares solvable when a row picks two atoms that are the same.
PURSUIT_RIDGE = 1e-8


def sparse_codes(X: np.ndarray, atoms: np.ndarray, sparsity: int) -> np.ndarray:
    """Codes (n, k) of rows (n, D) over atoms (k, D), by orthogonal matching pursuit.

    A code has at most `sparsity` entries. All the rows of a block take each step together.
    """
    sparsity = min(sparsity, len(atoms))
    gram = atoms @ atoms.T + PURSUIT_RIDGE * np.eye(len(atoms))
    # Equally good atoms go to the earlier one whatever the rounding.
    preference = 1 - 1e-9 * np.arange(len(atoms))
    codes = np.zeros((len(X), len(atoms)))
    for block in row_blocks(len(X), max(len(atoms), sparsity**2)):
        products, code = X[block] @ atoms.T, codes[block]
        rows = np.arange(len(products))[:, None]
        chosen = np.empty((len(products), 0), dtype=np.intp)
        for _ in range(sparsity):
            gains = np.abs(products - code @ gram) * preference
            gains[rows, chosen] = -1
            chosen = np.column_stack([chosen, gains.argmax(axis=1)])
            systems = gram[chosen[:, :, None], chosen[:, None, :]]
            code[rows, chosen] = np.linalg.solve(systems, products[rows, chosen, None])[..., 0]
    return codes


def ridge_step(X: np.ndarray, atoms: np.ndarray, sparsity: int, reg: float) -> np.ndarray:
    """atoms + (ΓᵀΓ + λI)⁻¹ Γᵀ (X − Γ atoms), rescaled to length 1, for the sparse codes Γ of X.

    λ is `reg` × the mean diagonal of ΓᵀΓ, so an atom in average use goes 1/(1 + reg) of the way.
    """
    codes = sparse_codes(X, atoms, sparsity)
    usage = codes.T @ codes
    ridge = reg * (np.trace(usage) / len(atoms) or 1.0)
    step = np.linalg.solve(usage + ridge * np.eye(len(atoms)), codes.T @ X - usage @ atoms)
    return unit_rows(atoms + step)
