"""The benchmarks' tables as the manual has them. The README's are copied from those."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]
FIGURES, README = ROOT / "docs/figures.md", ROOT / "README.md"
MEAN = "Mean of those"
PLAIN = ["`linear`", "`z-linear`", "Forest", "Boosting"]


class Folders(NamedTuple):
    data: Path
    records: Path


def mean(table: pd.DataFrame, by: object, geometric: bool = False) -> pd.DataFrame:
    if geometric:
        return np.exp(mean(np.log(table), by))
    return table.groupby(by, sort=False).mean()


def shown(table: pd.DataFrame, title: str, digits: int = 1) -> pd.DataFrame:
    """With its fractions as text. `title` heads the column of the rows' names."""

    def text(cell: object) -> object:
        return "" if pd.isna(cell) else f"{cell:.{digits}f}" if isinstance(cell, float) else cell

    return table.map(text).rename_axis(title)


def of_rows(rows: dict[str, Sequence[object]], *header: str) -> pd.DataFrame:
    return shown(pd.DataFrame.from_dict(rows, orient="index", columns=header[1:]), header[0])


def markdown(table: pd.DataFrame) -> str:
    header = [table.index.name, *table.columns]
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *table.itertuples())]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _block(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- figures: {name} -->\n)(?:(?!<!--).)*(?=<!-- end -->)", re.S)


def block(page: Path, name: str) -> str:
    (text,) = _block(name).findall(page.read_text("utf-8"))
    return text


def published(name: str) -> list[pd.DataFrame]:
    """The tables that the page has now, as text."""
    tables = []
    for text in re.findall(r"(?m)(?:^\|.*\n)+", block(FIGURES, name)):
        header, _, *rows = (
            [c.strip() for c in line.split("|")[1:-1]] for line in text.splitlines()
        )
        tables.append(pd.DataFrame(rows, columns=header).set_index(header[0]))
    return tables


def headline() -> str:
    """The means, and each real set on which a plain model is a point, or 5%, better."""
    (classes, quantities), (pictures,) = published("field"), published("media")[:1]
    left_out, taught = published("left-out"), published("labels")
    rows, losses = {}, {}
    for kind, (table, title) in enumerate(
        [
            (classes, "Six real sets of classes: accuracy (%)"),
            (quantities, "Three of quantities: error, where a constant has 1"),
        ]
    ):
        numbers = table.apply(pd.to_numeric)
        best = numbers[PLAIN].idxmin(axis=1) if kind else numbers[PLAIN].idxmax(axis=1)
        for name, plain in best.items():
            ours, theirs = numbers.loc[name, ["`auto`", plain]]
            figures = [table.at[name, plain], table.at[name, "`auto`"]]
            if name == MEAN:
                unseen = left_out[kind]["Left out"].iloc[0]
                rows[title] = [*figures, unseen, taught[kind]["10"].iloc[0]]
            elif ours > 1.05 * theirs if kind else ours < theirs - 1:
                losses[f"A loss: {name}, {'error' if kind else 'accuracy'}"] = [*figures, "", ""]
    for name, (plain, ours) in pictures.iterrows():
        if name == MEAN:
            rows["Four of pictures and text: accuracy (%)"] = [plain, ours, "", ""]
        elif float(ours) < float(plain) - 1:
            losses[f"A loss: {name}, accuracy"] = [plain, ours, "", ""]
    header = "Data", "Best plain model", "raydax", "On sets left out", "With ten labels"
    ratio = published("usual-stack")[0]["Ratio"].iloc[0]
    speed = (
        f"A CORAL search is {ratio} as fast as one built from Ray Tune, Optuna, MLflow and skada."
    )
    return f"{markdown(of_rows(rows | losses, *header))}\n\n{speed}\n"


def _replace(page: Path, name: str, text: str) -> None:
    page.write_text(_block(name).sub(lambda _: text, page.read_text("utf-8")), "utf-8")


def publish(name: str, tables: list[pd.DataFrame]) -> None:
    parts = [*map(markdown, tables), f"From `python -m benchmarks {name}`.\n"]
    _replace(FIGURES, name, "\n\n".join(parts))
    _replace(README, "headline", headline())
