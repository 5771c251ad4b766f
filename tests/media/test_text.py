"""Free text, through TF-IDF: what the core install does."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from mlflow.artifacts import load_text

from raydax import AutoAdapter
from raydax.predict import load_model
from raydax.spec.reading import ReadOptions
from tests.data.tables import load_arrays

QUICK = {"text_model": "tfidf", "trials": 4}


def test_sentences_are_text_and_names_and_answers_are_not(tickets):
    rows = np.arange(60)
    table = tickets[0].assign(
        name=[f"Ann Lee{row}" for row in rows],
        answer=np.array(["I do not agree with this", "I fully agree with all this"])[rows % 2],
        chinese=[f"我的包裹还没有送到{row}" for row in rows],
        photo=[f"my old holiday photo {row}.jpg" for row in rows],
    )
    labels = table.pop("topic")

    def kinds(**options):
        options = ReadOptions(text_model=["tfidf"], **options)
        return load_arrays(table, labels, table, options=options).encoder.columns

    assert kinds() == {"ticket": "text", "wait": "number", "answer": "category", "chinese": "text"}
    assert kinds(text=["name"])["name"] == "text"
    assert "text" not in kinds(skip=["text"]).values()


def test_a_list_of_sentences_is_learnt_and_saved_without_its_words(tickets, tmp_path):
    source, target = tickets
    model = AutoAdapter(**QUICK).fit(list(source.ticket), source.topic, X_target=target.ticket)
    model.save(tmp_path)
    assert load_model(tmp_path).predict(list(target.ticket)).tolist() == target.topic.tolist()
    with zipfile.ZipFile(tmp_path / "model.skops") as archive:
        assert not any(b"invoice" in archive.read(name) for name in archive.namelist())


def test_a_number_is_not_lost_beside_text(tickets):
    source, target = (desk.drop(columns="topic") for desk in tickets)
    model = AutoAdapter(text_model="tfidf", trials=12).fit(source, source.wait > 0, X_target=target)
    assert model.score(target, target.wait > 0) > 0.85


@pytest.mark.parametrize("method", ["auto", "none"])
def test_a_shifted_number_is_seen_beside_text(search, method):
    """Counted once among the text's features, it would leave the target among the source."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice([*"abcdefghij"], 6)) for _ in range(150)]
    texts = [" ".join(rng.choice(words, 3)) for _ in range(240)]
    table = pd.DataFrame(
        {"text": texts, "wait": rng.normal(size=240) + 10 * (np.arange(240) >= 160)}
    )
    labels = np.arange(160) % 2
    result = search(table[:160], labels, table[160:], methods=method, text="text", **QUICK)
    assert "apart from the source's" in " ".join(result.summary["reasons"])


def test_long_text_is_cut_with_a_note(tickets):
    source, target = tickets
    target.loc[:1, "ticket"] = ["parcel " * 286 + end for end in ("invoice " * 50, "token")]
    data = load_arrays(
        source[["ticket"]], source.topic, target, options=ReadOptions(text_model=["tfidf"])
    ).dataset
    assert np.array_equal(*data.domains["target"].features[:2])
    assert any("cut 2 long texts to the first 2,000 characters" in note for note in data.notes)


@pytest.mark.parametrize("asked", [False, True])
def test_examples_are_in_the_report_and_go_to_mlflow_only_if_asked(
    search, tickets, mirrored_here, tmp_path, asked
):
    source, target = tickets
    source["ticket"] = "<!--/examples--><b> " + source.ticket
    uri = f"sqlite:///{tmp_path}/mlflow.db"
    tracked = {"track": "studies", "tracking_uri": uri, "experiment": "desk"}
    with mirrored_here():
        result = search(
            source=source,
            target=target,
            label="topic",
            methods="none",
            track_examples=asked,
            **tracked | QUICK,
        )
    page = (result.out / "report.html").read_text()
    assert "&lt;b&gt; Please check the" in page
    assert "urgent: no" in page
    assert "ticket 1" not in page
    client = MlflowClient(uri)
    experiment = client.get_experiment_by_name("desk").experiment_id
    (report,) = client.search_runs([experiment], "tags.level = 'report'")
    assert (load_text(f"{report.info.artifact_uri}/report.html") == page) == asked
    stored = [file.read_bytes() for file in (tmp_path / "mlruns").rglob("*") if file.is_file()]
    assert any(b"Please check" in each or b"urgent: no" in each for each in stored) == asked
    assert pd.read_csv(result.out / "trials.csv").embedding.isin(["all", "none"]).all()
