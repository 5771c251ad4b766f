"""Several sources: each domain of four field sets in turn is the target, and the rest the sources.

Each domain is cut to 300 seeded rows. Searches are kept in --cache, so run it once for each core
and again to print the table; `--parts` picks among pooled, shuffled and single.
"""

import argparse
import contextlib
import pickle
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from field import FieldPair, plain_predictions
from filelock import FileLock, Timeout
from learn import chosen_by, preferred_by_the_others
from records import Record, recorded, searched

from raydax.assessment.estimate import estimate
from raydax.assessment.signs import first_draw, signs_of
from raydax.data.dataset import Dataset
from raydax.engine.inputs import readers_of
from raydax.io.writing import atomic_write
from raydax.spec.conventions import CURRENT
from raydax.spec.job import Job

SETS = ("heart", "defects_promise", "hipc_flow", "emg_myo")
ROWS = 300
TRANSFER_WEIGHTS = (0, 1, 2, 4, 8, 16)
Domains = dict[str, pd.DataFrame]


def tasks(root: Path, sets: list[str]) -> Iterator[tuple[str, str, Domains, pd.DataFrame]]:
    """The set, the target's name, the sources and the target."""
    for name in sets:
        whole = {
            file.stem: pd.read_parquet(file) for file in sorted((root / name).glob("*.parquet"))
        }
        cut = {k: d.sample(ROWS, random_state=0) if len(d) > ROWS else d for k, d in whole.items()}
        for target in cut:
            yield name, target, {k: d for k, d in cut.items() if k != target}, cut[target]


def choices_of_sources(part: str, sources: Domains) -> dict[str, Domains]:
    if part == "single":
        return {name: {name: table} for name, table in sources.items()}
    if part == "pooled":
        return {"all": sources}
    rng = np.random.default_rng(list("".join(sources).encode()))
    copied = sources[rng.choice(list(sources))]
    return {"all": sources | {"shuffled": copied.assign(label=rng.permutation(copied.label))}}


def dataset_of(sources: Domains, target: pd.DataFrame) -> Dataset:
    (reader,) = readers_of(Job(label=["label"]), {"source": sources, "target": target})
    return reader.data(CURRENT).dataset


def same_rows(first: Dataset, second: Dataset) -> bool:
    sides = zip(first.domains.values(), second.domains.values(), strict=True)
    return all(np.array_equal(one.features, other.features) for one, other in sides)


def record_all(root: Path, sets: list[str], part: str, cache: Path) -> None:
    """Where leaving the shuffled source out gives the pooled search's very rows, that is reused."""
    for set_name, target, sources, table in tasks(root, sets):
        pooled = cache / f"pooled {set_name} {target} all.pickle"
        for name, chosen in choices_of_sources(part, sources).items():
            file = cache / f"{part} {set_name} {target} {name}.pickle"
            with contextlib.suppress(Timeout), FileLock(f"{file}.lock", blocking=False):
                if file.exists():
                    continue
                data = dataset_of(chosen, table)
                if pooled.exists() and same_rows(data, dataset_of(sources, table)):
                    record = pickle.loads(pooled.read_bytes()) | {"family": part}
                else:
                    record = vars(searched(part, set_name, target, data))
                atomic_write(file, pickle.dumps(record))
                print(f"{file.stem}: {record['seconds']:.1f} s", flush=True)


def plain(root: Path, sets: list[str]) -> pd.DataFrame:
    rows = {}
    for name, target, sources, table in tasks(root, sets):
        X, X_target = pd.concat(sources.values()), table.copy()
        y, y_target = X.pop("label").to_numpy(), X_target.pop("label").to_numpy()
        said = plain_predictions(FieldPair(name, target, False, X, y, X_target, y_target))
        rows[name, target] = {key: 100 * np.mean(p == y_target) for key, p in said.items()}
    return pd.DataFrame(rows).T


def figures(record: Record) -> dict:
    row = {"part": record.family, "set": record.set, "target": record.name}
    return row | {"accuracy": chosen_by(record), "seconds": record.seconds}


def by_transfer_weight(records: list[Record]) -> pd.DataFrame:
    """Each set's accuracy under each weight, and under the one that the other sets prefer."""
    grades = {
        weight: [chosen_by(r, {"transfer": weight}) for r in records] for weight in TRANSFER_WEIGHTS
    }
    means = pd.DataFrame(grades).groupby([record.set for record in records]).mean()
    left_out = [means.loc[name, pick] for name, pick in preferred_by_the_others(means).items()]
    return means.assign(**{"set left out": left_out})


def estimates(record: Record) -> Iterator[dict]:
    """With what the sources showed when left out, and without."""
    predicted, signs = first_draw(record.outcome.prediction()), signs_of(record.outcome)
    truth = record.grade(predicted.values)
    for used, given in (("with", signs), ("without", replace(signs, held_out=None))):
        value, low, high = estimate(record.pair.metric, given, predicted).figure
        row = {"held_out": used, "set": record.set, "miss": abs(value - truth)}
        yield row | {"holds": 100.0 * (low <= truth <= high), "width": high - low}


def show(means: pd.DataFrame) -> None:
    print(pd.concat([means, means.mean().to_frame("mean").T]).round(1).to_string(), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--sets", default=",".join(SETS))
    parser.add_argument("--parts", default="pooled,shuffled,single")
    parser.add_argument("--cache", type=Path, default=Path("runs/sources"))
    options = parser.parse_args()
    root, sets = options.data_dir / "field", options.sets.split(",")
    for part in options.parts.split(","):
        record_all(root, sets, part, options.cache)
    runs = pd.DataFrame(map(figures, recorded(options.cache)))
    by_task = runs.groupby(["part", "set", "target"]).accuracy
    table = plain(root, sets).join(by_task.mean().unstack("part").rename_axis([None, None]))
    if "single" in table:
        table["best single"] = by_task.max()["single"].rename_axis([None, None])
    show(table.groupby(level=0).mean())
    show(runs.pivot_table("seconds", "set", "part"))
    pooled = list(recorded(options.cache, "pooled"))
    show(by_transfer_weight(pooled))
    judged = pd.DataFrame(row for record in pooled for row in estimates(record))
    show(judged.pivot_table(index="set", columns="held_out"))


if __name__ == "__main__":
    main()
