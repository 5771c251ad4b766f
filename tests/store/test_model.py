import dataclasses
import fractions
import io
import json
import shutil
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import skops.io
from scipy import sparse
from sklearn.base import BaseEstimator

from raydax.errors import InputError
from raydax.methods import CORAL, GCA, Scaler
from raydax.predict import load_model
from raydax.spec.space import built_in_methods
from raydax.store import model as store
from raydax.store import model_archive
from raydax.store.model import foreign_types, model_files, save_model
from raydax.store.model_names import CLASSES
from tests.store.models import X, edit_nodes, entries, model_holding, round_trip, write_entries

FEATURES = ["leaf", "stem", "root", "soil"]


def fitted(method, plants):
    from raydax import AutoAdapter

    lab, field = plants
    return AutoAdapter(method, trials=1).fit(lab[FEATURES], lab.species, X_target=field).model_


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", built_in_methods())
def test_every_methods_model_is_saved_and_loaded_without_pickle(method, plants, tmp_path):
    model = fitted(method, plants)
    save_model(model, tmp_path)
    assert load_model(tmp_path).predict_table(plants[1]).equals(model.predict_table(plants[1]))


def test_a_damaged_model_is_refused(plants, tmp_path):
    save_model(fitted("coral", plants), tmp_path)
    file = tmp_path / "model.skops"
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path)


def test_a_type_that_is_no_estimator_must_be_trusted(plants, tmp_path):
    model = fitted("coral", plants)
    model.ensemble.pipelines_[0].note = fractions.Fraction
    save_model(model, tmp_path)
    assert "fractions.Fraction" in skops.io.get_untrusted_types(file=tmp_path / "model.skops")
    with pytest.raises(InputError, match=r"fractions\.Fraction.*--trust"):
        load_model(tmp_path)
    assert load_model(tmp_path, ["fractions.Fraction"]).method == "coral"
    assert foreign_types(tmp_path) == ["fractions.Fraction"]


@dataclasses.dataclass(frozen=True)
class Summary:
    mean: np.ndarray
    count: int = 7
    notes: list = dataclasses.field(default_factory=list)


class Span(NamedTuple):
    low: float
    high: float = 1.0


class Holder(BaseEstimator):
    def __init__(self, inner=None):
        self.inner = inner


class Renamed(GCA):
    pass


def test_the_file_names_none_of_our_modules_even_inside_a_users_estimator(tmp_path):
    inner = CORAL().fit(X, X_target=X + 1)
    loaded = round_trip(Holder([inner, CORAL]), tmp_path).inner
    np.testing.assert_array_equal(loaded[0].transform(X, "source"), inner.transform(X, "source"))
    assert loaded[1] is CORAL
    assert b"raydax." not in entries(tmp_path)["schema.json"]
    assert foreign_types(tmp_path) == [f"{__name__}.Holder"]


def test_a_class_that_moved_is_found_in_both_formats(tmp_path, monkeypatch):
    save_model(model_holding(settings=[{"adapter": "gca1"}]), tmp_path / "2")
    shutil.copytree(Path(__file__).parent / "formats/1/own/model", tmp_path / "1")
    monkeypatch.setitem(CLASSES, "gca1", Renamed)
    monkeypatch.delattr("raydax.methods.gca.GCA")
    for version in "12":
        pipelines = load_model(tmp_path / version).ensemble.pipelines_
        assert Renamed in {type(pipeline.adapter_) for pipeline in pipelines}


def test_a_new_class_needs_only_a_name(tmp_path, monkeypatch):
    monkeypatch.setitem(CLASSES, "test-summary", Summary)
    monkeypatch.setitem(CLASSES, "test-span", Span)
    keyed = [{"a": None, 3: (1.5, np.nan)}, {False: 0, True: 1}, {np.False_: 2, np.int64(4): 3}]
    scalars = [np.float32(0.1), np.int8(3), np.True_, np.str_("x")]
    matrix = sparse.random_array((9, 5), density=0.3, format="csr")
    saved = Summary(X, notes=[Span(0.5), keyed, scalars, matrix])
    loaded = round_trip([saved, X], tmp_path)
    assert loaded[0].mean is loaded[1]
    assert repr(loaded[0].notes[:3]) == repr(saved.notes[:3])
    np.testing.assert_array_equal(loaded[0].notes[3].toarray(), matrix.toarray())


def test_what_an_older_model_lacks_takes_its_default(tmp_path, monkeypatch):
    monkeypatch.setitem(CLASSES, "test-summary", Summary)
    summary, scaler = Summary(X, 1, ["a"]), Scaler(power=0.5)
    del vars(summary)["count"], vars(summary)["notes"], scaler.power
    summary, scaler = round_trip([summary, scaler], tmp_path)
    assert (summary.count, summary.notes, scaler.power) == (7, [], 1.0)


def test_a_later_model_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setitem(CLASSES, "test-span", Span)
        save_model(model_holding(Span(0)), tmp_path / "class")
        later.setattr(store, "FORMAT", store.FORMAT + 1)
        save_model(model_holding(), tmp_path / "format")
    for name in ("class", "format"):
        with pytest.raises(InputError, match="upgrade raydax"):
            load_model(tmp_path / name)


def test_an_earlier_release_gets_as_far_as_the_formats_number():
    content = skops.io.loads(model_files(model_holding())["model.skops"])
    assert json.loads(content["header"])["format"] == store.FORMAT


def test_equal_arrays_are_stored_once_and_compressed(tmp_path):
    noise = np.random.default_rng(0).random(50_000)
    loaded = round_trip([noise, noise.copy(), np.zeros(500_000)], tmp_path)
    assert (tmp_path / "model.skops").stat().st_size < 1.1 * noise.nbytes
    np.testing.assert_array_equal(loaded[1], noise)
    assert loaded[0] is not loaded[1]


def test_no_flipped_bit_or_cut_changes_a_prediction_in_silence(tmp_path):
    model = model_holding()
    data, expected = model_files(model)["model.skops"], model.predict_table(X)
    places = range(0, len(data), len(data) // 60)
    flipped = [data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :] for at in places]
    refused = 0
    for damaged in [*flipped, *(data[:at] for at in places)]:
        (tmp_path / "model.skops").write_bytes(damaged)
        try:
            assert load_model(tmp_path).predict_table(X).equals(expected)
        except InputError:
            refused += 1
    assert refused > len(places)


@pytest.mark.parametrize("content", [[], {"header": "{}"}, {"header": '{"format": 1}'}])
def test_another_programs_skops_file_is_refused(content, tmp_path):
    skops.io.dump(content, tmp_path / "model.skops")
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path)


@pytest.fixture
def low_limit(monkeypatch):
    monkeypatch.setattr(model_archive, "FREE_BYTES", 2**20)


@pytest.mark.usefixtures("low_limit")
@pytest.mark.parametrize("place", ["array", "schema", "sparse", "repeats"])
def test_a_file_that_unpacks_to_far_more_than_its_size_is_refused(place, tmp_path):
    save_model(model_holding([sparse.eye_array(2).tocsr(), *np.eye(200)]), tmp_path)
    files, zeros, nested = entries(tmp_path), bytes(2**24), io.BytesIO()
    if place == "array":
        files["0.npy"] = zeros
    elif place == "schema":
        files["schema.json"] += b" " * 2**22
    elif place == "sparse":
        with zipfile.ZipFile(nested, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("data.npy", zeros)
        files[next(name for name in files if name.endswith(".npz"))] = nested.getvalue()
    else:
        files["0.npy"] = zeros[: 2**18]
    write_entries(tmp_path, files)
    if place == "repeats":
        edit_nodes(tmp_path, lambda n: n.get("type") == "numpy" and n.update(file="0.npy"))
    with pytest.raises(InputError, match="past the limit of 1 MiB"):
        load_model(tmp_path)


@pytest.mark.usefixtures("low_limit")
def test_a_true_model_that_compresses_too_well_still_opens(tmp_path):
    assert round_trip(np.zeros(2**20), tmp_path).shape == (2**20,)


def test_one_id_for_two_objects_is_damage(tmp_path):
    save_model(model_holding(), tmp_path)
    edit_nodes(tmp_path, lambda node: node.update(__id__=1))
    with pytest.raises(InputError, match="one id"):
        load_model(tmp_path)
