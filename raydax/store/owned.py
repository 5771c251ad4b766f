"""The one list of what a search owns in its folder."""

from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Literal

# When an output is sure to be written: always, given target labels, or on a user's own data.
# A user's file that has the name of one that is not sure stops no search.
When = Literal["always", "graded", "modelled", "sometimes"]

# Of several targets. The page is report.html, unless that is the report of the first target.
RANKING_TABLE, RANKING_PAGE = "targets.csv", "targets.html"
RANKING = {RANKING_TABLE, RANKING_PAGE, "targets.xlsx"}
JOURNAL = "optuna.journal"
# A table's .xlsx twin, for text that looks like a formula, comes with its line.
OUTPUTS: dict[str, When] = {
    "results.csv": "always",
    "trials.csv": "always",
    "report.html": "always",
    JOURNAL: "always",
    "scores.csv": "graded",
    "metrics.csv": "sometimes",
    "results.tex": "graded",
    "significance.csv": "sometimes",
    "predictions.csv": "modelled",
    "summary.json": "sometimes",
    "disagreements.csv": "sometimes",
    "figures/*.svg": "always",
    "model/*": "modelled",
    RANKING_TABLE: "sometimes",
    RANKING_PAGE: "sometimes",
}
# In model/, with its version and a digest of its code.
MODEL_WHEEL = "raydax-*+model.*.whl"
MANIFEST = "search.yaml"
TAUGHT_LABELS = "taught-labels.json"
AUDITS = "audits.json"
LOCK = ".lock"
# Holds the ledger, and a second copy of the manifest.
PRIVATE = ".raydax"
RECORDS = ("batches", "pairs", "views")


def is_output(name: str) -> bool:
    if name.endswith(".xlsx") and name.removesuffix(".xlsx") + ".csv" in OUTPUTS:
        return True
    inside = ".." not in PurePosixPath(name).parts
    return inside and any(fnmatchcase(name, pattern) for pattern in OUTPUTS)


def is_record(name: str) -> bool:
    return name.partition("/")[0] in RECORDS and fnmatchcase(name, "*/[0-9]*.npz")
