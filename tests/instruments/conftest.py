from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

GRID = np.arange(1100, 1300, 4)


@dataclass
class Specimens:
    """Mixtures of three bands. The label is the amount of the middle one."""

    amounts: np.ndarray

    @classmethod
    def drawn(cls, rows, seed, low=0.0):
        return cls(np.random.default_rng(seed).uniform([0, low, 0], 1, (rows, 3)))

    @property
    def y(self):
        return 10 * self.amounts[:, 1]

    def measured(self, grid=GRID, *, gain=1.0, offset=0.0, shift=0.0, name="nm{}", seed=0):
        bands = np.exp(-(((grid + shift - np.array([[1140], [1200], [1250]])) / 35) ** 2))
        X = gain * self.amounts @ bands + offset * bands[1]
        X += np.random.default_rng(seed).normal(0, 0.001, X.shape)
        return pd.DataFrame(X, columns=map(name.format, grid))


@pytest.fixture
def lab():
    return Specimens.drawn(50, 0)


@pytest.fixture
def high_batch():
    return Specimens.drawn(30, 1, low=0.7)


@pytest.fixture
def standards():
    return Specimens.drawn(6, 2)
