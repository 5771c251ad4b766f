"""The public benchmarks, downloaded once and unscaled, with the defaults that their papers use."""

# ruff: noqa: E501 (checksums)

import contextlib
import hashlib
import os
import sys
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from raydax.data.dataset import Dataset, Domain
from raydax.errors import InputError, unknown_name
from raydax.spec.benchmarks import DOMAINS


@dataclass(frozen=True)
class Download:
    """Where a benchmark's files are published, their SHA-256 by name, and their terms of use."""

    url: str
    checksums: dict[str, str]
    terms: str = ""


_GITHUB = "https://raw.githubusercontent.com/"

# The files of a benchmark with one per domain are in the order of DOMAINS.
DOWNLOADS = {
    "office-caltech10": Download(
        f"{_GITHUB}jindongwang/transferlearning/"
        "73cb050b7e8b969b9d0ebb04a9377aa033043eb2/code/BDA/data/",
        {
            "amazon_SURF_L10.mat": "df32548b994e18d364c99e1f317e1fae100597259f0423a41b90f4f68187bb1f",
            "Caltech10_SURF_L10.mat": "4f9334c8ced489d5054de97a5fd51a61f017f3bcd1f38c9a85c6d78cb9d7bda5",
            "dslr_SURF_L10.mat": "44d673c68e1d07b837893aa74dba3b986e4a6cc3fd66f0dd357683bdef059216",
            "webcam_SURF_L10.mat": "a6a9c78b4b7181dfbb58bcfd351d4ebd737f171c31247b8884948aa156d3f700",
        },
    ),
    "amazon-reviews": Download(
        f"{_GITHUB}scikit-adaptation/skada-bench/"
        "af0537050789583bd4e2697f9a431811b5a46873/data/amazon_review/",
        {
            "books_400.mat": "7a53b54f0c0e81e7ee4774d762a927399cede9a802a2409732ba00cc1c23a17a",
            "dvd_400.mat": "13a71d399f9c7ae57064952979c830455057ffd0a8da73f2c9075338d64d98ce",
            "elec_400.mat": "f1dd6e01c1eed956d3abe6493a6bb5efc95e6585b8b9b2d856c0c07e12893a35",
            "kitchen_400.mat": "b1f4e5ddfbd7b37ad2638fccbf83bd8558abf63b3e8d69a9d5bca77b1a49fed5",
        },
    ),
    "wifi": Download(
        f"{_GITHUB}xyh2016/Dataset/398f02930b1877cb48d2d24d294cdc066f1b32dd/WiFi%20dataset/",
        {
            "wifi_icdm2007_tr_99.mat": "bb6dedae4f5e57f3ef5466db831f5f619b58f3b593847fe9dbbff696ef0d9ead",
        },
        terms="Its authors allow scientific use only.",
    ),
}

_NOT_HEARD_DBM = -100.0


def load_benchmark(name: str, data_dir: Path | None) -> Dataset:
    """The benchmark kept in `data_dir/name`; missing files are downloaded there."""
    if name not in DOMAINS:
        raise unknown_name("benchmark", name, DOMAINS)
    if name == "digits":
        from raydax.data.digits import make_digits

        return make_digits()
    folder = data_folder(data_dir) / name
    if name == "wifi":
        return _wifi(folder)
    if name == "amazon-reviews":
        return Dataset(name, {d.name: d for d in _word_counts(name, folder)}, scaling="domain")
    counts = _office31(folder) if name == "office31" else _word_counts(name, folder)
    histograms = {
        d.name: Domain(d.name, d.features / d.features.sum(axis=1, keepdims=True), d.labels)
        for d in counts
    }
    return Dataset(name, histograms, scaling="domain", per_class={"dslr": 8})


def _contents(name: str, folder: Path) -> list[dict]:
    from scipy.io import loadmat

    download = DOWNLOADS[name]
    return [loadmat(fetch(download, f, folder), simplify_cells=True) for f in download.checksums]


def _floats(matrix: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(matrix, dtype=np.float64)


def _word_counts(name: str, folder: Path) -> Iterator[Domain]:
    for domain, file in zip(DOMAINS[name], _contents(name, folder), strict=True):
        yield Domain(domain, _floats(file["fts"]), file["labels"].astype(np.int64))


def _wifi(folder: Path) -> Dataset:
    fields = _contents("wifi", folder)[0]["dataset"]
    domains = {}
    for name, prefix in zip(DOMAINS["wifi"], ("src", "tar_test"), strict=True):
        signals = _floats(fields[f"{prefix}_X"].T)
        signals[signals == 0] = _NOT_HEARD_DBM
        domains[name] = Domain(name, signals, _floats(fields[f"{prefix}_labels"]))
    return Dataset(
        "wifi",
        domains,
        kind="regression",
        pairs=(("source", "target"),),
        scaling="none",
        target_rows=400,
    )


def _office31(folder: Path) -> Iterator[Domain]:
    import sklearn

    try:
        # Importing skada switches on metadata routing for the whole process.
        with sklearn.config_context():
            from skada.datasets import fetch_office31_surf
    except ImportError as error:
        raise InputError("office31 is read by skada. Run: pip install skada") from error
    unpacked = folder / "domain_adaptation_features"
    for name in DOMAINS["office31"]:
        try:
            bunch = fetch_office31_surf(name, data_home=folder)
        except (OSError, ValueError, tarfile.TarError) as error:
            # skada would take the empty folder that it leaves for a finished download.
            with contextlib.suppress(OSError):
                unpacked.rmdir()
            raise InputError(
                f"Could not get office31 ({error}).\nUnpack "
                f"domain_adaptation_features_20110616.tar.gz so that {unpacked / name} exists."
            ) from error
        yield Domain(name, _floats(bunch.X), np.asarray(bunch.y, dtype=np.int64))


def data_folder(data_dir: Path | None) -> Path:
    """The folder given, else RAYDAX_DATA, else the user's cache folder."""
    chosen = data_dir or os.environ.get("RAYDAX_DATA")
    if chosen:
        return Path(chosen).expanduser()
    import pooch

    return Path(pooch.os_cache("raydax"))


def fetch(download: Download, name: str, folder: Path) -> Path:
    """The checked file `folder/name`. A file that is there is never replaced."""
    path = folder / name
    try:
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
    except FileNotFoundError:
        _download(download, path)
        return path
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Choose another --data-dir.") from error
    if digest != download.checksums[name]:
        raise InputError(
            f"{path} is not the published file: its SHA-256 differs.\n"
            f"Remove it to have it downloaded, or replace it with {download.url}{name}"
        )
    return path


def _download(download: Download, path: Path) -> None:
    import pooch

    url = download.url + path.name
    print(f"Downloading {path.name} to {path.parent}. {download.terms}".strip(), file=sys.stderr)
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("WARNING")
    try:
        pooch.retrieve(
            url,
            f"sha256:{download.checksums[path.name]}",
            fname=path.name,
            path=path.parent,
            progressbar=sys.stderr.isatty(),
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {path.name} ({_cause(error)}).\n"
            f"Save {url} as {path}, or name the folder that has it with --data-dir."
        ) from error
    finally:
        logger.setLevel(level)


def _cause(error: Exception) -> str:
    response = getattr(error, "response", None)
    if response is not None:
        return f"the server answered {response.status_code}"
    if isinstance(error, PermissionError):
        return "the folder is not writable"
    if isinstance(error, OSError):
        return error.strerror or "no connection"
    return "what arrived has another SHA-256"
