"""What a column is taken for: each misleading kind in its varieties, and ordinary data unharmed."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from raydax.data.folder import load_folder
from raydax.data.own import sources_from
from raydax.errors import InputError
from raydax.features.encoding import TableEncoder
from raydax.spec.reading import ReadOptions
from tests.data.tables import load_arrays, load_own

ROWS = 300


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def rows(rng, by_class=False, count=ROWS):
    y = rng.integers(2, size=count)
    y = np.sort(y) if by_class else y
    X = rng.normal(size=(count, 4)) + 1.1 * y[:, None]
    return pd.DataFrame(X.round(3)).add_prefix("x").assign(y=y)


def load(source, target, **options):
    return load_own(source, target, ReadOptions(label=["y"], **options))


def decided(own):
    return {(decision.column, decision.kind) for decision in own.decisions}


def features(own):
    return np.vstack([domain.features for domain in own.dataset.domains.values()])


def stored(encoder):
    return TableEncoder.from_dict(json.loads(json.dumps(encoder.to_dict(), allow_nan=False)))


CLOCKS = {
    "counter": lambda rng: np.arange(ROWS) + 1000,
    "countdown": lambda rng: np.arange(ROWS)[::-1],
    "with skips": lambda rng: rng.geometric(0.6, ROWS).cumsum(),
    "seconds": lambda rng: rng.uniform(50, 70, ROWS).cumsum().round(2),
    "loose": lambda rng: rng.uniform(0, 9, ROWS).cumsum(),
    "exact": lambda rng: np.arange(ROWS) / 4,
    "pauses": lambda rng: (rng.normal(9, 1, ROWS) + 5e3 * (np.arange(ROWS) % 75 == 0)).cumsum(),
    "unix": lambda rng: 1_750_000_000 + rng.integers(20, 40, ROWS).cumsum(),
    "gaps": lambda rng: np.where(rng.random(ROWS) < 0.03, np.nan, np.arange(ROWS)),
}


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)
def test_a_clock_is_left_out_whatever_its_name(rng, clock, shuffled):
    source, target = (rows(rng, by_class).assign(v=clock(rng)) for by_class in (True, False))
    source = source.sample(frac=1, random_state=0) if shuffled else source
    own = load(source, target)
    assert [(d.column, d.kind, d.option) for d in own.decisions] == [("v", "left out", "--as-is v")]
    np.testing.assert_array_equal(features(own), features(load(source, target, ignore=["v"])))
    for overruled in ({"as_is": ["v"]}, {"skip": ["clocks"]}):
        assert "v" in load(source, target, **overruled).encoder.columns


def test_a_clock_with_uneven_steps_is_told_by_its_name_or_by_the_target(rng):
    source, target = rows(rng, by_class=True), rows(rng)
    for name in ("elapsed_s", "t", "RunOrder", "v"):
        timed = [s.assign(**{name: rng.exponential(60, ROWS).cumsum()}) for s in (source, target)]
        if name != "v":
            assert decided(load(*timed)) == {(name, "left out")}
    with pytest.raises(InputError, match=r"'v' looks like a clock.*--ignore v.*--as-is v"):
        load(*timed)
    assert "v" in load(*timed, as_is=["v"]).encoder.columns
    days = [side.assign(day=np.arange(ROWS) // 30) for side in (source, target)]
    assert decided(load(*days)) == {("day", "left out")}


@pytest.mark.parametrize("count", [60, ROWS])
@pytest.mark.parametrize("start", [0, 10**5])
@pytest.mark.parametrize(
    "step", [lambda rng, n: rng.exponential(9, n), lambda _, n: np.arange(n) % 10 == 0]
)
def test_a_clock_that_could_be_a_feature_is_refused_by_the_target(rng, step, start, count):
    source = rows(rng, True, count).assign(v=step(rng, count).cumsum())
    with pytest.raises(InputError, match="'v' looks like a clock"):
        load(source, rows(rng).assign(v=start + step(rng, ROWS).cumsum()))


def test_a_clock_in_a_series_of_rising_quantities(rng):
    source, target = rows(rng), rows(rng)
    source = source.assign(y=source.x0 + rng.normal(0, 0.5, ROWS)).sort_values("y")
    own = load(*(side.assign(v=60 * np.arange(ROWS)) for side in (source, target)))
    assert decided(own) == {("y", "quantity"), ("v", "left out")}


def test_ids_are_left_out(rng):
    ids = {"n": rng.permutation(ROWS), "PatientID": rng.choice(10**7, ROWS, replace=False)}
    ids["tag"] = [f"S{i}" for i in range(ROWS)]
    own = load(rows(rng).assign(**ids), rows(rng).assign(**ids))
    assert decided(own) == {(name, "left out") for name in ids}


@pytest.mark.parametrize(
    "layout",
    [
        "%Y%m%d",
        "%Y%m%d%H%M",
        "%d%m%Y",
        "%y%m%d",
        "%Y%m",
        "%d.%m.%Y",
        "%Y-%m-%d",
        "%b %d, %Y",
        "%H:%M",
    ],
)
def test_dates_are_left_out(rng, layout):
    def dated(first):
        days = pd.Timestamp(first) + pd.to_timedelta(2 * rng.integers(70, size=ROWS) * 1441, "min")
        texts = days.strftime(layout)
        return rows(rng).assign(v=texts.astype(int) if texts[0].isdigit() else texts)

    assert decided(load(dated("2025-08-01"), dated("2025-12-01"))) == {("v", "left out")}


@pytest.mark.parametrize("sides", ["source", "target", "source target"])
@pytest.mark.parametrize(
    ("code", "centre", "spread"),
    [
        (-999, 0, 1),
        (-9999, 40_000, 9_000),
        (-999, 0, 1000),
        (9999, 130, 20),
        (999, 130, 20),
        (99, 3, 1),
        (-999.25, 2.5, 0.2),
        (9.96921e36, 280, 10),
        (-32768, 0, 100),
        (-1, 50, 10),
        (-500, 0, 1),
        (0, 1013, 5),
    ],
)
def test_a_code_for_not_measured_is_empty(rng, code, centre, spread, sides):
    empty, coded = {}, {}
    for side in ("source", "target"):
        values = rng.normal(centre, spread, ROWS).round(2)
        values[(rng.random(ROWS) < 0.05) & (side in sides)] = np.nan
        empty[side] = rows(rng).assign(v=values)
        coded[side] = empty[side].fillna(code)
    own = load(**coded)
    assert decided(own) == {("v", "missing code")}
    np.testing.assert_array_equal(features(own), features(load(**empty)))
    assert code in features(load(**coded, as_is=["v"]))


def test_a_single_code_two_codes_and_a_column_of_nothing_else(rng):
    source, target = rows(rng).assign(v=rng.integers(1, 6, ROWS)), rows(rng).assign(v=-999)
    source.loc[:9, "v"], source.loc[10:19, "v"], target.loc[0, "x0"] = 98, 99, 9999
    own = load(source, target)
    assert np.abs(features(own)).max() < 6
    assert {name: len(gaps) for name, gaps in own.gaps.items()} == {"x0": 1, "v": ROWS}


def test_a_code_in_new_rows_is_empty_though_the_search_saw_none(rng):
    encoder = stored(load(rows(rng), rows(rng)).encoder)
    new = rows(rng, count=1).assign(x0=-999, x1=np.float32(999.9), x2=500.5)
    expected = encoder.transform(new.assign(x0=np.nan, x1=np.nan))
    np.testing.assert_array_equal(encoder.transform(new), expected)
    assert expected[0, 2] == 500.5


def test_a_code_in_a_wide_sparse_matrix(rng):
    X = sparse.random_array((60, 6000), density=0.02, format="csr", rng=rng)
    empty, coded = X.copy(), X.copy()
    empty.data[::50], coded.data[::50] = np.nan, -999
    own, expected = (load_arrays(M, np.arange(60) % 2, M) for M in (coded, empty))
    np.testing.assert_allclose(features(own), features(expected))
    np.testing.assert_allclose(stored(own.encoder).transform(coded), features(own)[60:])


def test_a_code_among_labels(rng):
    source, target = (rows(rng).assign(y=rng.normal(20, 3, ROWS)) for _ in range(2))
    source.loc[:9, "y"], target.loc[0, "y"] = -999, 9999
    source, target = load(source, target, task="regression").dataset.pair("source", "target")
    assert (len(source.labels), len(target.labelled_rows)) == (ROWS - 10, ROWS - 1)
    assert source.labels.min() > 0
    classes = rows(rng).assign(y=[0, 1, -999] * 100)
    assert len(load(rows(rng), classes).dataset.domains["target"].labelled_rows) == 200
    with pytest.raises(InputError, match="-999 among its classes"):
        load(classes, classes)
    assert -999 in load(classes, classes, as_is=["y"]).dataset.domains["source"].labels


def coded(rng, names, needed=True):
    """Rows with a column of these categories, whose order says nothing of the class."""
    places, table = rng.integers(len(names), size=ROWS), rows(rng)
    y = (places + (rng.random(ROWS) < 0.05)) % 2 if needed else table.y
    return table.assign(v=np.array(names)[places], y=y), places


def test_padded_codes_are_categories(rng, tmp_path):
    codes = [f"{code:05d}" for code in np.sort(rng.choice(30_000, 12, replace=False))]
    for name in "abc":
        coded(rng, codes)[0].to_csv(tmp_path / f"{name}.csv", index=False)
    a, b, c = sorted(tmp_path.iterdir())
    own, options = load(a, c), ReadOptions(label=["y"])
    np.testing.assert_array_equal(features(own), features(load(a, c, categorical=["v"])))
    np.testing.assert_array_equal(features(own), features(load(a, pd.read_csv(c))))
    assert decided(own) == decided(load_folder(tmp_path, options)) == {("v", "categories")}
    several = sources_from({"a": a, "b": pd.read_csv(b)}, options)
    assert several.encoder.feature_names == own.encoder.feature_names
    assert load(a, c, as_is=["v"]).encoder.columns["v"] == "number"
    with pytest.raises(InputError, match="--categorical v"):
        load(pd.read_csv(a), c)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["no", "yes"], [0, 1]),
        (["no", "yes"], [-1, 1]),
        (["No", "Yes"], [False, True]),
        ([0, 1], ["N", "Y"]),
        ([False, True], ["no", "yes"]),
        (["negative", "positive"], ["0", "1"]),
        (["female", "male"], ["F", "M"]),
        (["F", "M"], ["woman", "man"]),
        (["low", "medium", "high"], ["L", "M", "H"]),
        (["low", "med", "high"], ["low", "medium", "high"]),
        (["North East", "South West", "Zürich"], ["north_east", "SW", "Zurich"]),
        (["a", "b", ""], ["a", "b", "NA"]),
    ],
)
def test_categories_that_are_spelt_two_ways_are_matched(rng, ours, theirs):
    source, (target, places) = coded(rng, ours)[0], coded(rng, ours)
    respelt = target.assign(v=np.array(theirs)[places])
    own = load(source, respelt)
    assert decided(own) == {("v", "recoded")}
    np.testing.assert_array_equal(features(own), features(load(source, target)))
    np.testing.assert_array_equal(stored(own.encoder).transform(respelt[:1]), features(own)[[ROWS]])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["no", "yes"], [2, 1]),
        (["female", "male"], [1, 0]),
        ([0, 1], ["F", "M"]),
        ([0, 1], [2, 1]),
        (["<=5", "stage II", "stage I"], ["a:b", "B", "A"]),
    ],
)
def test_categories_with_no_one_reading_are_refused_until_recoded(rng, ours, theirs):
    source, (target, places) = coded(rng, ours)[0], coded(rng, ours)
    respelt = target.assign(v=np.array(theirs)[places])
    with pytest.raises(InputError, match=r"column 'v'.*--recode v:"):
        load(source, respelt)
    recode = [f"v:{new}={old}" for new, old in zip(theirs, ours, strict=True)]
    own = load(source, respelt, recode=recode)
    np.testing.assert_array_equal(features(own), features(load(source, target)))
    with pytest.raises(InputError, match="COLUMN:TARGET=SOURCE"):
        load(source, respelt, recode=["v:1=other"])


@pytest.mark.parametrize(
    ("ours", "theirs", "needed"),
    [
        (["a", "b"], ["c", "d"], False),
        (["a", "b"], ["c"], True),
        (["N", "E"], ["NNE", "E", "N"], True),
    ],
)
def test_new_categories_are_not_taken_for_spellings(rng, ours, theirs, needed):
    target = coded(rng, theirs)[0]
    own = load(coded(rng, ours, needed)[0], target)
    unknown = own.encoder.unknown(features(own)[ROWS:], own.gaps)
    assert (unknown.any(axis=1) == ~target.v.isin(ours)).all()


def test_sources_may_differ_in_their_spellings(rng):
    spellings = (["no", "yes"], [0, 1], ["N", "Y"])
    tables = {
        str(names): coded(rng, names)[0].assign(w="OAK" if "Y" in names else "Oak")
        for names in spellings
    }
    encoder = sources_from(tables, ReadOptions(label=["y"])).encoder
    assert encoder.feature_names[4:] == ["v=no", "v=yes", "w=OAK"]


COPIES = {
    "thrice": lambda rng, table: pd.concat([table] * 3),
    "resampled": lambda rng, table: table.sample(frac=1, replace=True, random_state=0),
    "some": lambda rng, table: pd.concat([table, table[:40]]),
    "joined": lambda rng, table: pd.concat([table.assign(v=rng.random(ROWS), k=k) for k in "ab"]),
    "one column": lambda rng, table: pd.concat([table[["y"]].assign(v=rng.random(ROWS))] * 3),
    "rounded": lambda rng, table: pd.concat([table, table.round(2)]),
    "jittered": lambda rng, table: pd.concat([jittered(rng, table) for _ in range(3)]),
    "bits": lambda rng, table: pd.concat([table[["y"]].join(bits(rng, 40))] * 2),
}


def jittered(rng, table):
    return table + rng.normal(size=table.shape) * [0.01, 0.01, 0.01, 0.01, 0]


def bits(rng, columns):
    return pd.DataFrame(rng.integers(2, size=(ROWS, columns))).add_prefix("b")


@pytest.mark.parametrize("repeat", COPIES.values(), ids=COPIES)
def test_copies_form_a_group(rng, repeat):
    source = repeat(rng, rows(rng))
    own = load(source, source[:50])
    assert decided(own) == {("", "copies")}
    groups = own.dataset.domains["source"].groups
    np.testing.assert_array_equal(pd.factorize(groups)[0], pd.factorize(source.index)[0])
    assert load(source, source[:50], skip=["copies"]).dataset.domains["source"].groups is None


def test_rows_of_one_id_form_a_group_within_their_source(rng):
    options, ids = ReadOptions(label=["y"], id="who"), np.arange(ROWS)
    once, twice = ({n: rows(rng).assign(who=ids // k) for n in "ab"} for k in (1, 2))
    assert sources_from(once, options).domain.groups is None
    assert sources_from(twice, options).domain.groups.tolist() == list(np.arange(2 * ROWS) // 2)


def test_a_copy_of_the_label_that_the_target_lacks_is_refused(rng):
    source = rows(rng).eval("v = y")
    with pytest.raises(InputError, match=r"'v' is a copy of the label.*--ignore v"):
        load(source, rows(rng).assign(v=np.nan))


ORDINARY = {
    "normal": lambda rng, y: rng.normal(size=(ROWS, 9)) + y,
    "separable": lambda rng, y: rng.normal(size=(ROWS, 4)) + y * [12, 1, 1, 1],
    "uniform and separable": lambda rng, y: rng.random((ROWS, 4)) + y * [1, 0.4, 0.4, 0.4],
    "spectra": lambda rng, y: rng.normal(size=(ROWS, 60)).cumsum(axis=1) + 5 * y,
    "counts": lambda rng, y: rng.negative_binomial(0.3, 0.05 + 0.05 * y, (ROWS, 200)),
    "heavy tails": lambda rng, y: np.floor(rng.pareto(1, (ROWS, 100))) + y,
    "both tails": lambda rng, y: rng.standard_cauchy((ROWS, 50)).round(1) + y,
    "percentages": lambda rng, y: np.minimum(rng.normal(96 + y, 3, (ROWS, 9)).round(), 99),
    "mostly zero": lambda rng, y: rng.normal(50 + y, 4, (ROWS, 5)) * (rng.random((ROWS, 5)) < 0.3),
    "ranks": lambda rng, y: (rng.normal(size=(ROWS, 5)) + 9 * y).argsort(axis=0).argsort(axis=0),
    "answers": lambda rng, y: rng.integers(-1, 2, (ROWS, 4)) + y,
    "prices": lambda rng, y: rng.choice([99, 199, 499, 999, 201_000], (ROWS, 3)) + 0 * y,
}


@pytest.mark.parametrize("make", ORDINARY.values(), ids=ORDINARY)
def test_ordinary_data_is_taken_as_it_is(rng, make):
    y, y_target = rng.integers(2, size=(2, ROWS))
    X, T = make(rng, y[:, None]), make(rng, y_target[:, None])
    in_order = T[T[:, 0].argsort()]
    targets = (T, in_order, T + 100, T * 1000, T[y_target == 1], T[:3])
    for order in (np.arange(ROWS), y.argsort(), X[:, 0].argsort()):
        for target in targets:
            own = load_arrays(X[order], y[order], target)
            assert own.decisions == []
            np.testing.assert_array_equal(features(own), np.vstack([X[order], target]))


def test_a_designed_dose_and_a_padded_quantity_stay_numbers(rng):
    dose, age = np.linspace(0, 6, ROWS), rng.integers(18, 80, ROWS)
    table = rows(rng).assign(dose=dose, age=[f"{years:03d}" for years in age])
    table["y"] = np.sin(dose) + age / 25 + rng.normal(0, 0.1, ROWS)
    assert load(table, table[::2], task="regression").decisions == []
