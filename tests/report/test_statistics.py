"""The report's numbers, against SciPy and against planted answers."""

import numpy as np
import pytest
from scipy import stats

from raydax.choosing.outcome import conclude
from raydax.report.findings import Findings
from raydax.report.significance import mean_gain, paired_gain
from raydax.report.studies import importances
from raydax.report.tables import scores_table
from raydax.spec.space import Space
from raydax.trials.grading import Truth
from raydax.trials.pair import Pair
from raydax.trials.records import Trial


def ends(gain):
    return gain.mean - gain.margin, gain.mean + gain.margin


def scipy_interval(ours, theirs):
    return pytest.approx(tuple(stats.ttest_rel(ours, theirs).confidence_interval()))


def test_several_pairs_are_paired_by_pair_and_only_where_both_have_run(plant):
    accuracy = {"gca1": [60, 71, 52, 90], "coral": [55, 70, 44, None]}
    pairs = [("a", "b"), ("b", "a"), ("a", "c"), ("c", "a")]
    folder = plant(lambda method, pair, _: accuracy[method][pair], tuple(accuracy), pairs)
    findings = Findings(folder.read())
    gain = findings.gain("gca1", "coral")
    assert (gain.unit, gain.count) == ("pairs", 3)
    assert ends(gain) == scipy_interval([60, 71, 52], [55, 70, 44])
    assert [(s.method, s.rank) for s in findings.standings] == [("gca1", 1), ("coral", None)]


def test_one_pair_is_paired_by_row(plant):
    accuracy = {"gca1": 60, "coral": 55}
    folder = plant(lambda method, *_: accuracy[method], tuple(accuracy), [("a", "b")])
    gain = Findings(folder.read()).gain("gca1", "coral")
    assert (gain.unit, gain.count) == ("rows", 200)
    right = {method: 100.0 * (np.arange(200) < 2 * share) for method, share in accuracy.items()}
    assert ends(gain) == scipy_interval(right["gca1"], right["coral"])


@pytest.mark.parametrize("unit", ["rows", "draws"])
def test_less_error_is_a_gain_and_unlabelled_rows_do_not_count(unit):
    rng = np.random.default_rng(0)
    rows = np.arange(30) + np.arange(4)[:, None] * (unit == "draws")
    truth = Truth(rng.normal(size=(34, 2))[rows], rows % 5 > 0)
    pair = Pair("a", "b", truth.values[0], None, rows, truth)
    studies, errors = [], []
    for noise in (1, 2):
        guess = truth.values + noise * rng.normal(size=truth.values.shape)
        studies.append(conclude("m", "product", [(pair, {0: Trial(0, {}, {"product": 1}, guess)})]))
        distance = np.hypot(*(guess - truth.values).transpose(2, 0, 1))
        by_draw = [row[known] for row, known in zip(distance, truth.known, strict=True)]
        errors.append(np.mean(by_draw, axis=0 if unit == "rows" else 1))
    gain = paired_gain(pair, *(study.prediction("best") for (study,) in studies))
    assert gain.unit == unit
    assert gain.mean > 0
    assert ends(gain) == scipy_interval(errors[1], errors[0])


def test_equal_methods_look_different_one_time_in_twenty():
    samples = np.random.default_rng(0).normal(size=(4000, 12))
    assert np.mean([mean_gain(s, "pairs").significant for s in samples]) == pytest.approx(
        0.05, abs=0.01
    )


@pytest.mark.parametrize("differences", [[3.0], [0.0, 0.0], [0.1 + 0.2, 0.3]])
def test_without_variation_there_is_no_interval_and_no_claim(differences):
    gain = mean_gain(np.array(differences), "pairs")
    assert (gain.margin, gain.significant) == (None, False)


def test_rank_correlation_is_spearmans_with_ties(plant):
    space = Space(sampler="grid", parameters={"C": [40, 70, 55, 70.1, 55.1, 41]})
    search = plant(lambda method, pair, setting: setting["C"], {"mine": space}, [("a", "b")]).read()
    (outcome,) = search.outcomes
    scores = [scores["product"] for scores in outcome.scores.values()]
    expected = stats.spearmanr(scores, list(outcome.grades.values())).statistic
    assert expected < 1
    assert scores_table(search).set_index("score").rank_correlation["product"] == pytest.approx(
        expected
    )


def test_regret_is_what_a_misleading_score_loses(plant):
    space = Space(sampler="grid", parameters={"C": [40, 70, 55]})
    folder = plant(lambda method, pair, setting: setting["C"], {"mine": space}, [("a", "b")])
    scores = scores_table(folder.read()).set_index("score")[["rank_correlation", "regret"]]
    assert scores.loc["product"].tolist() == pytest.approx([1, 0])
    assert scores.loc["source-cv"].tolist() == pytest.approx([-1, 30])


def test_the_only_parameter_that_matters_is_the_most_important(plant):
    space = Space(parameters={name: {"low": 0.0, "high": 1.0} for name in ("reg", "t", "C")})
    folder = plant(lambda m, p, setting: 100 * setting["t"], {"mine": space}, trials=40)
    name, share = next(iter(importances(space, folder.read().outcomes).items()))
    assert name == "t"
    assert share > 0.6
