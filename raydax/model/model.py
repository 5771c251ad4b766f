"""The model of a search on a user's own data: from raw rows to predictions."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from raydax.choosing.agreement import confidence
from raydax.correcting.transfer import Transfer
from raydax.data.own import read_new_rows
from raydax.errors import InputError
from raydax.features.encoding import TableEncoder
from raydax.features.media import UNREADABLE
from raydax.io.table import Remarks, counted
from raydax.model.columns import Gaps
from raydax.model.corrected import corrected_rows
from raydax.model.drift import drift
from raydax.model.ensemble import Ensemble
from raydax.model.unfamiliar import RESTS_ON_UNKNOWN, unfamiliar, unknown_share
from raydax.spec.objectives import ORACLE
from raydax.spec.reading import ReadOptions
from raydax.trials.records import Prediction

# Arrays are rounded so that BLAS's last bits, which vary with the number of rows, don't show.
OUTPUT_DIGITS = 10
DIGITS, PROBABILITY_DIGITS = 4, 8


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted model, from raw rows to predictions. `load_model` returns one.

    Its methods warn when the rows have drifted from the search's target. A model whose search began
    in format 1, the first release's, has no summary, verdict or estimate.

    Attributes
    ----------
    classes : ndarray or None
        The classes, in the order of `predict_proba`'s columns. None in a regression.
    method : str
        The name of the method that was searched.
    oracle : bool
        Whether target labels chose the model, under `objective="oracle"`.
    summary : dict or None
        The content of summary.json: the verdict's reasons, the shift, and more.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax import AutoAdapter
    >>> X, y = load_iris(return_X_y=True)
    >>> model = AutoAdapter("coral", trials=1).fit(X, y, X_target=X + 2).model_
    >>> list(model.predict_table(X + 2))
    ['prediction', 'confidence', 'probability', 'p_0', 'p_1', 'p_2', 'unfamiliar']
    """

    ensemble: Ensemble
    encoder: TableEncoder
    classes: np.ndarray | None
    options: ReadOptions
    method: str
    oracle: bool = False
    summary: dict[str, Any] | None = field(default=None, repr=False)
    # What is kept to notice rows unlike those that it knows.
    familiar: dict[str, np.ndarray] | None = None
    # (outputs,): by what an audit has multiplied the width of the rows' intervals.
    interval_scale: np.ndarray | None = None
    transfer: Transfer | None = None

    @property
    def verdict(self) -> str | None:
        """`good`, `check` or `poor`: how far to trust the predictions for the search's target."""
        return (self.summary or {}).get("verdict")

    @property
    def estimate(self) -> tuple[float, float, float] | None:
        """(value, low, high): the metric on the search's target, and its interval. That is of 90%
        for a guess, and of 95% once it is measured, as by an audit."""
        if (summary := self.summary) is None:
            return None
        figure = summary["estimate"]
        return figure["value"], figure["low"], figure["high"]

    def predict(self, rows: Any) -> np.ndarray:
        """Predict rows of the target's kind.

        Parameters
        ----------
        rows : DataFrame, array or path
            Raw rows with the source's columns, or a file or a folder of them.

        Returns
        -------
        ndarray of shape (m,) or (m, outputs)
            Classes as the source gave them, or quantities. A broken picture gets None, or NaN.
        """
        features, _, gaps = self._read(rows)
        return _blanked(
            self._as_given(self.ensemble.predict(features).values), gaps, self.classes is None
        )

    def predict_proba(self, rows: Any) -> np.ndarray:
        """The probability of each class. A regression raises `InputError`.

        Parameters
        ----------
        rows : DataFrame, array or path
            As for `predict`.

        Returns
        -------
        ndarray of shape (m, classes)
            In the order of `classes`, and calibrated on the source.
        """
        features, _, gaps = self._read(rows)
        if (probabilities := self.ensemble.predict(features).probabilities) is None:
            raise InputError(
                "only a model of classes has probabilities, and none whose search began in format "
                "1; for those, search again with another --out"
            )
        return _blanked(probabilities, gaps)

    def predict_table(self, rows: Any) -> pd.DataFrame:
        """The predictions, with how sure each is.

        Parameters
        ----------
        rows : DataFrame, array or path
            As for `predict`.

        Returns
        -------
        DataFrame
            The columns of predictions.csv.
        """
        return self.table_of(*self._read(rows))

    def transform(self, rows: Any) -> Any:
        """Rows of the target's kind, as the source would have measured them.

        Numbers are corrected, each row by itself. Categories, text, ids and empty cells stay.

        Parameters
        ----------
        rows : DataFrame, array or path
            As for `predict`.

        Returns
        -------
        DataFrame or ndarray
            In the source's columns and units: an array for an array, and else a data frame.
        """
        corrected = self.corrected(rows, self.encoder, self.options, remarks := Remarks())
        for warning in remarks.warnings:
            warnings.warn(warning, stacklevel=2)
        return corrected

    def corrected(
        self, rows: Any, encoder: TableEncoder, options: ReadOptions, remarks: Remarks
    ) -> Any:
        """`transform`, for rows that are read in this way."""
        if self.transfer is None:
            raise InputError(
                "This model is too old to correct rows. Search again, with another --out."
            )
        corrected, features = corrected_rows(rows, encoder, self.transfer, options, remarks)
        if warning := self.drift_of(features, remarks):
            remarks.warnings.append(warning)
        elif self.transfer.steps and len(
            odd := np.flatnonzero(unfamiliar(features, self.familiar or {}))
        ):
            remarks.warnings.append(
                f"{counted(len(odd), 'row')} of these may be corrected wrongly, as `unfamiliar`; "
                f"the first is number {odd[0] + 1:,}. The predictions mark them all."
            )
        return corrected

    def drift_of(self, features: np.ndarray, remarks: Remarks) -> str | None:
        """A warning if encoded rows, read with these `remarks`, are unlike the search's target."""
        if self.familiar is None:
            return None
        return drift(features, remarks.gaps, self.encoder, self.familiar)

    def output_names(self, outputs: int) -> Sequence[object]:
        return self.options.label if len(self.options.label) == outputs else range(outputs)

    def unknown_in(self, features: np.ndarray, gaps: Gaps) -> np.ndarray:
        """(rows,): how far each prediction rests on empty cells and unknown categories."""
        return unknown_share(self.encoder.unknown(features, gaps), self.familiar or {})

    def predicted(self, features: np.ndarray, unknown: np.ndarray) -> Prediction:
        """The ensemble's, with intervals that allow for any value in the `unknown_in` cells."""
        predicted = self.ensemble.predict(features)
        if predicted.half_widths is None:
            return predicted
        # 90% of a normal distribution lie within twice its mean deviation.
        spread = self.ensemble.label_spread_ / np.sqrt(predicted.values.shape[1])
        reach = 2 * spread * np.sqrt(unknown)[:, None]
        scale = 1 if self.interval_scale is None else self.interval_scale
        return replace(predicted, half_widths=scale * np.hypot(predicted.half_widths, reach))

    def table_of(self, features: np.ndarray, ids: np.ndarray | None, gaps: Gaps) -> pd.DataFrame:
        """`predict_table`, from encoded features. `spread` is how far the members stray."""
        unknown = self.unknown_in(features, gaps)
        predicted = self.predicted(features, unknown)
        assert predicted.agreement is not None
        spread = self.ensemble.label_spread_ if self.classes is None else None
        columns: dict[str, Any] = self.by_output("prediction", predicted.values)
        columns["confidence"] = np.round(confidence(predicted.agreement, spread), DIGITS)
        if self.classes is None:
            columns["spread"] = self._rounded(predicted.agreement)
        if self.oracle:
            columns["objective"] = ORACLE
        columns |= self._uncertainty(predicted)
        if self.familiar is not None:
            columns["unfamiliar"] = unfamiliar(features, self.familiar) | (
                unknown > RESTS_ON_UNKNOWN
            )
        table = pd.DataFrame(columns)
        for name in table.columns.difference(["objective"]) if UNREADABLE in gaps else ():
            if name == "unfamiliar":
                table.loc[gaps[UNREADABLE], name] = True
            else:
                is_number = self.classes is None or name != "prediction"
                table[name] = _blanked(table[name].to_numpy(), gaps, is_number)
        if ids is not None:
            name = self.options.id or "id"
            table.insert(0, f"id_{name}" if name in table else name, ids)
        return table

    def _uncertainty(self, predicted: Prediction) -> dict[str, np.ndarray]:
        if predicted.half_widths is not None:
            low = self.by_output("low", predicted.values - predicted.half_widths)
            return low | self.by_output("high", predicted.values + predicted.half_widths)
        if predicted.probabilities is None or self.classes is None:
            return {}
        rounded = np.round(predicted.probabilities, PROBABILITY_DIGITS)
        own = {"probability": rounded[np.arange(len(rounded)), predicted.values]}
        return own | {f"p_{c}": p for c, p in zip(self.classes.tolist(), rounded.T, strict=True)}

    def by_output(self, name: str, values: np.ndarray) -> dict[str, np.ndarray]:
        values = self._as_given(values)
        if values.ndim == 1:
            return {name: values}
        names = self.output_names(values.shape[1])
        return {f"{name}_{n}": column for n, column in zip(names, values.T, strict=True)}

    def _read(self, rows: Any) -> tuple[np.ndarray, np.ndarray | None, Gaps]:
        remarks = Remarks()
        features, ids = read_new_rows(rows, self.encoder, self.options, remarks)
        if warning := self.drift_of(features, remarks):
            warnings.warn(warning, stacklevel=3)
        for warning in remarks.warnings if UNREADABLE in remarks.gaps else ():
            warnings.warn(warning, stacklevel=3)
        return features, ids, remarks.gaps

    def _as_given(self, values: np.ndarray) -> np.ndarray:
        if self.classes is not None:
            return self.classes[values]
        return self._rounded(values[:, 0] if values.shape[1] == 1 else values)

    def _rounded(self, values: np.ndarray) -> np.ndarray:
        return np.round(values, OUTPUT_DIGITS - 1 - int(np.log10(self.ensemble.label_spread_)))


def _blanked(values: np.ndarray, gaps: Gaps, are_numbers: bool = True) -> np.ndarray:
    """With NaN, or None for a class, in the rows whose picture is broken."""
    if UNREADABLE in gaps:
        values = values.astype(float if are_numbers else object)
        values[gaps[UNREADABLE]] = np.nan if are_numbers else None
    return values
