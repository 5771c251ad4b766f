"""With the real default models. Skipped without the extras."""

import base64
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from raydax import AutoAdapter
from raydax.errors import InputError
from raydax.features.media import IMAGE_MODEL, TEXT_MODEL
from raydax.predict import load_model
from raydax.spec.reading import ReadOptions
from tests.cluster.conftest import make_project, project, proxy  # noqa: F401
from tests.data.tables import load_arrays
from tests.manual.reader import Reader

pytestmark = pytest.mark.usefixtures("extras")
QUICK = {"methods": "auto", "trials": 4}


@pytest.mark.charts
def test_folders_of_pictures_from_the_search_to_mlflows_model(search, albums, tmp_path, png, drawn):
    lab, field = albums
    clean = search(source=lab, target=field, out=tmp_path / "clean", **QUICK).predictions
    assert clean.id.str.partition("/")[0].tolist() == clean.prediction.tolist()
    (lab / "ellipse/cut.png").write_bytes(png(drawn("ellipse", 0))[:200])
    (field / "ellipse/03 empty.JPG").touch()
    result = search(source=lab, target=field, **QUICK)
    assert "'ellipse/cut.png' (damaged)" in " ".join(result.warnings)
    table = result.predictions.set_index("id")
    assert pd.isna(table.loc["ellipse/03 empty.JPG", ["prediction", "probability"]]).all()
    rest = table.drop("ellipse/03 empty.JPG")
    assert np.allclose(rest.p_ellipse, clean.p_ellipse, atol=1e-4)
    assert table.index.get_loc("ellipse/03 empty.JPG") not in result.ask(19)

    page = (result.out / "report.html").read_text()
    assert page.count("data:image/jpeg") >= 30
    assert not re.search(r"image \d", page + json.dumps(result.model.summary))
    (pinned,) = result.model.summary["embedded"][0]["models"]
    assert re.fullmatch(rf"{IMAGE_MODEL}@[0-9a-f]{{40}}", pinned)
    assert pinned in (result.out / "search.yaml").read_text()

    files = [field / name for name in table.index]
    with pytest.warns(UserWarning, match="1 picture cannot be read"):
        predicted = load_model(result.out).predict(field)
    assert predicted.tolist() == [None if pd.isna(name) else name for name in table.prediction]
    served = mlflow.pyfunc.load_model(result.out / "model")
    for cell in (str(files[-1]), base64.b64encode(files[-1].read_bytes()).decode()):
        assert served.predict(pd.DataFrame({"photo": [cell]})).prediction[0] == "rectangle"
    assert "transformers==" in (result.out / "model/requirements.txt").read_text()


def test_a_second_search_needs_no_model_and_a_lost_cache_loses_no_trial(
    search, albums, tmp_path, cache
):
    lab, field = albums
    first = search(source=lab, target=field, **QUICK)
    shutil.copytree(field, tmp_path / "renamed")
    program = (
        "import sys; from raydax import AutoAdapter; "
        "AutoAdapter(trials=1).fit(sys.argv[1], None, X_target=sys.argv[2]); "
        "sys.exit('transformers' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, lab, tmp_path / "renamed"], check=True)
    # As another machine would compute them: equal but for the last bits.
    for file in cache.glob("pictures-*"):
        with sqlite3.connect(file) as database:
            database.create_function(
                "nudged", 1, lambda data: np.nextafter(np.frombuffer(data, "<f4"), 9).tobytes()
            )
            database.execute("UPDATE vectors SET data = nudged(data)")
    again = search(source=lab, target=field, **QUICK)
    assert again.trials.seconds.tolist() == first.trials.seconds.tolist()


def test_a_folder_of_domains_is_a_benchmark(search, albums):
    results = search(data=albums[0].parent, methods="none", trials=1).results
    assert set(zip(results.source, results.target, strict=True)) == {
        ("lab", "field"),
        ("field", "lab"),
    }
    assert results["mean"].min() > 80


def test_several_folders_are_several_sources(search, albums, tmp_path):
    other = shutil.copytree(albums[1], tmp_path / "other")
    days = shutil.copytree(albums[1] / "ellipse", tmp_path / "days/monday").parent
    result = search(source=[albums[0], other], target=days, methods="none", trials=1)
    assert result.predictions.prediction.tolist() == ["ellipse"] * 9
    assert result.model.summary["graded"] is None
    assert result.model.predict(albums[1] / "rectangle/01.png").tolist() == ["rectangle"]


def test_vectors_are_those_of_the_library(drawn):
    import torch
    from transformers import AutoModel

    images = [drawn(shape, 0, size=112) for shape in ("ellipse", "rectangle")]
    ours = load_arrays(images, [0, 1], images).dataset.domains["source"].features
    pixels = (np.stack(images) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        theirs = AutoModel.from_pretrained(IMAGE_MODEL)(torch.tensor(pixels).float().movedim(3, 1))
    assert np.allclose(ours[:, :384], theirs.pooler_output, atol=1e-3)
    assert np.allclose(ours[:, 384:], theirs.last_hidden_state[:, 1:].mean(1), atol=1e-3)


def test_another_language_is_understood_and_tfidf_competes(tickets):
    source = tickets[0]
    german = {
        "billing": ("die Rechnung", "die Zahlung", "die Rückerstattung"),
        "login": ("das Passwort", "der Benutzername", "das Kennwort"),
        "shipping": ("das Paket", "die Lieferung", "der Kurier"),
    }
    ends = ("stimmt nicht", "fehlt noch immer", "macht mir heute Ärger")
    target = pd.DataFrame(
        [(f"{word} {end}", topic) for topic in german for word in german[topic] for end in ends],
        columns=["ticket", "topic"],
    )
    model = AutoAdapter(trials=12).fit(
        source[["ticket"]], source.topic, X_target=target[["ticket"]]
    )
    assert model.score(target[["ticket"]], target.topic) > 0.9
    assert model.model_.encoder.embedded[0][0].model_names == [TEXT_MODEL, "tfidf"]
    alone = AutoAdapter(trials=1, skip="tfidf").fit(
        source[["ticket"]], source.topic, X_target=target[["ticket"]]
    )
    assert alone.model_.encoder.embedded[0][0].model_names == [TEXT_MODEL]


@pytest.fixture
def tiny(tmp_path):
    """Saves a convolutional network, too small and untrained to know anything, in a folder."""
    import torch
    from transformers import ResNetConfig, ResNetModel

    def saved(name, seed):
        torch.manual_seed(seed)
        config = ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1], layer_type="basic")
        ResNetModel(config).save_pretrained(tmp_path / name)
        return str(tmp_path / name)

    return saved


def test_several_models_are_searched_over(search, albums, tiny):
    models = [tiny("tiny", 0), IMAGE_MODEL]
    result = search(
        source=albums[0], target=albums[1], image_model=models, methods="auto", trials=24
    )
    assert set(result.trials.embedding) == {"all", *models}
    assert (result.predictions.id.str.partition("/")[0] == result.predictions.prediction).all()
    widths = {p.scaler_.n_features_in_ for p in result.model.ensemble.pipelines_}
    assert widths <= {8, 768, 776}


def test_a_model_that_has_changed_or_needs_its_own_code_is_refused(search, albums, tiny, tmp_path):
    options = {"source": albums[0], "target": albums[1], "methods": "none", "trials": 1}
    search(image_model=tiny("tiny", 1), **options)
    with pytest.raises(InputError, match="no longer holds the model that the search used"):
        search(image_model=tiny("tiny", 2), **options)

    folder = Path(tiny("own", 3))
    own = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": own}))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="needs code of its own"):
        load_arrays(albums[0], None, albums[1], options=ReadOptions(image_model=[str(folder)]))
    assert not (tmp_path / "ran").exists()


def test_the_manuals_example(project):  # noqa: F811
    from huggingface_hub.constants import HF_HUB_CACHE

    pictures = [Image.new("RGB", (64, 64), paper) for paper in ("white", "khaki")]
    load_arrays(pictures, [0, 1], pictures)  # The project has no way out, to download the model.
    project.environment |= {"HF_HUB_CACHE": HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
    table = Reader("media.md", project).table("run/predictions.csv")
    assert table.id.str.partition("-")[0].tolist() == table.prediction.tolist()


def test_a_clusters_workers_embed(
    project,  # noqa: F811
    albums,
    drawn,
    tmp_path,
    monkeypatch,
):
    from huggingface_hub.constants import HF_HUB_CACHE

    search, predict = "search --source lab/ --target field/ --out run", "predict run field/"
    monkeypatch.setenv("RAYDAX_CACHE", str(tmp_path / "fresh"))
    others = [drawn("ellipse", seed) for seed in (998, 999)]
    load_arrays(others, [0, 1], others)  # The cluster has no way out, to download the model.
    hub = {"HF_HUB_CACHE": HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
    project.environment |= hub | {"RAYDAX_CACHE": str(tmp_path / "fresh")}
    _, address, _ = project.head()
    program = (
        "import atexit, sys; from raydax.__main__ import main; "
        "atexit.register(lambda: print('In the driver:', 'transformers' in sys.modules)); main()"
    )
    quick = ("--address", address, "--workers", "1", "--trials", "1", "--track", "off")
    command = (sys.executable, "-c", program, *search.split(), *quick)
    said = project.start(*command, folder=albums[0].parent).ends()
    assert "18 of 18" in said
    assert "In the driver: False" in said
    command = (sys.executable, "-m", "raydax", *predict.split())
    said = project.start(*command, folder=albums[0].parent).ends()
    assert "rectangle/17.png,rectangle," in said


def test_paths_beside_numbers_through_questions_answers_and_transform(search, albums, tmp_path):
    for side in albums:
        files = sorted(file.relative_to(side.parent) for file in side.rglob("*.png"))
        table = pd.DataFrame({"photo": files, "weight": np.random.default_rng(0).normal(size=18)})
        table["corners"] = 4.0 * (table.index >= 9) + table.weight / 10
        table.loc[3, "photo"] = "lost.png"
        table.to_csv(side.with_suffix(".csv"), index=False)
    lab, field = (side.with_suffix(".csv") for side in albums)
    roles = {"label": "corners", "id": "photo", "images": "photo", "task": "regression"}
    result = search(source=lab, target=field, **roles | QUICK)
    errors = result.predictions.prediction - table.corners
    assert errors.isna().tolist() == (table.index == 3).tolist()
    assert errors.abs().mean() < 1
    assert result.model.transform(field).photo.tolist() == list(map(str, table.photo))
    assert 3 not in result.ask_audit(18)
    asked = ["label", result.out, "--ask", "3", "--output", tmp_path / "questions.html"]
    subprocess.run([sys.executable, "-m", "raydax", *asked], check=True)
    assert (tmp_path / "questions.html").read_text().count("/9j/") >= 3  # JPEG, in base64
