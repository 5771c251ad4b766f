import shutil

import pandas as pd
import pytest
import yaml

from raydax.engine.studies.driver import InProcess
from raydax.errors import InputError
from raydax.search import run

JOB = {"methods": "gca1", "pairs": "blur:glare", "protocol": "sampled", "splits": 1, "folds": 3}


def same(one, other):
    order = ["method", "source", "target", "trial"]
    tables = [t.drop(columns="seconds").sort_values(order, ignore_index=True) for t in (one, other)]
    pd.testing.assert_frame_equal(*tables, check_exact=True, check_like=True)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    return run(trials=20, workers=0, track="off", quiet=True, out=out, **JOB)


@pytest.fixture
def out(unbroken, tmp_path):
    """A copy of the unbroken search, where the `search` fixture writes."""
    return shutil.copytree(unbroken.out, tmp_path / "out")


@pytest.fixture
def computed(monkeypatch):
    """The (study, trial number) of everything that is sent to be computed."""
    seen, submit = [], InProcess.submit

    def watched(self, work):
        seen.extend((work.study.name, number) for number, _ in work.settings)
        submit(self, work)

    monkeypatch.setattr(InProcess, "submit", watched)
    return seen


def test_raising_the_trials_continues_to_the_unbroken_result(search, unbroken, computed):
    search(trials=5, **JOB)
    same(search(trials=20, **JOB).trials, unbroken.trials)
    assert [number for _, number in computed] == list(range(20))


def test_adding_methods_and_pairs_redoes_nothing(search, unbroken, out, computed):
    more = JOB | {"methods": "coral,gca1", "pairs": "bold:blur,blur:glare"}
    trials = search(trials=4, **more).trials
    assert {name for name, _ in computed} == {
        "coral bold:blur",
        "coral blur:glare",
        "gca1 bold:blur",
    }
    kept = trials.query("method == 'gca1' and source == 'blur'")
    assert list(kept.score) == list(unbroken.trials.score)


def test_a_batch_that_is_cut_short_is_computed_again(search, unbroken, out, computed):
    batch = out / "batches" / "gca1" / "0" / "00002.npz"
    batch.write_bytes(batch.read_bytes()[:-40])
    same(search(trials=20, **JOB).trials, unbroken.trials)
    assert [number for _, number in computed] == [8, 9, 10, 11]


def test_another_seed_gives_other_trials(search, unbroken):
    assert list(search(trials=4, seed=1, **JOB).trials.t) != list(unbroken.trials.t[:4])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 3}, "seed was 0, not 3"),
        ({"folds": 4}, "folds was 3, not 4"),
        ({"splits": 2}, "splits was 1, not 2"),
        ({"protocol": "full"}, "protocol was sampled, not full"),
        ({"per_class": "blur=9"}, "per-class for 'blur' was 20, not 9"),
        ({"objective": "source-cv"}, "objective was product, not source-cv"),
        ({"objective": "oracle", "methods": "coral"}, "objective was product, not oracle"),
        ({"scope": "shared"}, "scope was pair, not shared"),
    ],
)
def test_another_identity_is_refused_and_nothing_is_touched(search, out, change, named):
    before = files(out)
    with pytest.raises(InputError, match=named):
        search(**JOB | change)
    assert files(out) == before


def test_another_space_is_refused(search, out, tmp_path):
    (tmp_path / "gca1.yaml").write_text("parameters: {adapter: gca1, t: {low: 0.2, high: 0.4}}")
    with pytest.raises(InputError, match="space for 'gca1' differed"):
        search(**JOB | {"methods": [tmp_path / "gca1.yaml"]})


def test_other_data_is_refused(search, plants):
    lab, field = plants
    options = {"label": "species", "id": "sample", "methods": "none", "trials": 1}
    search(source=lab, target=field, **options)
    with pytest.raises(InputError, match="'target' had other feature values"):
        search(source=lab, target=field.assign(leaf=field.leaf + 1), **options)
    with pytest.raises(InputError, match="'source' had other labels"):
        search(source=lab.assign(species=lab.species[::-1].array), target=field, **options)


def test_a_resume_keeps_the_stored_space_of_a_built_in_method(search, out):
    stored = yaml.safe_load((out / "search.yaml").read_text())
    del stored["checksum"]
    stored["methods"]["gca1"]["space"]["parameters"]["classifier"] = "rbf-svm"
    (out / "search.yaml").write_text(yaml.safe_dump(stored, sort_keys=False))
    assert set(search(trials=24, **JOB).trials.classifier[20:]) == {"rbf-svm"}


def test_a_folder_with_other_results_is_not_overwritten(search, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "results.csv").write_text("mine")
    with pytest.raises(InputError, match=r"holds results\.csv but no search\.yaml"):
        search(**JOB)
    assert (tmp_path / "out" / "results.csv").read_text() == "mine"
