import numpy as np
import pandas as pd
import pytest

from raydax import AutoAdapter
from raydax.errors import InputError
from raydax.predict import load_model

QUICK = {"method": "none", "trials": 1}


@pytest.fixture
def trees():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal([20, 300, 5], [2, 30, 1], (80, 3)), columns=["height", "age", "pH"])
    return X.assign(soil=rng.choice(["clay", "sand"], 80)), X.height > 20


def test_the_refusal_names_the_matches_and_its_option_works(trees):
    X, y = trees
    target = X.rename(columns={"height": "Height (m)", "age": "years", "soil": "ground"})
    with pytest.raises(InputError, match=r"--rename 'Height \(m\)=height,years=age,ground=soil'"):
        AutoAdapter(**QUICK).fit(X, y, X_target=target)
    model = AutoAdapter(**QUICK, rename="Height (m)=height,years=age,ground=soil")
    model.fit(X, y, X_target=target)
    assert np.array_equal(model.predict(target), model.predict(X))
    pd.testing.assert_frame_equal(model.transform(target), X)


@pytest.mark.parametrize(
    ("rename", "message"),
    [
        ("age=years", "comes last: years=age"),
        ("years=aeg", "Did you mean 'age'"),
        ("years", "write NEW=OLD"),
        ("years=height", "both 'years' and 'height'"),
        (None, "If it is one of 'years', give --rename"),
    ],
)
def test_a_wrong_renaming_is_explained(trees, rename, message):
    X, y = trees
    with pytest.raises(InputError, match=message):
        AutoAdapter(**QUICK, rename=rename).fit(
            X, y, X_target=X.drop(columns="age").assign(years=1)
        )


def test_another_grid_is_interpolated_where_both_have_channels(lab, high_batch, tmp_path):
    target = high_batch.measured(np.arange(1400, 1118, -2.5), name="{} nm")
    model = AutoAdapter(**QUICK, task="regression").fit(lab.measured(), lab.y, X_target=target)
    model.save(tmp_path)
    corrected = load_model(tmp_path).transform(target)
    assert list(corrected) == [f"nm{wavelength}" for wavelength in range(1120, 1300, 4)]
    assert np.abs(corrected - high_batch.measured()[corrected.columns]).max(axis=None) < 0.01


def test_numbered_columns_are_no_wavelengths(lab):
    X = lab.measured().set_axis([f"v{place}" for place in range(50)], axis=1)
    with pytest.raises(InputError, match="lacks the source's column 'v7'"):
        AutoAdapter(**QUICK, task="regression").fit(X, lab.y, X_target=X.drop(columns="v7"))


@pytest.mark.parametrize("kind", ["mixed", "shuffled", "arrays", "spectra"])
def test_with_standards_the_columns_may_differ_altogether(
    lab, high_batch, standards, kind, tmp_path
):
    def other(specimens):
        if kind == "spectra":
            return specimens.measured(np.arange(1090, 1310, 7), **{"gain": 3}).to_numpy()
        if kind == "shuffled":
            return pd.DataFrame(specimens.amounts[:, ::-1] * 50 + 3, columns=["p", "q", "r"])
        mixed = specimens.amounts @ np.random.default_rng(0).normal(size=(3, 5))
        return mixed if kind == "arrays" else pd.DataFrame(mixed).add_prefix("sensor ")

    def usual(specimens):
        frame = pd.DataFrame(specimens.amounts, columns=["water", "fat", "sugar"])
        return specimens.measured() if kind == "spectra" else frame

    target, pair = other(high_batch), (usual(standards), other(standards))
    model = AutoAdapter("coral", trials=1, task="regression")
    model.fit(usual(lab), lab.y, X_target=target, standards=pair).save(tmp_path)
    assert np.abs(load_model(tmp_path).transform(target) - usual(high_batch)).max(axis=None) < 0.03
    with pytest.raises(InputError, match="swapped"):
        model.fit(usual(lab), lab.y, X_target=target, standards=pair[::-1])


@pytest.mark.parametrize("weight", [0, 0.3])
def test_standards_make_one_lacking_column_and_keep_the_others(trees, weight):
    X, y = trees
    target = X.drop(columns="age").assign(rings=X.age / 30 + weight * X.height)
    model = AutoAdapter("coral", trials=1)
    with pytest.warns(UserWarning, match="lacks 1 column"):
        model.fit(X, y, X_target=target[8:], standards=(X[:8], target[:8]))
    pd.testing.assert_frame_equal(model.transform(target)[X.columns], X, atol=0.01)
