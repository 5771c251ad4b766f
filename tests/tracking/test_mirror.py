import itertools
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from mlflow import MlflowClient
from mlflow.entities import ViewType

from raydax import __version__
from raydax.store.folder import Folder
from raydax.trials.records import Trial

TWO_PAIRS = (("a", "b"), ("b", "a"))
FLIPPED = 1 - np.arange(40) % 2


def history(client, run, key):
    return sorted((m.step, m.value) for m in client.get_metric_history(run.info.run_id, key))


def artifacts(run):
    root = Path(run.info.artifact_uri)
    return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def contents(search, client):
    """All that MLflow shows of the search, but for ids, times and the figures while it ran."""
    runs = search.runs(client)
    names = {run.info.run_id: name for name, run in runs.items()}
    return {
        name: (
            run.info.status,
            names[parent] if (parent := run.data.tags.get("mlflow.parentRunId")) else None,
            run.data.params,
            {k: history(client, run, k) for k in run.data.metrics if "running" not in k},
            artifacts(run),
        )
        for name, run in runs.items()
    }


@pytest.fixture
def written_at_once(empty_store, tmp_path):
    def write(search, level="studies"):
        (tmp_path / "fresh").mkdir()
        uri = f"sqlite:///{shutil.copy(empty_store, tmp_path / 'fresh')}"
        search.mirror(uri, level).finish()
        return contents(search, MlflowClient(uri))

    return write


def test_a_run_for_each_method_and_under_it_each_pair(search, uri, client):
    search.write(methods=("gca1", "coral", "dip"), pairs=TWO_PAIRS)
    search.mirror(uri).finish()

    runs = search.runs(client)
    assert len(runs) == 1 + 3 + 6
    assert set(search.statuses(client).values()) == {"FINISHED"}
    method, pair = runs["gca1"], runs["gca1 b → a"]
    assert "mlflow.parentRunId" not in method.data.tags
    assert method.data.metrics["mean_accuracy"] == (90 + 87.5) / 2
    assert method.data.metrics["gain_over_coral"] == 10
    assert method.data.metrics["gain_over_dip"] == 20
    assert artifacts(method) == {"results.csv": (search.path / "results.csv").read_bytes()}
    assert pair.data.tags["mlflow.parentRunId"] == method.info.run_id
    assert pair.data.params == {"t": "3"}
    assert pair.data.metrics["accuracy"] == 87.5
    assert pair.data.metrics["pair_gain_over_dip"] == 20
    assert history(client, pair, "trial_accuracy") == [(n, 87.5) for n in range(4)]
    table = client.load_table(pair.info.experiment_id, "trials.json", [pair.info.run_id])
    assert table.t.tolist() == [0, 1, 2, 3]
    assert history(client, pair, "trial_score") == [(n, (n + 1) / (n + 2)) for n in range(4)]
    carried = {"protocol": "full", "seed": "3", "version": __version__}
    assert all(run.data.tags.items() >= carried.items() for run in runs.values())
    assert len({run.data.tags["fingerprint"] for run in runs.values()}) == 1


def test_the_report_run_holds_what_the_search_wrote_and_nothing_else(search, uri, client):
    mirror = search.write().mirror(uri)
    mirror.begin()
    folder = Folder(search.path)
    written = {"report.html", "results.tex", "figures/accuracy.svg", "figures/domains.svg"}
    for name in written:
        folder.write(name, name.encode())
    for name in ("notes.txt", "figures/mine.svg", "scores.csv"):
        (search.path / name).write_text("saved by the user during the search")
    mirror.finish()
    written |= {"search.yaml", "results.csv"}
    assert artifacts(search.runs(client)["report"]).keys() == written

    (search.path / "figures/domains.svg").unlink()
    folder.write("report.html", b"newer")
    search.mirror(uri).finish()
    held = artifacts(search.runs(client)["report"])
    assert held.keys() == written - {"figures/domains.svg"}
    assert held["report.html"] == b"newer"


def test_a_search_followed_from_its_start_never_replaces_a_run(
    search, uri, client, written_at_once
):
    mirror = search.write(trials=12, done=0).mirror(uri)
    mirror.begin()
    assert search.statuses(client) == dict.fromkeys(["report", "gca1", "coral"], "RUNNING")
    for done in (4, 8, 12):
        search.write(trials=12, done=done)
        mirror.progress()
        pair = search.runs(client)["gca1 a → b"]
        assert len(history(client, pair, "trial_score")) == done
        assert pair.info.status == ("RUNNING" if done < 12 else "FINISHED")
    running = history(client, search.runs(client)["gca1"], "running_mean_accuracy")
    assert running == [(4, 90), (8, 90), (12, 90)]
    mirror.results()
    mirror.finish()
    search.mirror(uri).finish()

    assert not client.search_runs([pair.info.experiment_id], run_view_type=ViewType.DELETED_ONLY)
    assert contents(search, client) == written_at_once(search)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"trials": 8}),
        ({}, {"methods": ("gca1", "coral", "dip"), "pairs": TWO_PAIRS}),
        ({"labels": None}, {}),
        ({}, {"labels": FLIPPED}),
        ({}, {"labels": None}),
    ],
    ids=["more trials", "more studies", "labels added", "labels changed", "labels removed"],
)
def test_a_continued_search_shows_the_same_as_a_new_one(
    search, uri, client, written_at_once, before, after
):
    search.write(**before).mirror(uri).finish()
    first = contents(search, client)
    mirror = search.write(**after).mirror(uri)
    mirror.begin()
    assert search.statuses(client)["gca1"] == "RUNNING"
    mirror.progress()
    mirror.finish()
    assert first != contents(search, client) == written_at_once(search)


class Killed(BaseException):
    pass


def test_a_kill_after_any_write_leaves_no_duplicate_and_nothing_outdated(
    search, uri, client, written_at_once, monkeypatch
):
    """Each round dies one write later, and the labels change before the next."""
    left = [-1]

    def dying(write):
        def call(*arguments, **options):
            result = write(*arguments, **options)
            left[0] -= 1
            if left[0] == 0:
                raise Killed
            return result

        return call

    def split(self, run_id, metrics=(), params=(), tags=(), whole=MlflowClient.log_batch):
        # The store commits these three apart, in this order.
        for part in ({"params": params}, {"metrics": metrics}, {"tags": tags}):
            if any(part.values()):
                dying(whole)(self, run_id, **part)

    monkeypatch.setattr(MlflowClient, "log_batch", split)
    for name in ("create_run", "delete_run", "set_tag", "log_artifact", "set_terminated"):
        monkeypatch.setattr(MlflowClient, name, dying(getattr(MlflowClient, name)))
    expected = written_at_once(search.write(methods=["gca1"]))
    for writes in itertools.count(1):
        left[0] = writes
        try:
            search.write(methods=["gca1"], labels=FLIPPED).mirror(uri).finish()
            break
        except Killed:
            search.write(methods=["gca1"]).mirror(uri).finish()
            assert contents(search, client) == expected
    assert writes > 15


def test_steps_past_one_request_are_all_logged(search, uri, client):
    search.write(methods=["gca1"], trials=520).mirror(uri).finish()
    pair = search.runs(client)["gca1 a → b"]
    for key in ("trial_score", "trial_accuracy"):
        assert [step for step, _ in history(client, pair, key)] == list(range(520))


def test_deleted_runs_and_a_deleted_experiment_are_written_again(search, uri, client):
    search.write().mirror(uri).finish()
    expected = contents(search, client)
    mirror = search.mirror(uri)
    mirror.results()
    for name in ("gca1", "coral a → b", "report"):
        client.delete_run(search.runs(client)[name].info.run_id)
    mirror.finish()
    assert contents(search, client) == expected

    client.delete_experiment(search.runs(client)["gca1"].info.experiment_id)
    search.mirror(uri).finish()
    assert contents(search, client) == expected


def test_protocols_and_oracle_searches_are_kept_apart(search, other_search, uri, client):
    search.write().mirror(uri).finish()
    other_search.write(protocol="sampled").mirror(uri).finish()
    assert search.experiment(client) == "raydax/digits/full"
    assert other_search.experiment(client) == "raydax/digits/sampled"

    search.write(objective="oracle").mirror(uri, "trials").finish()
    assert search.experiment(client) == "raydax/digits/full, oracle"
    runs = search.runs(client)
    assert all("oracle" in name and run.data.tags["oracle"] for name, run in runs.items())
    assert runs["gca1 (oracle)"].data.metrics["mean_accuracy_oracle"] == 90
    assert "mean_accuracy" not in runs["gca1 (oracle)"].data.metrics


def test_trial_runs_stay_current_once_asked_for(search, uri, client):
    search.write(methods=["gca1"]).mirror(uri, "trials").finish()
    search.write(methods=["gca1"], labels=FLIPPED).mirror(uri).finish()
    runs = search.runs(client)
    assert len(runs) == 3 + 4
    trial = runs["gca1 a → b #2"].data
    assert (trial.params, trial.metrics["trial_accuracy"]) == ({"t": "2"}, 10)
    assert trial.tags["mlflow.parentRunId"] == runs["gca1 a → b"].info.run_id


def test_a_study_with_no_good_trial_is_failed(search, uri, client):
    search.write()
    failed = [Trial(n, {"t": n}, reason="it broke") for n in range(4)]
    Folder(search.path).write_batch("coral", 0, failed)
    search.mirror(uri).finish()
    statuses = search.statuses(client)
    assert [statuses[n] for n in ("coral", "coral a → b", "gca1")] == [*["FAILED"] * 2, "FINISHED"]
    table = json.loads(artifacts(search.runs(client)["coral a → b"])["trials.json"])
    assert table["data"][0][table["columns"].index("reason")] == "it broke"


def test_a_runs_dimension_is_the_one_used(search, uri, client):
    folder = Folder(search.write(methods=["gca1"], parameter="dim").path)
    folder.write_batch(
        "gca1", 0, [replace(t, dim_used=2) for t in folder.trials("gca1", 0).values()]
    )
    search.mirror(uri, "trials").finish()
    runs = search.runs(client)
    assert runs["gca1 a → b"].data.params == runs["gca1 a → b #3"].data.params == {"dim": "2"}


def test_unlike_scores_share_no_column(search, uri, client):
    folder = Folder(search.write(labels=None).path)
    manifest = folder.manifest()
    manifest.methods["coral"].objective = "source-cv"
    folder.write_manifest(manifest)
    search.mirror(uri).finish()
    runs = search.runs(client)
    tags = client.get_experiment(runs["report"].info.experiment_id).tags
    view = json.loads(json.loads(tags["mlflow.sharedViewState.raydax"])["state"])
    columns = {column.split("`")[1] for column in view["selectedColumns"]}
    assert {name: columns & run.data.metrics.keys() for name, run in runs.items()} == {
        "report": set(),
        "gca1": {"mean_score"},
        "gca1 a → b": {"score"},
        "coral": {"mean_score_source-cv"},
        "coral a → b": {"score_source-cv"},
    }


def test_a_users_description_of_the_report_and_attachment_stay(search, uri, client):
    search.write().mirror(uri).finish()
    report = search.runs(client)["report"]
    assert "report.html" in report.data.tags["mlflow.note.content"]
    client.set_tag(report.info.run_id, "mlflow.note.content", "mine")
    client.log_text(report.info.run_id, "mine", "notes/mine.txt")
    search.write(trials=8).mirror(uri).finish()
    assert search.runs(client)["report"].data.tags["mlflow.note.content"] == "mine"


def test_users_names_stay_text(search, uri, client):
    method, pair = "it's (mine) 100%", ("a' OR '1'='1", "../ü `b`")
    search.write(methods=[method], pairs=[pair], parameter="../γ(1)=")
    for _ in range(2):
        search.mirror(uri).finish()
    runs = search.runs(client)
    assert len(runs) == 3
    data = runs[f"{method} {pair[0]} → {pair[1]}"].data
    assert (data.tags["method"], data.tags["source"], data.tags["target"]) == (method, *pair)
    ((key, value),) = data.params.items()
    assert "γ" in key
    assert value == "3"


def test_an_experiment_has_one_saved_view_which_shows_the_latest_search(
    search, other_search, uri, client
):
    for one in (search, other_search):
        link = one.write(methods=["gca1"]).mirror(uri).finish().link
        tags = client.get_experiment_by_name(one.experiment(client)).tags
        (key,) = (key for key in tags if key.startswith("mlflow.sharedViewState."))
        assert link.endswith(f"viewStateShareKey={key.rpartition('.')[2]}")
        assert one.id in json.loads(json.loads(tags[key])["state"])["searchFilter"]


def test_of_several_folders_each_is_finished_when_its_search_is(search, other_search, uri, client):
    mirror = search.write(methods=["gca1"]).mirror(uri)
    mirror.folders.append(other_search.write(methods=["gca1"]).path)
    folder = Folder(search.path)
    folder.write_manifest(folder.manifest().model_copy(update={"status": "finished"}))
    mirror.begin()
    assert set(search.statuses(client).values()) == {"FINISHED"}
    assert set(other_search.statuses(client).values()) == {"RUNNING"}
    folder.write("report.html", b"written since")
    mirror.finish()
    assert artifacts(search.runs(client)["report"])["report.html"] == b"written since"
