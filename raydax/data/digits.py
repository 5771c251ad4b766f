"""scikit-learn's digits, cut into four disjoint domains that are each distorted in their own way.

Output folders store this data's fingerprint, so it must never change: all arithmetic is on
integers, and the noise is a standard hash's output, not a random generator's.
"""

import hashlib

import numpy as np
from scipy import ndimage
from sklearn.datasets import load_digits

from raydax.data.dataset import Dataset, Domain


def _noise(name: str, shape: tuple[int, ...], levels: int) -> np.ndarray:
    """Integers from 0 to levels - 1."""
    stream = hashlib.shake_256(name.encode()).digest(int(np.prod(shape)))
    return np.frombuffer(stream, np.uint8).astype(np.int64).reshape(shape) % levels


def _blur(images: np.ndarray) -> np.ndarray:
    return ndimage.correlate(images, [[[0, 1, 0], [1, 2, 1], [0, 1, 0]]], mode="constant") // 6


def _bold(images: np.ndarray) -> np.ndarray:
    return np.maximum(images, 3 * ndimage.shift(images, (0, 0, 1), order=0) // 4)


def _glare(images: np.ndarray) -> np.ndarray:
    """Less contrast, under a light from the left."""
    return 3 * images // 4 + np.arange(7, -1, -1)


def _grain(images: np.ndarray) -> np.ndarray:
    return images + _noise("speckle", images.shape, 6)


DISTORTIONS = {"blur": _blur, "bold": _bold, "glare": _glare, "grain": _grain}


def make_digits() -> Dataset:
    digits = load_digits()
    images, labels = digits.images.astype(np.int64), digits.target.astype(np.int64)
    by_class = np.argsort(labels, kind="stable")
    domains = {}
    for offset, (name, distort) in enumerate(DISTORTIONS.items()):
        rows = np.sort(by_class[offset :: len(DISTORTIONS)])
        pixels = distort(images[rows]).reshape(len(rows), -1)
        # Like a real sensor's, no pixel is constant: the source's z-scores would blow it up.
        pixels = pixels + _noise(name, pixels.shape, 3)
        domains[name] = Domain(name, pixels.astype(np.float64), labels[rows])
    note = "The shifts between the digits domains are synthetic."
    return Dataset("digits", domains, scaling="source", notes=(note,))
