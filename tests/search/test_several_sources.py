"""Several sources: how they are read, treated, left out in turn and reported."""

import functools

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from raydax import AutoAdapter
from raydax.assessment.level import Terms, Weights
from raydax.choosing.selection import choose
from raydax.engine.inputs import readers_of
from raydax.errors import InputError
from raydax.methods.sources import aligned, closeness
from raydax.spec.conventions import CURRENT
from raydax.spec.job import Job
from raydax.store.folder import Folder

COLUMNS = ["p", "q", "r"]


def site(seed, offset=0.0, rows=120, kinds=(0, 1, 2)):
    rng = np.random.default_rng(seed)
    kind = np.resize(kinds, rows)
    cells = 3 * np.eye(3)[kind] + rng.normal(0, 1, (rows, 3)) + np.multiply(offset, [1, 0, -1])
    return pd.DataFrame(cells.round(2), columns=COLUMNS).assign(y=np.array([*"abc"])[kind])


def shuffled(table):
    return table.assign(y=np.random.default_rng(0).permutation(table.y))


def loaded(objects=None, **options):
    return readers_of(Job(**{"label": ["y"]} | options), objects or {})[0].data(CURRENT).dataset


def pooled(sources):
    table = pd.concat(sources)
    return table[COLUMNS], table.y.to_numpy(), table.index.get_level_values(0).to_numpy()


@pytest.fixture
def space(tmp_path):
    def write(parameters):
        (tmp_path / "own.yaml").write_text(f"sampler: grid\nparameters: {parameters}")
        return str(tmp_path / "own.yaml")

    return write


def test_every_way_to_give_sources_reads_the_same_rows(tmp_path):
    sources, target = {"east": site(0), "north": site(1, 2, kinds=(1,)), "west": site(2)}, site(3)
    files = [tmp_path / name for name in ("west.parquet", "east.csv", "north.csv", "t.csv")]
    sources["west"][["y", "r", "q", "p"]].to_parquet(files[0])
    sources["east"].to_csv(files[1], index=False, sep=";", decimal=",")
    sources["north"].rename(columns=str.upper).to_csv(files[2], index=False)
    target.to_csv(files[3], index=False)
    whole = pd.concat(sources | {"t": target}, names=["site"]).reset_index(0)
    X, y, domains = pooled(sources)
    ways = [
        loaded(source=files[:3], target=files[3]),
        loaded({"source": sources, "target": target}),
        loaded({"data": whole}, domain="site", source="west, east,north", target="t"),
        loaded({"data": whole}, domain="site", source=["north", "east,west"], target="t"),
        loaded({"X": X, "y": y, "X_target": target, "domains": domains}),
    ]
    for dataset in ways:
        source = dataset.domains["source"]
        assert np.array_equal(source.features, X)
        assert np.array_equal(source.labels, y)
        assert np.array_equal(np.array(source.source_names)[source.sources], domains)
        assert not dataset.warnings


def test_a_domains_value_with_a_comma_stays_one_source():
    whole = pd.concat({"Paris, TX": site(0), "Paris": site(1)}, names=["site"]).reset_index(0)
    dataset = loaded({"data": whole}, domain="site", source="Paris, TX", target="Paris")
    assert dataset.domains["source"].sources is None
    assert np.array_equal(dataset.domains["source"].features, site(0)[COLUMNS])


def test_sparse_sources_of_unlike_widths_are_joined_by_index(tmp_path):
    parts = [np.eye(6)[:, :4] * 2, np.eye(6) * 3, np.eye(6)]
    for name, X in zip("abt", parts, strict=True):
        dump_svmlight_file(X, np.arange(6) % 2, str(tmp_path / f"{name}.svm"), zero_based=False)
    files = [tmp_path / f"{name}.svm" for name in "abt"]
    features = loaded(source=files[:2], target=files[2], label=[]).domains["source"]
    assert np.array_equal(features.features, np.r_[np.pad(parts[0], ((0, 0), (0, 2))), parts[1]])


def test_a_sources_faults_name_it(tmp_path):
    files = [tmp_path / f"{name}.csv" for name in "abt"]
    for seed, file in enumerate(files):
        site(seed).to_csv(file, index=False)
    load = functools.partial(loaded, source=files[:2], target=files[2])
    site(1).assign(extra=1.5).to_csv(files[1], index=False)
    assert load().warnings == ("Left out 'extra', which some sources lack.",)
    assert not load(ignore=["extra"]).warnings
    site(1).astype({"q": object}).replace({"q": {site(1).q[7]: "1.2.3"}}).to_csv(files[1])
    with pytest.raises(InputError, match=r"^\S*b\.csv, row 9, column 'q'"):
        load()
    site(1).assign(y="").to_csv(files[1], index=False)
    with pytest.raises(InputError, match=r"If they are not: \S*b\.csv, column 'y' has no labels"):
        load()


def test_aligning_gives_each_source_the_targets_moments_and_closeness_finds_the_near_one():
    X, _, domains = pooled({0: site(0, 9), 1: site(1, 0.5)})
    Xs, Xt = X.to_numpy(), site(2)[COLUMNS].to_numpy()
    for source in (0, 1):
        moved = aligned(Xs, domains, Xt)[domains == source]
        assert np.allclose([moved.mean(0), moved.std(0)], [Xt.mean(0), Xt.std(0)])
    assert closeness(Xs, domains, Xt) == pytest.approx([0, 2], abs=0.05)


def test_each_treatment_mends_the_shift_that_it_is_for(search, space):
    methods = space("{classifier: ridge, sources: [pool, align, weight]}")

    def accuracies(sources, target, out):
        trials = search(source=sources, target=target, label="y", methods=methods, out=out).trials
        return dict(zip(trials.sources, trials.accuracy, strict=True))

    out = search.keywords["out"]
    apart = accuracies({"a": site(0, -6), "b": site(1, 6)}, site(2, 14), out / "apart")
    assert apart["align"] > 90 > 70 > apart["pool"]
    far = site(1, 12, rows=360)
    far["y"] = far.y.map({"a": "b", "b": "c", "c": "a"})
    unlike = accuracies({"near": site(0), "far": far}, site(2), out / "unlike")
    assert unlike["weight"] > 85 > 70 > unlike["pool"]


def test_a_source_left_out_is_predicted_from_the_others_alone(search, space):
    sources = {"a": site(0), "b": site(1, 2), "c": site(2, -1, kinds=(0, 1))}
    methods = space("{classifier: knn, neighbours: 1, scaling: source}")
    result = search(source=sources, target=site(3), label="y", methods=methods)
    expected = []
    for name, table in sources.items():
        X, y, _ = pooled({other: rows for other, rows in sources.items() if other != name})
        z = StandardScaler().fit(X).transform
        nearest = KNeighborsClassifier(1).fit(z(X), y)
        expected.append(100 * nearest.score(z(table[COLUMNS]), table.y))
    lines = result.summary["sources"]
    assert [line["held_out"] for line in lines] == pytest.approx(expected)
    assert result.trials.transfer[0] == pytest.approx(np.mean(expected) / 100)
    assert [line["lacks"] for line in lines] == [[], [], ["c"]]


def test_the_choice_follows_the_sources_left_out(search, space):
    """Both trials cross-validate well, and only aligning carries over to a new source."""
    sources = {name: site(n, 8 * n) for n, name in enumerate("abc")}
    methods = space("{classifier: knn, neighbours: 5, sources: [pool, align]}")
    out = search(source=sources, target=site(5, 8), label="y", methods=methods, objective="blend")
    (outcome,) = Folder(out.out).read().outcomes
    pool, align = trials = list(outcome.trials.values())
    assert align.scores["transfer"] > pool.scores["transfer"] + 0.2

    def lead():
        scores = choose(trials, "blend", outcome.pair.source_labels).scores
        return scores[1]["blend"] - scores[0]["blend"]

    with_it = lead()
    align.scores["transfer"] = pool.scores["transfer"]
    assert with_it > lead() + 0.1


def test_the_estimate_falls_when_the_sources_do_not_predict_each_other(search, space):
    """Each site codes its labels its own way, which cross-validation on the pool cannot see."""
    sources = {name: site(n, 12 * n) for n, name in enumerate("abc")}
    for turn, table in enumerate(sources.values()):
        table["y"] = table.y.map(dict(zip("abc", np.roll([*"abc"], turn), strict=True)))
    target, methods = site(5)[COLUMNS], space("{classifier: knn, neighbours: 5}")
    run = functools.partial(search, target=target, label="y", methods=methods)
    told = run(source=sources)
    joined = run(source=pd.concat(sources.values()), out=told.out.with_name("joined"))
    assert list(told.predictions.prediction) == list(joined.predictions.prediction)
    assert told.summary["estimate"]["value"] < joined.summary["estimate"]["value"] - 10


@pytest.mark.parametrize(
    ("tested", "ends"),
    [((), [0.9, 1, 1.1]), ((0.5, 1.2), [0.5, 1, 1.1]), ((0.7,), [0.6, 0.7, 0.8])],
)
def test_the_best_source_caps_the_estimate_and_its_interval_reaches_the_worst(tested, ends):
    terms = Terms(False, start=1, move=0, widths=np.ones(1), noise=0, tested=tested)
    assert terms.ends(Weights(0, (0.1,), (0.1,))) == pytest.approx(ends)


def test_too_many_sources_are_refused():
    table = site(0, rows=606).assign(site=np.arange(606) // 3)
    with pytest.raises(InputError, match="200"):
        loaded({"data": table}, domain="site", source=[str(n) for n in range(201)], target="201")


def test_a_shuffled_source_is_named_and_changes_nothing():
    sources, target = {"a": site(0), "b": site(1, 1)}, site(3, 1)[COLUMNS]

    def fitted(sources):
        X, y, domains = pooled(sources)
        return AutoAdapter(trials=8).fit(X, y, X_target=target, domains=domains)

    with pytest.warns(UserWarning, match="Left out the source 'noise'"):
        noisy = fitted(sources | {"noise": shuffled(site(2, rows=400))})
    assert np.array_equal(noisy.predict_proba(target), fitted(sources).predict_proba(target))


def test_no_source_is_dropped_when_none_has_a_signal_or_it_alone_has_a_class():
    hopeless = {name: shuffled(site(seed)) for seed, name in enumerate("abc")}
    only = {"a": site(0, kinds=(0, 1)), "b": site(1, kinds=(0, 1)), "c": shuffled(site(2))}
    for sources in (hopeless, only):
        dataset = loaded({"source": sources, "target": site(4)})
        assert dataset.domains["source"].source_names == ("a", "b", "c")


def test_the_report_says_which_sources_helped(search):
    wrong = site(2, rows=240)
    wrong["y"] = wrong.y.map({"a": "b", "b": "c", "c": "a"})
    sources = {"<a>": site(0, rows=300), "b": site(1, rows=200), "wrong": wrong}
    result = search(source=sources, target=site(3), label="y", methods="none")
    effects = {line["name"]: line["effect"] for line in result.summary["sources"]}
    assert effects == {"<a>": "helped", "b": "helped", "wrong": "hurt"}
    assert "Learning from 'wrong' makes" in result.summary["reasons"][-1]
    page = (result.out / "report.html").read_text().partition("Which sources helped")[2]
    assert page.index("&lt;a&gt;") < page.index(">helped<") < page.index(">hurt<")


def test_quantities_and_the_targets_labels(search):
    def measured(seed, offset):
        table = site(seed, offset)
        return table.assign(y=2 * (table.p - offset) - table.q)

    sources, target = {"a": measured(0, 0), "b": measured(1, 5)}, measured(2, -4)
    run = functools.partial(search, source=sources, label="y", task="regression", trials=20)
    first = run(target=target)
    second = run(target=shuffled(target), out=first.out.with_name("other"))
    assert np.abs(first.predictions.prediction - target.y).mean() < 0.25 * target.y.std()
    pd.testing.assert_frame_equal(first.predictions, second.predictions)
    assert first.trials.transfer.between(-1, 1).all()


def test_other_sources_are_another_search_and_one_source_spends_no_trial_on_them(search):
    X, y, domains = pooled({"a": site(0), "b": site(1)})
    run = functools.partial(search, X, y, site(2)[COLUMNS], methods="auto", trials=4)
    assert "sources" not in run().trials
    with pytest.raises(InputError, match="had other sources"):
        run(domains=domains)
