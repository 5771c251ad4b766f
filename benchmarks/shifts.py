"""Families of domain pairs on which `auto` is measured, beyond the public benchmarks.

Each family is a function of a seed that yields `Dataset`s. Nothing here is real drift data: the
sensors are simulated, and the other shifts are made from real rows by selecting or distorting them.
"""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn import datasets

from raydax.data.benchmarks import load_benchmark
from raydax.data.dataset import Dataset, Domain

Rows = tuple[np.ndarray, np.ndarray]
Family = Callable[[int, Path | None], Iterator[Dataset]]


def pair(name: str, source: Rows, target: Rows, scaling: str = "source") -> Dataset:
    domains = {
        side: Domain(side, np.ascontiguousarray(X, dtype=float), y)
        for side, (X, y) in (("source", source), ("target", target))
    }
    kind = "regression" if source[1].ndim == 2 else "classification"
    return Dataset(name, domains, kind, (("source", "target"),), scaling)


def take(rows: Rows, chosen: np.ndarray) -> Rows:
    return rows[0][chosen], rows[1][chosen]


def halves(rows: Rows, rng: np.random.Generator) -> tuple[Rows, Rows]:
    order = rng.permutation(len(rows[1]))
    return take(rows, order[::2]), take(rows, order[1::2])


def skew(rows: Rows, rng: np.random.Generator) -> Rows:
    """Keep from all to a fifth of each class, in random order; of three or more, remove one."""
    classes = rng.permutation(np.unique(rows[1]))
    classes = classes[:-1] if len(classes) > 2 else classes
    members = [rng.permutation(np.flatnonzero(rows[1] == c)) for c in classes]
    shares = np.geomspace(1, 0.2, len(classes))
    kept = [m[: max(2, round(share * len(m)))] for m, share in zip(members, shares, strict=True)]
    return take(rows, np.sort(np.concatenate(kept)))


def _public(name: str, data_dir: Path | None) -> Iterator[tuple[str, Rows, Rows]]:
    domains = load_benchmark(name, data_dir).domains.values()
    for s, t in itertools.permutations(domains, 2):
        yield f"{s.name}-{t.name}", (s.features, s.labels), (t.features, t.labels)


def public(name: str, skewed: bool) -> Family:
    def family(seed: int, data_dir: Path | None) -> Iterator[Dataset]:
        rng = np.random.default_rng([seed, 1])
        for title, source, target in _public(name, data_dir):
            yield pair(title, source, skew(target, rng) if skewed else target, "domain")

    return family


class SensorArray:
    """16 metal-oxide sensors of 4 kinds, 8 features each, and 6 gases.

    A response is a power of the concentration. With age, gains and selectivities drift in a random
    walk. Each batch has its own class shares, concentrations, day effects and a few spikes.
    """

    UNITS = np.array([3e4, 4, 8, 12, 18, -6, -10, -30])

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        kinds = np.repeat(np.arange(4), 4)
        self.level = self._normal(0.35, 6, 4, 1)[:, kinds] + self._normal(0.08, 6, 16, 1)
        self.level = self.level + self._normal(0.5, 6, 1, 1) + self._normal(0.7, 1, 16, 1)
        self.level = self.level + self._normal(0.15, 6, 1, 8) + self._normal(0.05, 6, 16, 8)
        self.exponent = (
            0.7 + self._normal(0.1, 6, 4, 1)[:, kinds] + self._normal(0.08, 1, 1, 8)
        ).clip(0.2)
        self.kinds = kinds

    def _normal(self, deviation: float, *shape: int) -> np.ndarray:
        return self.rng.normal(0, deviation, shape)

    def age(self, amount: float) -> None:
        gains = self._normal(0.25, 1, 4, 1)[:, self.kinds] + self._normal(0.25, 1, 16, 1) - 0.25
        shapes = self._normal(0.1, 1, 1, 8) + self._normal(0.08, 1, 16, 8)
        selectivity = self._normal(0.14, 6, 4, 1)[:, self.kinds] + self._normal(0.07, 6, 16, 1)
        self.level = self.level + amount * (
            gains + shapes + selectivity + self._normal(0.06, 6, 1, 8)
        )

    def batch(self, rows: int, evenness: float, missing: int = 0) -> Rows:
        rng = self.rng
        shares = rng.dirichlet(np.full(6, evenness)) + 0.02
        shares[rng.permutation(6)[:missing]] = 0
        gas, day = rng.choice(6, rows, p=shares / shares.sum()), rng.integers(4, size=rows)
        doses = self._normal(0.4, 6, 1) + self._normal(0.7, 6, 6)
        dose = doses[gas, rng.integers(6, size=rows)][:, None, None]
        days = self._normal(0.06, 6, 4, 16, 1) + self._normal(0.04, 6, 4, 1, 8)
        logs = self.level[gas] + self.exponent[gas] * dose + days[gas, day] - 0.05 * dose**2
        logs += self._normal(0.04, rows, 16, 1) + self._normal(0.08, rows, 1, 1)
        readings = np.exp(logs) + 0.03 * rng.standard_t(3, logs.shape) * [1, 1, 1, 2, 6, 1, 2, 6]
        readings *= np.where(rng.random((rows, 16, 1)) < 0.002, 12, 1)
        return (readings * self.UNITS).reshape(rows, -1), gas


def sensors(seed: int, data_dir: Path | None) -> Iterator[Dataset]:
    sizes = [(450, 1000), (450, 160), (1000, 300), (200, 800)]
    for index, (age, (n, m)) in enumerate(itertools.product((0.8, 1.6, 2.6), sizes)):
        array = SensorArray(np.random.default_rng([seed, 2, index]))
        source = array.batch(n, 3)
        array.age(age)
        target = array.batch(m, (1.5, 1, 20)[index % 3], missing=index % 3 == 1)
        yield pair(f"age{age}-{n}-{m}", source, target)


def _redrawn(
    rows: Rows,
    rng: np.random.Generator,
    size: float = 1.0,
    slant: float = 0.0,
    turn: float = 0.0,
    ink: float = 0.3,
    noise: float = 0.0,
) -> Rows:
    """8 × 8 digits on 16 × 16 pixels, each placed a little differently; less `ink` is bolder."""
    images = []
    for image in rows[0].reshape(-1, 8, 8) / 16:
        angle = np.radians(turn + rng.normal(0, 5))
        matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrix = matrix @ [[1, 0], [slant + rng.normal(0, 0.08), 1]] / (2 * size)
        offset = 3.5 - matrix @ [7.5, 7.5] + rng.normal(0, 0.2, 2)
        drawn = ndimage.affine_transform(image, matrix, offset, (16, 16), mode="grid-constant")
        images.append(np.clip((drawn - ink) * 2.5 + rng.normal(0, noise, drawn.shape), 0, 1))
    return np.round(255 * np.reshape(images, (len(images), -1))), rows[1]


def pixels(seed: int, data_dir: Path | None) -> Iterator[Dataset]:
    rng = np.random.default_rng([seed, 3])
    digits = datasets.load_digits(return_X_y=True)
    # The file is ordered by writer, so its halves differ in hand as well.
    first, second = take(digits, np.arange(900)), take(digits, np.arange(900, 1797))
    styles: dict[str, dict[str, float]] = {
        "small": {"size": 0.75, "ink": 0.4, "slant": 0.12},
        "slanted": {"slant": 0.35, "ink": 0.5},
        "turned": {"turn": 20, "noise": 0.15, "ink": 0.15},
    }
    for name, style in styles.items():
        plain, styled = _redrawn(first, rng), _redrawn(second, rng, **style)
        yield pair(f"to-{name}", plain, styled)
        yield pair(f"from-{name}", styled, plain)
        yield pair(f"to-{name}-skewed", plain, skew(styled, rng))


def _split_along(rows: Rows, column: int, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """Rows that are low in one column, and those that are high, with some overlap."""
    values = rows[0][:, column]
    key = values + rng.normal(0, 0.7 * values.std(), len(values))
    return take(rows, key <= np.median(key)), take(rows, key > np.median(key))


def _recalibrated(rows: Rows, rng: np.random.Generator, amount: float) -> Rows:
    X, y = rows
    gains, offsets = rng.normal(0, amount, (2, X.shape[1]))
    return X * np.exp(gains / 3) + offsets * X.std(axis=0), y


def _mixture(rng: np.random.Generator, classes: int) -> Rows:
    """Several overlapping clusters a class, so that clusters say little about classes."""
    return datasets.make_classification(
        1200,
        20,
        n_informative=6,
        n_classes=classes,
        n_clusters_per_class=3,
        flip_y=0.05,
        random_state=rng.integers(2**31),
    )


def _threshold(rng: np.random.Generator) -> Rows:
    """Clusters that say nothing of the label, which is a noisy rule with rare positives."""
    X = rng.normal(size=(1400, 15)) + rng.normal(0, 1.5, (5, 15))[rng.integers(5, size=1400)]
    risk = X[:, :6] @ rng.normal(size=6) + 0.5 * X[:, 0] * X[:, 1] + rng.normal(size=len(X))
    X[:, 3:9] = np.exp(X[:, 3:9] / 2)
    return X, (risk > np.quantile(risk, 0.75)).astype(int)


def _tables(rng: np.random.Generator) -> dict[str, Rows]:
    return {
        "wine": datasets.load_wine(return_X_y=True),
        "cancer": datasets.load_breast_cancer(return_X_y=True),
        "mixture": _mixture(rng, 3),
        "rule": _threshold(rng),
    }


def tables(seed: int, data_dir: Path | None) -> Iterator[Dataset]:
    """The target's instruments are calibrated differently; in half, its shares differ too."""
    rng = np.random.default_rng([seed, 4])
    for name, rows in _tables(rng).items():
        source, target = halves(rows, rng)
        yield pair(f"{name}-recalibrated", source, _recalibrated(target, rng, 1.0))
        yield pair(f"{name}-skewed", source, _recalibrated(skew(target, rng), rng, 0.6))


def faint(seed: int, data_dir: Path | None) -> Iterator[Dataset]:
    """A weak signal spread over many noisy features, so that a row's neighbours say little."""
    rng = np.random.default_rng([seed, 8])
    for classes, columns, strength in ((2, 1000, 2), (4, 100, 1.6), (5, 2000, 4), (10, 600, 3)):
        y = rng.integers(classes, size=600)
        centres = rng.normal(0, strength / np.sqrt(columns), (classes, columns))
        source, target = halves((centres[y] + rng.normal(size=(len(y), columns)), y), rng)
        yield pair(f"{columns}-recalibrated", source, _recalibrated(target, rng, 1.0))
        yield pair(f"{columns}-skewed", source, _recalibrated(skew(target, rng), rng, 0.6))


def blobs(seed: int, data_dir: Path | None) -> Iterator[Dataset]:
    """Gaussian classes in few columns; the target is offset, recalibrated, or of one class."""
    rng = np.random.default_rng([seed, 9])
    for classes, columns, apart in (
        (2, 4, 0.8),
        (2, 10, 1.0),
        (3, 3, 2.0),
        (4, 8, 1.0),
        (6, 20, 0.7),
    ):
        y = rng.integers(classes, size=400)
        centres = rng.normal(0, apart, (classes, columns))
        X = centres[y] + rng.normal(size=(400, columns))
        source, target = halves((X, y), rng)
        one = take(target, target[1] == 0)
        targets = {
            "nudged": (target[0] + 0.7, target[1]),
            "towards-a-class": (target[0] + 0.5 * (centres[1] - centres[0]), target[1]),
            "onto-a-class": (target[0] + centres[1] - centres[0], target[1]),
            "beyond-a-class": (target[0] + 2 * (centres[1] - centres[0]), target[1]),
            "offset": (target[0] + 3, target[1]),
            "shrunk": (target[0] / 3 + 1, target[1]),
            "recalibrated": _recalibrated(take(target, np.arange(50)), rng, 1.0),
            "one-class": one,
            "one-class-recalibrated": _recalibrated(one, rng, 0.5),
        }
        for name, rows in targets.items():
            yield pair(f"{classes}x{columns}-{name}", source, rows)


def harmful(seed: int, data_dir: Path | None) -> Iterator[Dataset]:
    """Only the choice of rows differs, so aligning the domains does harm."""
    rng = np.random.default_rng([seed, 5])
    for name, rows in (_tables(rng) | {"digits": datasets.load_digits(return_X_y=True)}).items():
        source, target = halves(rows, rng)
        yield pair(f"{name}-shares", source, skew(target, rng))
        yield pair(f"{name}-selected", *_split_along(rows, 36 if name == "digits" else 0, rng))
    source, target = halves(datasets.load_digits(return_X_y=True), rng)
    yield pair("digits-three-classes", source, take(target, np.isin(target[1], [3, 5, 8])))


def no_shift(seed: int, data_dir: Path | None) -> Iterator[Dataset]:
    rng = np.random.default_rng([seed, 6])
    whole = _tables(rng) | {"digits": datasets.load_digits(return_X_y=True)}
    whole["sensors"] = SensorArray(rng).batch(600, 3)
    for benchmark, names in {
        "office-caltech10": ("amazon", "caltech", "webcam"),
        "amazon-reviews": ("books", "kitchen"),
    }.items():
        domains = load_benchmark(benchmark, data_dir).domains
        whole |= {name: (domains[name].features, domains[name].labels) for name in names}
    for name, rows in whole.items():
        yield pair(name, *halves(rows, rng))


def regression(seed: int, data_dir: Path | None) -> Iterator[Dataset]:
    rng = np.random.default_rng([seed, 7])
    yield dataclasses.replace(load_benchmark("wifi", data_dir), target_rows=None)
    X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    curved = datasets.make_friedman1(1000, noise=1.0, random_state=rng.integers(2**31))
    for name, (features, outputs) in {"diabetes": (X, y), "friedman": curved}.items():
        rows = features, outputs[:, None]
        source, target = halves(rows, rng)
        yield pair(f"{name}-same", source, target)
        yield pair(f"{name}-recalibrated", source, _recalibrated(target, rng, 1.0))
        yield pair(f"{name}-selected", *_split_along(rows, 3, rng))


FAMILIES: dict[str, Family] = {
    "office": public("office-caltech10", skewed=False),
    "reviews": public("amazon-reviews", skewed=False),
    "office-skewed": public("office-caltech10", skewed=True),
    "reviews-skewed": public("amazon-reviews", skewed=True),
    "no-shift": no_shift,
    "sensors": sensors,
    "pixels": pixels,
    "tables": tables,
    "faint": faint,
    "blobs": blobs,
    "harmful": harmful,
    "regression": regression,
}
