"""What a worker gets for one domain pair. It has no field for the target's labels."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from raydax.correcting.by_standards import Checked
from raydax.data.dataset import Kind
from raydax.data.protocol import DEFAULT_PER_CLASS, Draw, make_draws, search_rows
from raydax.features.views import Views
from raydax.methods.learners.base import PLAIN, Context
from raydax.methods.pipeline import Pipeline
from raydax.methods.registry import CORRECTED_KEY, build_pipeline, effective
from raydax.spec.conventions import CURRENT, Conventions
from raydax.spec.space import Setting
from raydax.trials.metrics import metric_named

# Standards settle a target's level, so what would take it from the target itself gives way.
_SAME_LEVEL: dict[tuple[str, object], str] = {
    ("scaling", "domain"): "source",
    ("scaling", "nearest"): "source",
    ("scaling", "centre"): "none",
    ("quantiles", "domain"): "source",
}


def fingerprint(*arrays: np.ndarray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Task:
    """source (n, D) and target (m, D), unscaled; labels are class numbers (n,) or (n, outputs).

    scaling: the data's default. keys: fingerprints of the two arrays, which name them in the memo.
    weights, groups: the source rows' (n,), or None. metric: its name; None for the kind's default.
    keeps_scores: whether trials keep class scores.
    marks: how many of the last columns only say that a cell was empty. views: the data set's.
    sources (n,): where the source pools several, the number of each row's own; otherwise None.
    checked: the standards, if there are any, with the transfer that they give.
    """

    source: np.ndarray
    labels: np.ndarray
    target: np.ndarray
    draws: tuple[Draw, ...]
    scaling: str
    keys: tuple[str, str]
    kind: Kind
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    metric: str | None = None
    conventions: Conventions = CURRENT
    keeps_scores: bool = True
    marks: int = 0
    sources: np.ndarray | None = None
    views: Views = ()
    checked: Checked | None = None

    def under(self, setting: Setting) -> "Task":
        """As that setting sees it: the target, and its standards, may be corrected first."""
        return self._corrected if self.checked and setting.get(CORRECTED_KEY) else self

    @cached_property
    def _corrected(self) -> "Task":
        assert self.checked is not None
        target = self.checked.transfer.apply(self.target)
        standards = replace(self.checked.standards, target=self.checked.left_out)
        checked = replace(self.checked, standards=standards)
        return replace(
            self, target=target, keys=(self.keys[0], fingerprint(target)), checked=checked
        )

    def context(self, draw: Draw) -> Context:
        return Context(self.weights, self.groups).take(draw.source_rows)

    def effective(self, setting: Setting) -> Setting:
        """The setting as it runs on this task."""
        if self.kind == "regression":
            if self.checked and setting.get("adapter", "none") == "none":
                setting = {k: _SAME_LEVEL.get((k, v), v) for k, v in setting.items()}
            return effective(setting, self.kind)
        svm = setting.get("classifier", "linear-svm") in ("linear-svm", "rbf-svm")
        if svm and metric_named(self.metric, False).moves_decision:
            # Or it may ignore a rare class, and leave the metric no margins to decide by.
            setting = setting | {"balanced": setting.get("balanced", True)}
        return effective(setting, self.kind, int(self.labels.max()) + 1)

    def pipeline(self, setting: Setting) -> Pipeline:
        setting = self.conventions.defaults | setting
        return build_pipeline(setting, self.kind, self.scaling, self.marks, self.views)


def numbered(labels: np.ndarray, regression: bool) -> tuple[np.ndarray | None, np.ndarray]:
    """The classes and each row's class number (n,); or None and the outputs (n, outputs)."""
    if regression:
        return None, np.asarray(labels, dtype=float).reshape(len(labels), -1)
    classes, numbers = np.unique(labels, return_inverse=True)
    return classes, numbers.ravel()


def _cut(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A view where that will do: the memo makes it read-only, and X may be the caller's."""
    return np.ascontiguousarray(X).view() if len(rows) == len(X) else X[rows]


def make_task(
    source: np.ndarray,
    labels: np.ndarray,
    target: np.ndarray,
    *,
    name: str = "source",
    scaling: str = "source",
    protocol: str = "full",
    per_class: int = DEFAULT_PER_CLASS,
    target_rows: int | None = None,
    splits: int = 1,
    folds: int = 5,
    seed: int = 0,
    context: Context = PLAIN,
    metric: str | None = None,
    conventions: Conventions = CURRENT,
    keeps_scores: bool = True,
    marks: int = 0,
    sources: np.ndarray | None = None,
    views: Views = (),
    checked: Checked | None = None,
) -> Task:
    """The task for a source called `name`. Large domains are cut to their `search_rows`."""
    rows = search_rows(len(source), seed, labels if labels.ndim == 1 else None)
    source, labels = _cut(source, rows), labels[rows]
    context = context.take(rows)
    target = _cut(target, search_rows(len(target), seed))
    draws = make_draws(
        labels,
        len(target),
        source=name,
        per_class=per_class if protocol == "sampled" else None,
        target_rows=target_rows,
        splits=splits,
        folds=folds,
        seed=seed,
        groups=context.groups,
    )
    return Task(
        source,
        labels,
        target,
        draws,
        scaling,
        keys=(fingerprint(source), fingerprint(target)),
        kind="regression" if labels.ndim == 2 else "classification",
        weights=context.weights,
        groups=context.groups,
        metric=metric,
        conventions=conventions,
        keeps_scores=keeps_scores,
        marks=marks,
        sources=None if sources is None else sources[rows],
        views=views,
        checked=checked,
    )
