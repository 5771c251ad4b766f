"""What five standards give on the paired sets, and what `transform` gives a user's own model.

    python benchmarks/standards.py --data-dir DATA
    python benchmarks/standards.py --without runs/records

Errors are over that of the whole target's median, as geometric means of each set's pairs.
`--without` gives no standards, and prints accuracies on the sets of classes that records.py
has searched.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from field import FieldPair, linear
from records import Record, recorded
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from raydax import AutoAdapter
from raydax.assessment.correction import FEWEST_ROWS, MOST_CELLS, MOST_ROWS
from raydax.assessment.signs import adapts
from raydax.correcting.by_predictions import learnt_transfer
from raydax.geometry.moments import spread_rows
from raydax.geometry.transfers import kennard_stone


def paired_sets(root: Path, seed: int) -> Iterator[tuple[FieldPair, pd.DataFrame]]:
    """Each pair, whose sides are halves of the specimens; and the source's on the other side."""
    for folder in (root / "field", root / "more"):
        listed = pd.read_csv(folder / "tasks.csv")
        for row in listed[listed.paired].itertuples():
            ours, theirs = (
                pd.read_parquet(folder / row.set / f"{side}.parquet")
                for side in (row.source, row.target)
            )
            y, _ = ours.pop("label").to_numpy(), theirs.pop("label")
            a, b = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 2])
            name = f"{row.source}-{row.target}"
            pair = FieldPair(row.set, name, True, ours.iloc[a], y[a], theirs.iloc[b], y[b])
            yield pair, theirs.iloc[a]


def with_standards(whole: FieldPair, twins: pd.DataFrame, count: int) -> Iterator[dict]:
    rows = kennard_stone(whole.X.to_numpy(float), count)
    standards = whole.X.iloc[rows], twins.iloc[rows]
    ridge = make_pipeline(StandardScaler(), linear(True)).fit(whole.X.astype(float), whole.y)
    pls = GridSearchCV(PLSRegression(scale=False), {"n_components": range(1, 16)})
    own = {"ridge": ridge, "PLS": pls.fit(whole.X.astype(float), whole.y)}
    top = whole.y_target >= np.quantile(whole.y_target, 2 / 3)
    for target, kept in {"whole": slice(None), "highest third": top}.items():
        Xt, truth = whole.X_target[kept].astype(float), whole.y_target[kept]
        model = AutoAdapter(task="regression").fit(
            whole.X, whole.y, X_target=Xt, standards=standards
        )
        corrected = {
            "offset": Xt + (standards[0] - standards[1]).mean(),
            "transform": model.transform(Xt),
        }
        said = {"raydax": model.predict(Xt)}
        said |= {
            f"{name}, {how}": own[name].predict(X) for name in own for how, X in corrected.items()
        }
        errors = {name: np.abs(values - truth).mean() for name, values in said.items()}
        _, low, high = model.estimate_
        table = model.model_.predict_table(Xt)
        print(
            f"{whole.set} {whole.name}, {target}: {errors['raydax'] / whole.spread:.2f}",
            f"({low / whole.spread:.2f} to {high / whole.spread:.2f}), {model.verdict_},",
            f"{np.mean((table.low <= truth) & (truth <= table.high)):.0%} inside their intervals,",
            model.model_.summary["correction"]["name"],
            flush=True,
        )
        yield {"target": target, "set": whole.set} | {
            n: e / whole.spread for n, e in errors.items()
        }


def without_standards(record: Record) -> dict:
    """The correction that a recorded search's predictions give, on samples as in a search."""
    task, outcome = record.task, record.outcome
    Xs, Xt = (X[:, : X.shape[1] - task.marks] for X in (task.source, task.target))
    columns = np.flatnonzero([len(np.unique(values)) > 2 for values in Xs.T])
    most = int(np.clip(MOST_CELLS // Xs.shape[1], FEWEST_ROWS, MOST_ROWS))
    ours, theirs = spread_rows(len(Xs), most), spread_rows(len(Xt), most)
    said = outcome.prediction().values[0, theirs]
    transfer = learnt_transfer(
        Xs[ours], task.labels[ours], Xt[theirs], said, columns, adapts(outcome)
    )
    z = StandardScaler().fit(Xs).transform
    model = linear(False).fit(z(Xs), task.labels)
    given = {"uncorrected": z(Xt), "standardised": scale(Xt), "transform": z(transfer.apply(Xt))}
    grades = {name: record.grade(model.predict(Z)) for name, Z in given.items()}
    return {"target": record.family, "set": record.set} | grades


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path)
    parser.add_argument("--standards", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0, help="Which halves the two sides take.")
    parser.add_argument("--sets", default="corn,tablets,sugarcane_nir")
    parser.add_argument("--without", type=Path, metavar="RECORDS")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.without:
        records = recorded(options.without, "field", "narrow", "same-narrow")
        table = pd.DataFrame([without_standards(r) for r in records if not r.pair.regression])
        means = table.groupby(["target", "set"]).mean()
        print(means.round(1).to_string(), means.groupby("target").mean().round(1), sep="\n")
        return
    sets = (
        each
        for each in paired_sets(options.data_dir, options.seed)
        if each[0].set in options.sets.split(",")
    )
    table = pd.DataFrame([row for each in sets for row in with_standards(*each, options.standards)])
    means = np.log(table.set_index(["set", "target"])).groupby(["set", "target"]).mean()
    print(np.exp(means).round(3).to_string())


if __name__ == "__main__":
    main()
