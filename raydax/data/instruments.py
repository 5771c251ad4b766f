"""A target from another instrument: the bridge from its columns, and its standards."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from raydax.data import standards as checks
from raydax.data.roles import features_of
from raydax.data.standards import Standards, measured_columns, numbers_of, paired
from raydax.errors import InputError
from raydax.features.bridge import Bridge, grid_of, regridding
from raydax.features.encoders import ColumnEncoder, Numbers
from raydax.features.encoding import TableEncoder
from raydax.features.renaming import evident_matches, numbers_in
from raydax.geometry.transfers import Affine, direct, folds_of, is_spectrum, ratio
from raydax.io.table import Remarks, Table, counted, listing
from raydax.spec.reading import ReadOptions

PENALTIES = np.logspace(-6, 1, 8)
# The correlation over the standards from which two columns are taken for one.
SAME_COLUMN = 0.98


class StandardTables:
    """Both files' features. order: their row for each of ours. ids: if those matched them."""

    def __init__(self, ours: Table, theirs: Table, options: ReadOptions) -> None:
        if ours.origin == theirs.origin:
            raise InputError(f"--standards names {ours.origin} twice. Give a file for each side.")
        self.order, self.ids = paired(ours, theirs, options)
        self.ours, self.theirs = features_of(ours, options), features_of(theirs, options)
        self.both = f"--standards: {ours.origin} and {theirs.origin}"

    def inputs(self, bridge: Bridge, encoder: TableEncoder) -> np.ndarray:
        return bridge.read(self.theirs, encoder.reader(self.theirs))[1][self.order]

    def check_sides(self, encoder: TableEncoder, target: Table) -> None:
        """Where the domains' columns differ, those show which file is which."""
        names = [[c.name for c in table.columns] for table in (self.ours, target, self.theirs)]
        if set(names[0]) <= set(names[1]) and set(names[2]) & set(encoder.columns) - set(names[1]):
            raise InputError(f"{self.both} seem to be swapped. Give the source's file first.")


def bridged(
    encoder: TableEncoder,
    source: np.ndarray,
    table: Table,
    given: StandardTables | None,
    remarks: Remarks,
) -> tuple[TableEncoder, np.ndarray]:
    """The encoder with a `Bridge`, if the target's `table` of features needs one and allows it;
    and the source's features, less the channels that a target's grid does not cover.
    """
    if encoder.reduction or table.layout == "indexed":
        return encoder, source
    named = table.layout == encoder.layout == "named"
    lacking = [raw for raw in encoder.used if not (named and table.find(raw.name))]
    if not named and len(table.columns) in (len(encoder.used), len(encoder.source_columns)):
        lacking = []
    if not lacking or not all(isinstance(raw, Numbers) for raw in lacking):
        return encoder, source
    if given:
        given.check_sides(encoder, table)
    places = {raw.name: block.start for raw, block in encoder.blocks if isinstance(raw, Numbers)}
    grid = grid_of(places if named else ())
    if all(raw.name in grid for raw in lacking) and is_spectrum(
        source[:, [places[name] for name in grid]]
    ):
        bridge = regridding(grid, grid_of(column.name for column in table.columns))
        if bridge and not (given and 2 * len(bridge.outputs) < len(grid)):
            lost = grid.keys() - {*bridge.outputs}
            (remarks.warnings if 5 * len(lost) > len(grid) else remarks.notes).append(
                f"{table.origin} has other wavelengths, and is interpolated to the source's from "
                f"{bridge.outputs[0]!r} to {bridge.outputs[-1]!r}."
                + f" The source's {len(lost):,} others are left out."
                * bool(lost)
            )
            return _without(replace(encoder, bridge=bridge), source, lost)
    if given:
        outputs = {raw.name: source[:, places[raw.name]] for raw in lacking}
        encoder = replace(encoder, bridge=_by_standards(encoder, outputs, table, given, remarks))
    return encoder, source


def _without(
    encoder: TableEncoder, source: np.ndarray, names: set[str]
) -> tuple[TableEncoder, np.ndarray]:
    columns = (ColumnEncoder(c.name) if c.name in names else c for c in encoder.source_columns)
    fewer = replace(encoder, source_columns=tuple(columns))
    return fewer, np.ascontiguousarray(
        source[:, np.isin(encoder.feature_names, fewer.feature_names)]
    )


def _by_standards(
    encoder: TableEncoder,
    outputs: dict[str, np.ndarray],
    table: Table,
    given: StandardTables,
    remarks: Remarks,
) -> Bridge | None:
    """None where the table has no columns of its own, or some seem only to have been renamed."""
    reader, named = encoder.reader(table), table.layout == encoder.layout == "named"
    known = {table.find(raw.name): raw for raw in encoder.source_columns if named}
    read = {c: numbers_in(c, reader) for c in table.columns if c not in known}
    extra = {column: values for column, values in read.items() if values is not None}
    shared = [c.name for c, raw in known.items() if c and isinstance(raw, Numbers)]
    lacking = [raw for raw in encoder.used if raw.name in outputs]
    if not extra or (shared and evident_matches(lacking, list(extra), reader)):
        return None
    bridge = Bridge((*(column.name for column in extra), *shared), tuple(outputs))
    ours, theirs = numbers_of(given.ours, encoder, [*outputs]), given.inputs(bridge, encoder)
    (remarks.warnings if shared else remarks.notes).append(
        f"{table.origin} lacks {counted(len(outputs), 'column')} of the source "
        f"({listing(outputs, 3)}), which the standards derive from {listing(bridge.inputs, 3)}."
    )
    if np.isnan(ours).any() or np.isnan(theirs).any():
        raise InputError(f"{given.both} have different columns, so neither may have an empty cell.")
    sides = (np.column_stack(list(side.values())) for side in (outputs, extra))
    spectra = all(is_spectrum(np.nan_to_num(X)) for X in sides)
    places = None if spectra else _counterparts(ours, theirs[:, : len(extra)])
    # Paired in their order, they leave the choice to the transfers, of which `direct` needs none.
    if places is None and (spectra or (len(extra) == len(outputs) and not shared)):
        places = np.linspace(0, len(extra) - 1, len(outputs))
    if places is not None:
        return Bridge(bridge.inputs[: len(extra)], bridge.outputs, places)
    return replace(bridge, regression=_regression(ours, theirs)[0], kept=len(shared))


def _counterparts(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray | None:
    """The place of each of our columns among theirs, if the standards show one for each."""
    if ours.shape[1] > theirs.shape[1] or len(ours) < 4:
        return None
    A, B = (ratio(X - X.mean(axis=0), X.std(axis=0)) for X in (ours, theirs))
    likeness = np.abs(A.T @ B) / len(A)
    rows, places = linear_sum_assignment(likeness + 0.02 * np.eye(*likeness.shape), maximize=True)
    return places.astype(float) if likeness[rows, places].min() > SAME_COLUMN else None


def _regression(ours: np.ndarray, theirs: np.ndarray) -> tuple[Affine, np.ndarray]:
    """With the penalty that does best on standards left out; and what it makes of those."""
    left_out = np.empty((len(PENALTIES), *ours.shape))
    for out in folds_of(len(ours)):
        for made, penalty in zip(left_out, PENALTIES, strict=True):
            made[out] = direct(ours[~out], theirs[~out], penalty).apply(theirs[out])
    best = (ratio(left_out - ours, ours.std(axis=0)) ** 2).sum(axis=(1, 2)).argmin()
    return direct(ours, theirs, PENALTIES[best]), left_out[best]


def read_standards(
    given: StandardTables,
    encoder: TableEncoder,
    domains: Sequence[np.ndarray],
    remarks: Remarks,
) -> Standards:
    """`domains` are the features of the source and of the target."""
    if not (places := measured_columns(encoder, domains[0])):
        raise InputError("--standards correct dense columns of numbers, and the source has none.")
    names, table, bridge = list(places), given.theirs, encoder.bridge
    table = bridge.apply(table, encoder.reader(table)) if bridge else table
    ours = numbers_of(given.ours, encoder, names)
    theirs = numbers_of(table, encoder, names)[given.order]
    made = np.isin(names, bridge.outputs if bridge and bridge.regression else ())
    if bridge and bridge.regression:  # as for a specimen that it was not fitted on
        outputs = numbers_of(given.ours, encoder, list(bridge.outputs))
        left_out = _regression(outputs, given.inputs(bridge, encoder))[1]
        theirs[:, made] = left_out[:, np.isin(bridge.outputs, names)]
    ours, theirs, usable = checks.completed(ours, theirs)
    if not usable.any():
        raise InputError(f"{given.both} have no column with two specimens' values on both sides.")
    if not usable.all():
        unusable = listing(np.array(names)[~usable])
        remarks.warnings.append(f"{given.both} have too few values to correct {unusable}.")
    columns = np.array(list(places.values()))
    sides = checks.as_rows(ours[:, usable], theirs[:, usable], columns[usable].tolist(), domains[0])
    labels = given.ids or [f"row {number}" for number in given.ours.row_numbers]
    standards = Standards(sides[0], sides[1], columns[usable & ~made], labels)
    if len(standards.columns):
        _check(given, standards, domains, remarks)
    return standards


def _check(
    given: StandardTables, standards: Standards, domains: Sequence[np.ndarray], remarks: Remarks
) -> None:
    ours, theirs, *both = (
        X[:, standards.columns] for X in (standards.source, standards.target, *domains)
    )
    if problem := checks.mismatch(ours, theirs, *both):
        raise InputError(f"{given.both} {problem}.")
    if np.array_equal(standards.source, standards.target):
        remarks.warnings.append(f"{given.both} hold the same values, so they correct nothing.")
    if rows := checks.misplaced(ours, theirs):
        problem = (
            f"{given.both} do not seem to pair up in {listing(standards.names[r] for r in rows)}"
        )
        if given.ids is None:
            raise InputError(f"{problem}. Put both in one order, or name the specimens by --id.")
        remarks.warnings.append(f"{problem}. Check those ids.")


def with_own_fills(
    encoder: TableEncoder, standards: Standards, features: np.ndarray, remarks: Remarks
) -> TableEncoder:
    """An empty cell must get the source's median as the target would read it, since it is corrected
    with the rest. The target's `features` are changed to match.
    """
    ours, theirs, fills = standards.source, standards.target, {}
    gains = ratio(theirs.std(axis=0), ours.std(axis=0), 1.0)
    corrected = set(standards.columns.tolist())
    for raw, block in encoder.blocks:
        if isinstance(raw, Numbers) and (place := block.start) in corrected:
            fill = theirs[:, place].mean() + gains[place] * (raw.fill - ours[:, place].mean())
            fills[raw.name] = replace(raw, fill=float(fill))
            features[remarks.gaps.get(raw.name, []), place] = fill
    return replace(
        encoder, source_columns=tuple(fills.get(c.name, c) for c in encoder.source_columns)
    )
