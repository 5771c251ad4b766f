import hashlib
import itertools
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from scipy.io import savemat
from scipy.linalg import fractional_matrix_power
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from raydax.data.benchmarks import Download, data_folder, fetch, load_benchmark
from raydax.errors import InputError
from raydax.spec.benchmarks import DOMAINS


def test_digits_never_change():
    """Output folders hold this data's fingerprint, so another value here stops them resuming."""
    digest = hashlib.sha256()
    for domain in load_benchmark("digits", None).domains.values():
        digest.update(domain.features.astype("<f8").tobytes())
        digest.update(domain.labels.astype("<i8").tobytes())
    assert digest.hexdigest()[:16] == "d4c493aa948f8e75"


def test_digits_are_cut_evenly_and_called_synthetic():
    digits = load_benchmark("digits", None)
    counts = np.array([np.bincount(domain.labels) for domain in digits.domains.values()])
    assert tuple(digits.domains) == DOMAINS["digits"]
    assert counts.sum() == 1797
    assert np.ptp(counts, axis=0).max() <= 1
    assert "synthetic" in digits.notes[0]


def test_adaptation_matters_on_digits():
    def covariance(rows, power):
        return fractional_matrix_power(np.cov(rows.T) + np.eye(64), power)

    plain, coral = [], []
    for source, target in itertools.permutations(
        load_benchmark("digits", None).domains.values(), 2
    ):
        mean, spread = source.features.mean(axis=0), source.features.std(axis=0)
        Xs, Xt = (source.features - mean) / spread, (target.features - mean) / spread
        plain.append(SVC(kernel="linear").fit(Xs, source.labels).score(Xt, target.labels))
        svm = SVC(kernel="linear").fit(
            Xs @ covariance(Xs, -0.5) @ covariance(Xt, 0.5), source.labels
        )
        coral.append(svm.score(Xt - Xt.mean(axis=0), target.labels))
    assert np.mean(coral) > np.mean(plain) + 0.1


def test_office_caltech(data_dir):
    office = load_benchmark("office-caltech10", data_dir)
    sizes = {name: len(domain.labels) for name, domain in office.domains.items()}
    assert sizes == {"amazon": 958, "caltech": 1123, "dslr": 157, "webcam": 295}
    assert (office.scaling, office.per_class) == ("domain", {"dslr": 8})
    for domain in office.domains.values():
        np.testing.assert_allclose(domain.features.sum(axis=1), 1)
        assert set(domain.labels) == set(range(1, 11))


def test_amazon_reviews(data_dir):
    reviews = load_benchmark("amazon-reviews", data_dir)
    assert tuple(reviews.domains) == DOMAINS["amazon-reviews"]
    assert reviews.domains["books"].features.shape == (2000, 400)
    assert set(reviews.domains["dvd"].labels) == {0, 1}


def test_wifi_rows_line_up_with_their_places(data_dir):
    wifi = load_benchmark("wifi", data_dir)
    source, target = wifi.domains.values()
    assert (source.features.shape, target.labels.shape) == ((621, 99), (3128, 2))
    assert (wifi.kind, wifi.scaling, wifi.target_rows) == ("regression", "none", 400)
    assert source.features.max() < 0
    nearest = cdist(target.features[::10], source.features).argmin(axis=1)
    error = np.linalg.norm(source.labels[nearest] - target.labels[::10], axis=1).mean()
    assert error < cdist(target.labels[::10], source.labels).mean() / 3


def test_office31_is_read_by_skada_which_changes_no_setting(tmp_path):
    root = tmp_path / "office31" / "domain_adaptation_features"
    for domain, category in itertools.product(DOMAINS["office31"], ("bike", "mug")):
        folder = root / domain / "interest_points" / category
        folder.mkdir(parents=True)
        name = "histogram_0001.SURF_SURF.amazon_800.SURF_SURF.mat"
        savemat(folder / name, {"histogram": np.full((1, 800), 2)})
    script = f"""
import importlib.util, sklearn
from raydax.data.benchmarks import load_benchmark
if importlib.util.find_spec("skada"):
    dslr = load_benchmark("office31", {str(tmp_path)!r}).domains["dslr"]
    print(dslr.labels, dslr.features.max(), sklearn.get_config()["enable_metadata_routing"])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    if not printed:
        pytest.skip("skada is not installed")
    assert printed == "[0 1] 0.00125 False\n"


def test_a_misspelt_benchmark_gets_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'wifi'"):
        load_benchmark("wfi", None)


def test_the_option_comes_before_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("RAYDAX_DATA", str(tmp_path / "variable"))
    assert data_folder(None) == tmp_path / "variable"
    assert data_folder(tmp_path) == tmp_path


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """On a loopback server: good.mat as published, changed.mat altered, and gone.mat absent."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "good.mat").write_bytes(b"published")
    (tmp_path / "changed.mat").write_bytes(b"altered")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        digest = hashlib.sha256(b"published").hexdigest()
        checksums = dict.fromkeys(("good.mat", "changed.mat", "gone.mat"), digest)
        yield Download(f"http://127.0.0.1:{server.server_port}/", checksums, "Science only.")
        server.shutdown()


def test_a_file_is_downloaded_once_with_its_terms(archive, tmp_path, capsys):
    assert fetch(archive, "good.mat", tmp_path / "cache").read_bytes() == b"published"
    assert "Science only." in capsys.readouterr().err
    (tmp_path / "good.mat").unlink()
    assert fetch(archive, "good.mat", tmp_path / "cache").read_bytes() == b"published"


@pytest.mark.parametrize(("name", "cause"), [("gone.mat", "404"), ("changed.mat", "SHA-256")])
def test_a_failed_download_says_which_file_to_put_where(archive, tmp_path, name, cause):
    with pytest.raises(InputError, match=cause) as error:
        fetch(archive, name, tmp_path / "cache")
    assert f"Save {archive.url}{name} as {tmp_path / 'cache' / name}" in str(error.value)
    assert not list((tmp_path / "cache").iterdir())


def test_another_file_of_that_name_is_refused_and_kept(archive, tmp_path):
    with pytest.raises(InputError, match="not the published file"):
        fetch(archive, "changed.mat", tmp_path)
    assert (tmp_path / "changed.mat").read_bytes() == b"altered"
