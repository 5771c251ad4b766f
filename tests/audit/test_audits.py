"""Audits and incumbents, from Python and by the command."""

import io
import json
import shutil

import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier

from raydax import AutoAdapter
from raydax.errors import InputError
from raydax.predict import load_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KINDS = np.array(["ash", "elm", "oak"])
QUICK = {"methods": "none", "trials": 1}


def trees(rows, seed):
    rng, kinds = np.random.default_rng(seed), np.arange(rows) % 3
    lengths = 2.4 * np.eye(3)[kinds] + rng.normal(size=(rows, 3))
    return pd.DataFrame(lengths.round(3), columns=list("abc")), KINDS[kinds]


(X, y), (Xt, yt) = trees(90, 0), trees(300, 1)


def fitted(**more):
    return AutoAdapter("none", trials=1).fit(X, y, X_target=Xt, **more)


@pytest.fixture
def raydax(command, monkeypatch, tmp_path):
    """Runs a command line, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        done = command(*line.split())
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


@pytest.fixture
def files(tmp_path):
    """The incumbent, `today`, always says ash. In the source it is the label itself."""
    X.assign(kind=y, today=y).to_csv(tmp_path / "lab.csv", index=False)
    Xt.assign(today="ash").to_csv(tmp_path / "field.csv", index=False)
    sides = {"source": tmp_path / "lab.csv", "target": tmp_path / "field.csv"}
    return sides | QUICK | {"label": "kind", "incumbent": "today"}


def filled(printed, name="answers.csv"):
    asked = pd.read_csv(io.StringIO(printed))
    asked.assign(label=yt[asked.row - 1]).to_csv(name, index=False)
    return asked


def test_an_audit_measures_exactly_teaches_nothing_and_says_what_more_would_show():
    model = fitted()
    before, rows = model.predict(Xt), model.ask_audit(50, seed=3)
    assert list(rows) == list(model.ask_audit(50, seed=3)) != list(fitted().ask_audit(50, seed=4))
    audit, hits = model.audit(rows, yt[rows], at_least=94), int((before == yt)[rows].sum())
    plausible = np.flatnonzero(stats.hypergeom.sf(hits - 1, 300, np.arange(301), 50) > 0.025)
    assert (audit.value, audit.low) == pytest.approx((2 * hits, plausible[0] / 3))
    assert model.estimate_ == (audit.value, audit.low, audit.high) == audit.metrics["accuracy"]
    assert set(audit.metrics) == {"accuracy", "balanced-accuracy", "f1", "auc", "log-loss"}
    assert all(low < 100 / 3 < high for _, low, high in audit.shares.values())
    assert sum(value for value, _, _ in audit.shares.values()) == pytest.approx(100)
    assert (model.predict(Xt) == before).all()
    assert not model.taught_

    # Answers that go just as the first did show it with that many, and not with far fewer.
    assert audit.low < 94 < audit.value
    for count, shown in ((audit.more_labels, True), (audit.more_labels * 2 // 3, False)):
        model = fitted()
        model.audit(model.ask_audit(50, seed=3), yt[rows], at_least=94)
        more = model.ask_audit(count)
        labels = np.where(np.arange(count) < count * hits // 50, before[more], "fir")
        again = model.audit(more, labels)
        assert not set(more) & set(rows)
        assert (again.drawn, again.looks, again.low >= 94) == (50 + count, 2, shown)
    assert "extended after a first result" in " ".join(model.model_.summary["audit"]["sentences"])


def test_gaps_widen_it_strays_are_refused_and_teaching_makes_it_an_earlier_models():
    model = fitted()
    with pytest.raises(InputError, match="no rows have been drawn"):
        model.audit([0], ["ash"])
    rows = model.ask_audit(40)
    with pytest.raises(InputError, match="was not drawn"):
        model.audit(np.setdiff1d(np.arange(300), rows)[:1], ["ash"])
    with pytest.raises(InputError, match="percentage, such as 90"):
        model.audit(rows, yt[rows], at_least=0.9)
    part = model.audit(rows[:32], [*yt[rows[:30]], None, ""])
    whole = model.audit(rows[30:], yt[rows[30:]])
    assert (part.unanswered, whole.unanswered, whole.looks) == (10, 0, 1)
    assert part.low < whole.low < whole.high <= part.high

    summary = model.teach(rows, yt[rows]).model_.summary
    assert (summary["audit"]["model"], summary["estimate"]["basis"]) == ("earlier", "taught")
    assert summary["audit"]["low"] == whole.low
    with pytest.raises(InputError, match="earlier model"):
        model.audit(rows, yt[rows])
    rest = model.ask_audit(1000)
    assert sorted([*rows, *rest]) == list(range(300))
    census = model.audit(rest, yt[rest])
    assert census.low == census.high == pytest.approx(100 * model.score(Xt.iloc[rest], yt[rest]))


def test_a_quantitys_row_intervals_are_reset_and_saved(tmp_path):
    rng = np.random.default_rng(0)
    source, truth = X.a + rng.normal(0, 0.1, 90), (Xt.a + 2 + rng.normal(0, 0.5, 300)).to_numpy()
    model = AutoAdapter("none", task="regression", trials=1)
    model.fit(X, source, X_target=Xt, incumbent=truth + 0.01)

    def held(model):
        table = model.predict_table(Xt)
        return ((table.low - 1e-6 <= truth) & (truth <= table.high + 1e-6)).to_numpy()

    assert held(model.model_).mean() < 0.5
    rows = model.ask_audit(29)
    audit = model.audit(rows, truth[rows])
    model.save(tmp_path)
    assert held(load_model(tmp_path))[rows].sum() == 27
    assert held(load_model(tmp_path)).mean() > 0.8
    assert audit.low < np.abs(model.predict(Xt) - truth).mean() < audit.high
    assert audit.incumbent["decision"] == "keep"


def test_the_incumbent_gives_way_only_to_labels():
    ours = fitted().predict(Xt)
    cases = {"switch": DummyClassifier().fit(X, y), "keep": yt, "undecided": ours.copy()}
    cases["undecided"][:2] = "fir"
    for decision, incumbent in cases.items():
        model = fitted(incumbent=incumbent)
        theirs = incumbent.predict(Xt) if decision == "switch" else incumbent
        gain = 100 * ((ours == yt).mean() - (theirs == yt).mean())
        guess = model.model_.summary["incumbent"]
        assert (guess["decision"], guess["disagreement"]["rows"]) == (
            "undecided",
            sum(ours != theirs),
        )
        rows = model.ask_audit(100)
        found = model.audit(rows, yt[rows]).incumbent
        assert (found["decision"], bool(found["more_labels"])) == (
            decision,
            decision == "undecided",
        )
        assert all(
            f["gain"]["low"] - 1e-6 <= gain <= f["gain"]["high"] + 1e-6 for f in (guess, found)
        )
    for incumbent, problem in [
        (np.arange(300) % 3, "spelt as the source does"),
        ([*yt[:-1], None], "is no prediction"),
        (yt[:5], "5 values for 300 rows"),
        (DummyClassifier(), "fails to predict"),
        ("todya", "--incumbent column"),
    ]:
        with pytest.raises(InputError, match=problem):
            fitted(incumbent=incumbent)


@pytest.mark.charts
def test_the_terminal_the_summary_the_report_and_mlflow_give_one_figure(
    search, files, raydax, mirrored_here, tmp_path
):
    uri = f"sqlite:///{tmp_path}/mlflow.db"
    with mirrored_here():
        out = search(**files, track="studies", tracking_uri=uri, experiment="trees").out
    assert "today" not in load_model(out).encoder.feature_names
    with mirrored_here():
        asked = filled(raydax("audit out --ask 40"))
    assert list(asked) == ["row", "label", "asked_for", "a", "b", "c"]
    printed = raydax("audit out answers.csv --at-least 60")
    summary = json.loads((out / "summary.json").read_text())
    estimate, page = summary["estimate"], (out / "report.html").read_text()
    assert (estimate["basis"], estimate["level"]) == ("audit", 0.95)
    for text in (printed, page):
        assert f"95% interval {estimate['low']:.1f}% to {estimate['high']:.1f}%" in text
        assert "90% interval" not in text
        assert "It shows that the accuracy is at least 60.0%" in text
        assert "Switch" in text
    assert (out / "figures" / "incumbent-gain.svg").is_file()
    predicted = pd.read_csv(out / "predictions.csv").prediction
    disputed = pd.read_csv(out / "disagreements.csv")
    assert list(disputed.row - 1) == list(np.flatnonzero(predicted != "ash"))
    client = mlflow.MlflowClient(uri)
    experiment = client.get_experiment_by_name("trees").experiment_id
    (report,) = client.search_runs([experiment], "tags.level = 'report'")
    assert report.data.metrics["estimate_low"] == estimate["low"]
    assert (report.data.tags["estimate_basis"], report.data.tags["incumbent"]) == (
        "audit",
        "switch",
    )
    assert "audits.json" not in {file.path for file in client.list_artifacts(report.info.run_id)}


def test_labels_in_the_targets_file_give_one_interval_too(search, files, tmp_path):
    for count, level in ((94, 0.95), (12, 0.9)):
        labels = np.where(np.random.default_rng(0).permutation(300) < count, yt, "")
        Xt.assign(today="ash", kind=labels).to_csv(tmp_path / "field.csv", index=False)
        summary = search(**files).summary
        assert summary["estimate"]["level"] == level
        assert summary["graded"]["figure"]["low"] == (
            summary["estimate"]["low"] if count > 30 else None
        )
        assert summary["incumbent"]["decision"] == ("switch" if count > 30 else "undecided")


def test_answers_of_another_run_or_draw_are_refused_and_an_audit_outlasts_a_resume(
    search, files, raydax, tmp_path
):
    out = search(**files).out
    Xt[::-1].assign(today="ash").to_csv("other.csv", index=False)
    search(**files | {"target": "other.csv", "out": "other"})
    filled(raydax("audit other --ask 30"), "run.csv")
    filled(raydax("audit out --ask 20"), "draw.csv")
    filled(raydax("label out --ask 5"), "asked.csv")
    asked = filled(raydax("audit out --ask 30"))
    stray = min(set(range(1, 301)) - set(asked.row))
    (tmp_path / "stray.csv").write_text(f"row,label\n{asked.row[0]},ash\n{stray},ash\n")
    for file, cause in {
        "run.csv": "another search",
        "draw.csv": "another draw",
        "asked.csv": "not of a random draw",
        "stray.csv": f"row 3: the target's row {stray} was not drawn",
        "": "no answers yet",
    }.items():
        assert cause in raydax(f"audit out {file}", status=2)
    raydax("audit out answers.csv")
    estimate = load_model(out).estimate
    result = search(**files)
    assert (result.estimate, result.summary["estimate"]["basis"]) == (estimate, "audit")
    more = result.ask_audit(10)
    assert result.audit(more, yt[more]).drawn == 40
    assert result.estimate == load_model(out).estimate != estimate
    assert "was of an earlier model" in raydax("label out answers.csv")

    shutil.copy(out / "audits.json", tmp_path / "other")
    assert "audits of another target" in raydax("audit other", status=2)
    (out / "audits.json").write_text("{")
    assert "is damaged" in raydax("audit out --ask 5", status=2)


def test_each_of_several_targets_has_its_own_audit(search, files, raydax, tmp_path):
    Xt[:200].assign(today="elm").to_csv("north.csv", index=False)
    search(**files | {"target": [files["target"], tmp_path / "north.csv"]})
    filled(raydax("audit out --target north --ask 20"))
    raydax("audit out answers.csv")
    ranking = pd.read_csv("out/targets.csv").set_index("target").basis
    assert ranking.to_dict() == {"north": "audit", "field": "no labels"}


def test_answers_that_are_taught_at_once_still_judge_the_earlier_model(search, files, raydax):
    before = search(**files).predictions.prediction
    rows = filled(raydax("audit out --ask 20")).row - 1
    raydax("label out answers.csv")
    audit = load_model("out").summary["audit"]
    assert (audit["model"], audit["value"]) == ("earlier", 5 * (before == yt)[rows].sum())
