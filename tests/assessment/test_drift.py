"""Shifted columns, unfamiliar rows and drift: what is noticed, and what must stay quiet."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from raydax.data.own import read_new_rows
from raydax.io.table import Remarks
from raydax.model.columns import Sample, shifts
from raydax.model.drift import drift, remembered
from raydax.model.unfamiliar import territory, unfamiliar
from raydax.spec.reading import ReadOptions
from tests.data.tables import load_arrays


def patients(rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(30, 80, rows).astype(float),
            "dose": rng.choice([0.1, 0.3, 0.7], rows),
            "visits": rng.lognormal(0, 1.5, rows),
            "smoker": 1.0 * (np.arange(rows) % 4 == seed % 4),
            "ward": rng.choice(list("abcdefgh"), rows),
            "pulse": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(70, 9, rows)),
        }
    )


def watcher(source, target):
    own = load_arrays(source, np.arange(source.shape[0]) % 2, target)
    Xs, Xt = (domain.features for domain in own.dataset.domains.values())
    known = remembered(Xs, Xs[:, :1], Xt, Sample.of(Xt, own.encoder, own.gaps))

    def warning(rows):
        remarks = Remarks()
        features = read_new_rows(rows, own.encoder, ReadOptions(), remarks)[0]
        return drift(features, remarks.gaps, own.encoder, known)

    return warning


@pytest.fixture(scope="module")
def warning():
    return watcher(patients(400, 0), patients(300, 1))


@pytest.mark.parametrize("rows", [1, 3, 30, 3000])
def test_fresh_samples_seldom_warn_and_other_units_always_do(warning, rows):
    assert sum(bool(warning(patients(rows, seed))) for seed in range(2, 42)) <= 2
    fresh = patients(rows, 2)
    told = warning(fresh.assign(age=fresh.age * 365))
    assert "'age'" in told
    assert not any(name in told for name in fresh.columns[1:])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"pulse": np.nan}, "in 'pulse' empty cells went from"),
        ({"age": np.nan}, "in 'age' empty cells went from 0% to 100%"),
        ({"smoker": 1.0}, "in 'smoker' values above 0 went from 25% to 100%"),
        ({"ward": "c"}, "in 'ward' 'c' went from"),
        ({"ward": "new"}, "categories that the source lacks went from 0% to 100%"),
        ({"dose": 5.0}, "in 'dose' the median went from 0.3 to 5"),
    ],
)
def test_each_kind_of_change_is_told_in_the_users_terms(warning, change, words):
    assert words in warning(patients(100, 2).assign(**change))


def test_unfamiliar_rows_warn_though_no_column_has_shifted(warning):
    fresh = patients(3, 2)
    fresh.loc[0, "age"] = fresh.loc[1, "dose"] = fresh.loc[2, "pulse"] = 5000
    assert "100% of them are marked unfamiliar" in warning(fresh)


def test_cells_that_only_the_target_leaves_empty_are_not_taken_for_the_median():
    target = patients(300, 1)
    target.loc[::2, "age"] = np.nan
    own = load_arrays(patients(300, 0), np.arange(300) % 2, target)
    Xs, Xt = (domain.features for domain in own.dataset.domains.values())
    before, after = Sample.of(Xs, own.encoder, {}), Sample.of(Xt, own.encoder, own.gaps)
    (shift,) = shifts(before.profile(), after, 0.1)
    assert (shift.column.name, shift.size, shift.in_gaps) == ("age", 0.5, True)


def test_fewer_digits_are_no_drift(warning):
    fresh = patients(3000, 2)
    assert warning(fresh.assign(dose=fresh.dose.astype(np.float32).astype(float))) is None


def test_a_shifts_size_is_nearly_kolmogorovs_distance():
    source, target = patients(2000, 0), patients(2000, 1)
    target = target.assign(age=target.age + 25, pulse=target.pulse + 5)
    own = load_arrays(source, np.arange(2000) % 2, target)
    before, after = (Sample.of(d.features, own.encoder, {}) for d in own.dataset.domains.values())
    found = {shift.column.name: shift.size for shift in shifts(before.profile(), after, 0.1)}
    assert list(found) == ["age", "pulse"]
    for name, size in found.items():
        exact = stats.ks_2samp(source[name].dropna(), target[name].dropna()).statistic
        assert size == pytest.approx(exact, abs=0.03)


def test_a_wide_sparse_table_is_watched_through_its_reduction():
    def words(seed):
        rng = np.random.default_rng(seed)
        places = np.repeat(np.arange(200), 30), (6000 * rng.random(6000) ** 4).astype(int)
        return sparse.csr_array((np.ones(6000), places), shape=(200, 6000))

    warning = watcher(words(0), words(1))
    assert warning(words(2)) is None
    assert "'x0'" in warning(words(2) * 50)


@pytest.mark.parametrize("columns", [1, 6, 500])
@pytest.mark.parametrize("offset", [0, 40])
def test_strangers_are_marked_even_together_and_a_shift_of_all_rows_is_not(columns, offset):
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(2, 300, columns)) + 3 * (np.arange(300)[:, None] % 2)
    target += offset
    target[-30:, 0] += 30
    marks = unfamiliar(target, territory(source, source[:, :1], target))
    assert marks[-30:].all()
    assert marks[:-30].mean() <= 0.02
