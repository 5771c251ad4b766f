import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV

from raydax import AutoAdapter
from raydax.errors import InputError
from raydax.predict import load_model

OTHER = {"gain": 1.2, "offset": -0.4, "seed": 1}


def fitted(lab, target, standards, method="coral", trials=1, **options):
    model = AutoAdapter(method, task="regression", trials=trials, **options)
    return model.fit(lab.measured(), lab.y, X_target=target, standards=standards)


def miss(predictions, specimens):
    return np.abs(predictions - specimens.y).mean()


def test_standards_tell_a_high_batch_from_an_offset_that_hides_it(lab, high_batch, standards):
    target, pair = high_batch.measured(**OTHER), (standards.measured(), standards.measured(**OTHER))
    model = fitted(lab, target, pair, "auto", 24)
    assert miss(model.predict(target), high_batch) < 0.1
    assert model.verdict_ == "good"
    assert "from 6 standards" in model.model_.summary["headline"]
    own = RidgeCV([1e-4]).fit(lab.measured(), lab.y)
    assert miss(own.predict(target), high_batch) > 1
    assert miss(own.predict(model.transform(target)), high_batch) < 0.1


def test_standards_that_disagree_spoil_the_verdict(lab, standards):
    sloppy = type(standards)(standards.amounts + np.random.default_rng(0).normal(0, 0.5, (6, 3)))
    pair = standards.measured(), sloppy.measured(**OTHER)
    model = fitted(lab, lab.measured(**OTHER), pair, "none")
    assert "standards-disagree" in model.model_.summary["findings"]


def test_standards_that_show_no_difference_leave_the_target_alone(lab, high_batch, standards):
    target = high_batch.measured()
    model = fitted(lab, target, (standards.measured(), standards.measured(seed=1)))
    pd.testing.assert_frame_equal(model.transform(target), target, check_exact=True)


def test_a_saved_model_corrects_one_row_as_it_does_all(lab, high_batch, standards, tmp_path):
    target = high_batch.measured(**OTHER).to_numpy()
    model = fitted(lab, target, (standards.measured(), standards.measured(**OTHER)))
    model.save(tmp_path)
    loaded, together = load_model(tmp_path), model.transform(target)
    assert np.array_equal(np.vstack([loaded.transform(row[None]) for row in target]), together)
    assert np.array_equal(loaded.predict(target), model.predict(target))
    assert np.abs(together - high_batch.measured().to_numpy()).max() < 0.02


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda ours, theirs: (theirs, ours), "swapped"),
        (lambda ours, theirs: (ours, theirs[:4]), "6 rows and 4"),
        (lambda ours, theirs: (ours, theirs[::-1]), "one order"),
        (lambda ours, theirs: (ours[:1], theirs[:1]), "two specimens or more"),
        (lambda ours, theirs: (ours, theirs.iloc[:, 1:]), "lacks the source's column 'nm1100'"),
        (lambda ours, theirs: ours, "give a pair"),
    ],
)
def test_standards_that_do_not_match_are_refused(lab, standards, spoil, message):
    pair = spoil(standards.measured(), standards.measured(**OTHER))
    with pytest.raises(InputError, match=message):
        fitted(lab, lab.measured(**OTHER), pair)


def test_equal_standards_cannot_vouch_for_a_target_that_lies_apart(lab, high_batch, standards):
    twice = standards.measured(), standards.measured()
    with pytest.raises(InputError, match="same values"):
        fitted(lab, high_batch.measured() + 1, twice)
    with pytest.warns(UserWarning, match="same values"):
        fitted(lab, high_batch.measured(), twice)


@pytest.fixture
def files(lab, high_batch, standards, tmp_path):
    def saved(name, frame, **columns):
        ids = [f"{row:03}" for row in range(len(frame))]
        frame.assign(sample=ids, **columns)[:: -1 if name == "b" else 1].to_csv(
            path := tmp_path / f"{name}.csv", index=False
        )
        return path

    return {
        "source": saved("old", lab.measured(), fat=lab.y),
        "target": saved("new", high_batch.measured(**OTHER), fat=high_batch.y),
        "standards": [saved("a", standards.measured()), saved("b", standards.measured(**OTHER))],
        "label": "fat",
        "id": "sample",
        "methods": "none,gca1",
        "trials": 1,
    }


def test_ids_match_the_standards_and_they_belong_to_the_search(search, files, high_batch):
    result = search(**files)
    assert result.model.method == "gca1"
    corrected = result.transform(files["target"])
    assert corrected["sample"][0] == "000"
    assert np.abs(corrected.iloc[:, :-2] - high_batch.measured()).max(axis=None) < 0.02
    with pytest.raises(InputError, match="other standards"):
        search(**files | {"standards": None})
    theirs = files["standards"][1]
    with pytest.raises(InputError, match="twice"):
        search(**files | {"standards": [theirs, theirs]})
    theirs.write_text(theirs.read_text().replace(",003\n", ",033\n"))
    with pytest.raises(InputError, match=r"only .*a\.csv has the sample '003'"):
        search(**files)


def test_each_target_has_its_own_standards(search, lab, standards):
    looks = {"north": OTHER, "south": {"offset": 0.5}}
    result = search(
        source=lab.measured().assign(fat=lab.y),
        target={name: lab.measured(**look) for name, look in looks.items()},
        standards=[standards.measured(**look) for each in looks.values() for look in ({}, each)],
        label="fat",
        methods="coral",
        trials=1,
    )
    for name, look in looks.items():
        corrected = result.targets[name].transform(lab.measured(**look))
        assert np.abs(corrected - lab.measured()).max(axis=None) < 0.02


def test_classes_with_other_units_gaps_and_categories(plants):
    (lab, _), names = plants, ["leaf", "stem", "root"]
    X, y = lab[[*names, "soil"]], lab.species
    target = X.assign(stem=X.stem * 1000 + 7)
    pair = X.loc[2:7, names], target.loc[2:7, names]
    model = AutoAdapter(trials=6).fit(X, y, X_target=target[y == "oak"], standards=pair)
    pd.testing.assert_frame_equal(model.transform(target), X, atol=1e-6)
    assert model.score(target, y) > 0.97


def test_bias_and_slope_are_those_of_a_line(search, lab, high_batch):
    target = high_batch.measured(**OTHER)
    result = search(lab.measured(), lab.y, target, high_batch.y, methods="none", trials=1)
    said, (output,) = result.predictions.prediction, result.summary["graded"]["residuals"]
    assert output["bias"]["value"] == pytest.approx(np.mean(said - high_batch.y))
    assert output["slope"]["value"] == pytest.approx(np.polyfit(said, high_batch.y, 1)[0])


def test_a_jump_or_a_spike_is_unfamiliar(lab, high_batch, standards):
    target = high_batch.measured(**OTHER)
    model = fitted(lab, target, (standards.measured(), standards.measured(**OTHER))).model_
    target.iloc[0, 25:] += 0.03
    target.iloc[1, 10] += 0.03
    assert np.flatnonzero(model.predict_table(target).unfamiliar).tolist() == [0, 1]
    with pytest.warns(UserWarning, match="2 rows of these may be corrected wrongly"):
        model.transform(target)


@pytest.mark.charts
def test_the_report_draws_mean_spectra_and_names_the_transfers(search, files):
    out = search(**files | {"methods": "coral"}).out
    assert "Mean spectra after correction" in (out / "figures/correction-after.svg").read_text()
    page = (out / "report.html").read_text()
    assert "Piecewise, filtered" in page
    assert "Slope (should be 1)" in page


def test_the_suggested_standards_are_the_extreme_rows(search, files, lab):
    summary = search(**files | {"standards": None, "methods": "none"}).summary
    X = lab.measured().to_numpy()
    ends = np.unravel_index(np.linalg.norm(X[:, None] - X, axis=2).argmax(), (50, 50))
    first = summary["correction"]["suggested_standards"][:2]
    assert {row["row"] for row in first} == {end + 2 for end in ends}
