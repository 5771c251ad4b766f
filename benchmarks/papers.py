"""The papers' experiments, cut to what two cores allow, beside the means that they print."""

import tempfile
from collections.abc import Iterator
from typing import Any

import pandas as pd

from benchmarks.page import ROOT, Folders, shown
from raydax.search import run
from raydax.spec.files import read_mapping

# Mahadevan, Mishra and Ghosh, 2018, table 1. Its `sa` has only six of the pairs.
GCA = {
    **{"none": 38.6, "pca-source": 42.2, "pca-target": 42.3, "tca": 44.1, "gfk": 43.0},
    **{"coral": 46.4, "gca1": 47.8, "gca2": 47.9, "gca3": 47.6},
    **{"cascaded-gca2": 48.1, "cascaded-gca3": 47.9},
}
# Baktashmotlagh, Harandi, Lovell and Salzmann, 2014, tables 1 and 2; and its errors on WiFi.
HELLINGER = {
    **{"none-1nn": 28.7, "none": 44.8, "kmm": 45.3, "kmm-lm": 49.3, "lm": 50.3, "siss": 51.8},
    **{"tca": 38.3, "gfk": 44.0, "dip": 53.9, "dip-cc": 54.6, "sie": 55.1, "sie-cc": 54.7},
}
WIFI = {"kmm-lm": 5.2, "siss": 4.8}
RIVALS = {"jda": 46.3, "meda": 52.7}


def searched(job: str, published: dict[str, float], **options: Any) -> pd.DataFrame:
    """The mean over the pairs, for each method and selection."""
    options = read_mapping(ROOT / "jobs" / job) | options
    with tempfile.TemporaryDirectory() as out:
        results = run(**options, workers=0, track="off", quiet=True, out=out).results
    means = results.pivot_table("mean", "method", "selection").loc[options["methods"]]
    kept = ["default"] if options["trials"] == 1 else ["default", "best", "ensemble", "oracle"]
    table = means[kept].rename(columns="`{}`".format).assign(Published=pd.Series(published))
    return table.rename(index="`{}`".format)


def gca(_: Folders) -> Iterator[pd.DataFrame]:
    yield shown(searched("gca-table.yaml", GCA, splits=3, trials=16), "Accuracy (%)")


def hellinger(_: Folders) -> Iterator[pd.DataFrame]:
    yield shown(searched("hellinger-full.yaml", HELLINGER, trials=4), "Accuracy (%)")


def wifi(_: Folders) -> Iterator[pd.DataFrame]:
    yield shown(searched("wifi.yaml", WIFI, splits=2, trials=4), "Mean error (m)", 2)


def rivals(_: Folders) -> Iterator[pd.DataFrame]:
    options = {"methods": ["jda", "meda", "ot"], "protocol": "full", "splits": 1, "trials": 1}
    yield shown(searched("all.yaml", RIVALS, **options), "Accuracy (%)")
