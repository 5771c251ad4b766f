"""Which experiment a search's runs are in."""

import numpy as np
import pandas as pd
import pytest

import raydax.search
from raydax.store.folder import Folder
from raydax.store.manifest import OWN_FILES, DomainRecord, Identity
from raydax.tracking.experiments import default_name
from raydax.tracking.failures import Refusal


def run_ids(search, client):
    return {run.info.run_id for run in search.runs(client).values()}


@pytest.mark.parametrize("mode", ["two files", "folder"])
def test_other_source_labels_make_another_experiment_and_another_seed_does_not(mode, tmp_path):
    features = np.random.default_rng(0).normal(size=(2, 30, 3))
    (data := tmp_path / "data").mkdir()
    files = {"source": data / "a.csv", "target": data / "b.csv"}
    names = []
    for shift, seed in ((0, 0), (0, 1), (1, 0)):
        for file, X, by in zip(files.values(), features, (shift, 0), strict=True):
            table = pd.DataFrame(X).add_prefix("x").assign(label=(np.arange(30) + by) % 3)
            table.to_csv(file, index=False)
        given = files if mode == "two files" else {"data": data}
        options = {"methods": "none", "trials": 1, "workers": 0, "track": "off", "quiet": True}
        out = tmp_path / f"{shift}-{seed}"
        raydax.search.run(**given, **options, label="label", seed=seed, out=out)
        names.append(default_name(Folder(out).manifest()))
    assert names[0] == names[1] != names[2]


def test_a_further_fact_of_the_problem_counts_once_it_leaves_its_default(search):
    class WithUnit(Identity):
        unit: str = "rows"

    class WithOrder(DomainRecord):
        order: str | None = None

    manifest = Folder(search.write(data=OWN_FILES).path).manifest()

    def name(identity, domain):
        domains = {n: WithOrder(**d.model_dump(), **domain) for n, d in manifest.domains.items()}
        facts = {"identity": WithUnit(**manifest.identity.model_dump(), **identity)}
        return default_name(manifest.model_copy(update=facts | {"domains": domains}))

    assert name({}, {}) == default_name(manifest)
    assert len({name({}, {}), name({"unit": "days"}, {}), name({}, {"order": "abc"})}) == 3


def test_a_benchmark_with_the_users_own_features_is_told_apart_by_them(search):
    manifest = Folder(search.write(data="office31").path).manifest()
    first = default_name(manifest)
    manifest.domains["a"].features = "other"
    assert default_name(manifest) != first


def test_a_search_moves_to_a_named_experiment_and_stays_there(search, uri, client):
    search.write().mirror(uri).finish()
    for name in ("Ann's 100%", "/Users/ann/raydax"):
        search.mirror(uri, experiment=name).finish()
        assert search.experiment(client) == name
        assert list(search.statuses(client).values()) == ["FINISHED"] * 5
    before = run_ids(search, client)
    client.rename_experiment(client.get_experiment_by_name(name).experiment_id, "renamed")
    search.mirror(uri).finish()
    assert (search.experiment(client), run_ids(search, client)) == ("renamed", before)


def test_the_experiment_is_the_one_given_or_else_that_of_mlflows_variables(
    search, uri, client, monkeypatch
):
    search.write(methods=["gca1"])
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "the team's")
    search.mirror(uri).begin()
    assert search.experiment(client) == "the team's"

    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", number := client.create_experiment("by id"))
    with pytest.raises(Refusal, match="not that of MLFLOW_EXPERIMENT_NAME"):
        search.mirror(uri).finish()
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME")
    for given, expected in ((None, "by id"), ("mine", "mine")):
        search.mirror(uri, experiment=given).finish()
        assert search.experiment(client) == expected

    client.delete_experiment(number)
    for wrong in (number, "999", "x"):
        monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", wrong)
        with pytest.raises(Refusal, match=f"MLFLOW_EXPERIMENT_ID is {wrong}"):
            search.mirror(uri).finish()
