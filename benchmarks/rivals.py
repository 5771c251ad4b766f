"""The two measurements of docs/rivals.md that a plain search does not make.

`transport` runs `ot` under its paper's protocol. `auto` asks whether a batch of the rivals would
improve `auto`'s choice, and what it would cost.
"""

import argparse
import dataclasses
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from learn import chosen_by, preferred_by_the_others
from records import FIELD, Record, pairs_of, searched
from sklearn.preprocessing import scale

from raydax.choosing.blends import VOTERS
from raydax.data.benchmarks import load_benchmark
from raydax.data.dataset import Dataset, Domain
from raydax.data.protocol import DEFAULT_PER_CLASS, make_draws
from raydax.geometry.moments import spread_rows
from raydax.methods import NearestNeighbours, OptimalTransport
from raydax.methods.memo import Memo
from raydax.spec.objectives import BLEND
from raydax.spec.space import Setting, load_space
from raydax.trials.running import run_trials

DRAWS = 10
GRID = list(itertools.product((0.3, 1.0, 3.0), (0.0, 3.0, 10.0, 30.0)))
MOST_ROWS, OFFICE_PAIRS = 600, 4
RIVALS = ("jda", "meda", "ot")
# The first is how the papers scale; `auto`'s opening uses the others most.
VIEWS: list[Setting] = [
    {"scaling": "domain"},
    {"scaling": "domain", "power": 0.5},
    {"scaling": "domain", "power": 0.5, "ratios": True},
    {"scaling": "source", "power": 0.5},
]


def transport_draws(source: Domain, target: Domain, per_class: int) -> Iterator[dict[str, float]]:
    """Accuracy on one half of the target, where the other half's labels choose the setting."""
    Xs, Xt = scale(source.features), scale(target.features)
    options = {"source": source.name, "target_rows": None, "folds": 2, "seed": 0}
    draws = make_draws(source.labels, len(Xt), per_class=per_class, splits=DRAWS, **options)
    for seed, draw in enumerate(draws):
        X, y = Xs[draw.source_rows], source.labels[draw.source_rows]
        with (memo := Memo()).in_use():
            memo.adopt(X, b"source")
            memo.adopt(Xt, b"target")
            moved = [OptimalTransport(*pair).fit_transform(X, y, X_target=Xt) for pair in GRID]
        hits = np.array([NearestNeighbours().fit(Z, y).predict(Xt) for Z in [*moved, X]])
        halves = np.array_split(np.random.default_rng(seed).permutation(len(Xt)), 2)
        choosing, tested = (100 * (hits == target.labels)[:, half].mean(axis=1) for half in halves)
        entropic = [place for place, (_, lasso) in enumerate(GRID) if not lasso]
        yield {
            "none": tested[-1],
            "entropy only": tested[max(entropic, key=lambda place: choosing[place])],
            "group lasso": tested[choosing[:-1].argmax()],
            "default": tested[GRID.index((OptimalTransport().reg, OptimalTransport().group_lasso))],
        }


def transport(data_dir: Path) -> None:
    office = load_benchmark("office-caltech10", data_dir)
    table = pd.DataFrame()
    for source, target in itertools.permutations(office.domains.values(), 2):
        per_class = office.per_class.get(source.name, DEFAULT_PER_CLASS)
        draws = transport_draws(source, target, per_class)
        table[f"{source.name}:{target.name}"] = pd.DataFrame(draws).mean()
    print(table.assign(mean=table.mean(axis=1)).T.round(1).to_string())


def capped(data: Dataset) -> Dataset:
    def cut(domain: Domain) -> Domain:
        rows = spread_rows(len(domain.features), MOST_ROWS)
        return Domain(domain.name, domain.features[rows], domain.labels[rows])

    return dataclasses.replace(data, domains={name: cut(d) for name, d in data.domains.items()})


def batches() -> dict[str, list[Setting]]:
    """Each rival's default on four views of the data, and one batch that mixes them."""
    alone = {name: [load_space(name).default() | view for view in VIEWS] for name in RIVALS}
    return alone | {"mixed": [alone["meda"][0], *(alone[name][1] for name in RIVALS)]}


def with_batch(record: Record, settings: list[Setting]) -> tuple[float, float]:
    """`auto`'s accuracy once these are its last voters, and their share of its CPU time."""
    task, memo, first = record.task, Memo(), len(record.trials)
    # What every trial's scores share is `auto`'s cost already.
    run_trials(task, [(0, {"classifier": "ridge"})], BLEND, memo)
    start = time.process_time()
    added = run_trials(task, list(enumerate(map(task.effective, settings), first)), BLEND, memo)
    seconds = time.process_time() - start
    assert all(trial.complete for trial in added), [trial.reason for trial in added]
    trials, place = sorted(record.trials.values(), key=lambda t: t.number), VOTERS - len(added)
    trials[place:place] = added
    joined = dataclasses.replace(record, trials={trial.number: trial for trial in trials})
    return chosen_by(joined), seconds / record.seconds


def auto(data_dir: Path) -> None:
    import ot  # noqa: F401 (so that no pair's time includes the import)

    field = (pair for pair in pairs_of(FIELD, data_dir) if not pair[0].regression)
    office = itertools.islice(pairs_of("office", data_dir), 0, None, 12 // OFFICE_PAIRS)
    grades, costs = {}, {}
    for pair, data in itertools.chain(field, office):
        set_name, name = pair.set, pair.name
        record = searched(FIELD, set_name, name, capped(data()))
        tried = {batch: with_batch(record, settings) for batch, settings in batches().items()}
        grades[set_name, name] = {"auto": chosen_by(record)} | {b: v[0] for b, v in tried.items()}
        costs[set_name, name] = {batch: 100 * value[1] for batch, value in tried.items()}
        print(set_name, name, pd.Series(grades[set_name, name]).round(1).to_dict(), flush=True)
    by_set, cost = (pd.DataFrame(table).T.groupby(level=0).mean() for table in (grades, costs))
    picks = preferred_by_the_others(by_set)
    by_set["left out"] = [by_set.at[name, pick] for name, pick in picks.items()]
    by_set.loc["mean"] = by_set.mean()
    print(by_set.round(2).to_string(), f"\npicked by the other sets: {picks}")
    print("CPU time added, in percent of auto's:", cost.mean().round().to_dict())


def main() -> None:
    measurements = {"transport": transport, "auto": auto}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=measurements)
    parser.add_argument("--data-dir", type=Path, required=True)
    options = parser.parse_args()
    measurements[options.measurement](options.data_dir)


if __name__ == "__main__":
    main()
