import numpy as np
import pandas as pd
import pytest
import yaml

from raydax.errors import InputError

PAIRS = "blur:glare,glare:bold"
SMALL = {"pairs": PAIRS, "protocol": "sampled", "splits": 2, "per_class": 8, "folds": 3}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    from raydax.search import run

    out = tmp_path_factory.mktemp("benchmark")
    options = {"workers": 0, "track": "off", "quiet": True, "out": out}
    return run(methods="none,coral,gca1", trials=18, **SMALL, **options)


def means(result):
    return result.results.pivot(index=["method", "source"], columns="selection", values="mean")


def test_the_files_have_the_promised_columns(result):
    results, trials = (pd.read_csv(result.out / f"{name}.csv") for name in ("results", "trials"))
    assert ",".join(results.columns) == "method,source,target,selection,metric,mean,std,splits"
    assert ",".join(trials.columns[:6]) == "method,source,target,trial,state,score"
    assert {"source-cv", "neighbours", "diversity", "accuracy", "seconds", "t", "C"} < set(trials)
    assert len(results) == 3 * 2 * 4
    assert len(trials) == 3 * 2 * 18
    assert set(results.splits) == {2}


def test_the_rows_are_trial_0_the_top_score_and_the_top_accuracy(result):
    table = means(result)
    for study, trials in result.trials.groupby(["method", "source"]):
        row = table.loc[study]
        assert row.default == pytest.approx(trials.accuracy.iloc[0])
        assert row.best == pytest.approx(trials.accuracy[trials.score.idxmax()])
        assert row.oracle == pytest.approx(trials.accuracy.max())


def test_adapting_matters_on_digits(result):
    table = means(result).groupby("method").mean()
    assert table.best["coral"] > table.oracle["none"] + 5


def test_a_trial_is_what_the_public_estimator_gives(search):
    from raydax.data.benchmarks import load_benchmark
    from raydax.methods import GCA, AdaptedClassifier

    domains = load_benchmark("digits", None).domains
    source, target = domains["blur"], domains["glare"]
    model = AdaptedClassifier(GCA()).fit(source.features, source.labels, X_target=target.features)
    trials = search(methods="gca1", pairs="blur:glare", trials=1).trials
    assert trials.accuracy[0] == pytest.approx(100 * model.score(target.features, target.labels))


def test_a_dimension_above_the_rank_is_recorded_as_used(search, tmp_path):
    space = tmp_path / "wide.yaml"
    space.write_text("parameters: {adapter: gca1, dim: 1024}")
    trials = search(methods=[space], trials=1, **SMALL).trials
    assert set(trials.dim) == {1024}
    assert set(trials.dim_used) == {64}


def test_a_shared_scope_chooses_one_setting_for_all_pairs(search):
    result = search(methods="gca1", trials=16, scope="shared", **SMALL)
    one, other = (trials.reset_index() for _, trials in result.trials.groupby("source"))
    assert one.t.equals(other.t)
    assert not one["product"].equals(other["product"])
    np.testing.assert_allclose(one.score, (one["product"] + other["product"]) / 2)
    chosen = one.score.idxmax()
    assert list(means(result).best) == pytest.approx([one.accuracy[chosen], other.accuracy[chosen]])
    with pytest.raises(InputError, match="other pairs"):
        search(methods="gca1", scope="shared", **SMALL | {"pairs": PAIRS + ",bold:blur"})


def test_the_oracle_objective_marks_every_output(search, capsys):
    result = search(methods="coral", trials=4, objective="oracle", quiet=False, **SMALL)
    assert set(result.results.selection) == {"default", "oracle"}
    assert set(result.results.objective) == set(result.trials.objective) == {"oracle"}
    np.testing.assert_allclose(result.trials.score, result.trials.accuracy)
    assert "ORACLE" in capsys.readouterr().out
    assert "steered" in (result.out / "report.html").read_text()


def test_a_grid_runs_each_setting_once(search, tmp_path):
    parameters = {"adapter": "gca1", "reg": [1, 2], "t": [0.2, 0.5, 0.8]}
    space = tmp_path / "sweep.yaml"
    space.write_text(yaml.safe_dump({"sampler": "grid", "parameters": parameters}))
    trials = search(methods=[space], pairs="blur:glare").trials
    assert sorted(zip(trials.reg, trials.t, strict=True)) == [
        (reg, t) for reg in (1, 2) for t in (0.2, 0.5, 0.8)
    ]


def test_a_setting_drawn_twice_is_computed_once(search, tmp_path):
    space = tmp_path / "two.yaml"
    space.write_text("parameters: {adapter: coral, reg: [1, 2]}")
    trials = search(methods=[space], pairs="blur:glare", trials=12).trials
    assert len(trials) == 12
    assert (trials.seconds > 0).sum() == 2
    assert set(trials.groupby("reg").score.nunique()) == {1}


def test_wifi_is_a_regression_chosen_without_labels(search, data_dir):
    result = search(data="wifi", data_dir=data_dir, methods="pca-joint", splits=2, trials=4)
    row = means(result).iloc[0]
    assert set(result.results.metric) == {"error"}
    assert row.oracle == pytest.approx(result.trials.error.min())
    assert 1.5 < row.oracle <= row.best < 3


def test_the_defaults_on_office_are_near_the_published_figures(search, data_dir):
    options = {"data": "office-caltech10", "data_dir": data_dir, "protocol": "sampled"}
    result = search(methods="coral,gca1", folds=2, splits=1, trials=1, **options)
    default = result.results.query("selection == 'default'").groupby("method")["mean"].mean()
    assert default["coral"] == pytest.approx(46.4, abs=1.5)
    assert default["gca1"] > default["coral"]
