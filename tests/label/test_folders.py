import io
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import mlflow
import pandas as pd
import pytest

from raydax import __version__
from raydax.errors import InputError
from raydax.predict import load_model
from raydax.store.folder import Folder
from raydax.tracking.tracker import Tracker
from tests.label.conftest import frame, label, saved, teach
from tests.store.formats.make import arrays

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LABELS = "taught-labels.json"


def test_a_filled_in_workbook_reaches_every_output_and_outlasts_a_longer_search(
    searching, field, capfd, tmp_path
):
    out = searching(methods="auto", trials=8).out
    label(out, ask=10)
    printed = capfd.readouterr().out
    asked = pd.read_csv(io.StringIO(printed), dtype={"tag": str})
    assert list(asked.columns) == ["row", "tag", "prediction", "label", "asked_for"]
    assert list(asked.tag) == list(field.tag[asked.row - 1])
    assert list(Folder(out).read().questions[:10] + 1) == list(asked.row)
    filled = asked.assign(label=field.kind[asked.row - 1].to_numpy(), tag=asked.tag.astype(int))
    filled.drop(columns="row").to_excel(tmp_path / "filled.xlsx", index=False)
    label(out, tmp_path / "filled.xlsx")

    rest = ~field.index.isin(asked.row - 1)
    for again in (lambda: None, lambda: searching(methods="auto", trials=12)):
        again()
        predicted = pd.read_csv(out / "predictions.csv").prediction
        assert list(load_model(out).predict(field)) == list(predicted)
        read = Folder(out).read()
        assert read.taught.count == 10
        assert read.taught.grades == pytest.approx(100 * (predicted == field.kind)[rest].mean())
        assert read.taught.grades > 90 > 50 > read.delivered.selections["ensemble"].grades
        assert read.delivered.pair.truth.known.sum() == 35
    assert json.loads((out / "model" / "model.json").read_text())["taught"]["labels"] == 10
    assert LABELS not in Folder(out).own_files()


def test_labels_in_the_target_file_steer_no_question_and_teach_nothing(searching, field, tmp_path):
    field.drop(columns="kind").to_csv(tmp_path / "bare.csv", index=False)
    both = [searching(), searching(target=tmp_path / "bare.csv", out=tmp_path / "bare")]
    assert list(both[0].ask(8)) == list(both[1].ask(8))
    assert "taught" not in set(both[0].results.selection)
    for result in both:
        assert result.teach([0, 1, 2], field.kind[:3]) is result
    pd.testing.assert_frame_equal(both[0].predictions, both[1].predictions)
    with pytest.raises(InputError, match="oracle"):
        searching(objective="oracle", out=tmp_path / "steered").ask(3)


def test_a_bad_file_names_its_row_and_teaches_nothing(searching):
    out = searching(trials=2).out
    for text, problem in [
        ("tag,label\n0100,ash\n9,elm\n", r"row 3.*'9' is no id"),
        ("row,label\n1,ash\n46,elm\n", r"row 3.*1 to 45"),
        ("tag,label\n0100,ash\n0101,elm\n100,oak\n", r"rows 2 and 4.*'0100'.*two labels"),
        ("row,label\n1,ash\n2,okk\n", r"row 3.*Did you mean 'oak'.*--new-classes"),
        ("row,label\n1,\n", "is empty"),
        ("label,note\nash,x\n", "'tag' or 'row'"),
    ]:
        with pytest.raises(InputError, match=problem):
            teach(out, text)
    assert not (out / LABELS).exists()
    teach(out, "row;kind\n1; ASH\n2;fir\n3;\n", new_classes=True)
    teach(out, "row,label\n1,oak\n4,fir\n")
    assert saved(out) == {0: "oak", 1: "fir", 3: "fir"}
    assert "p_fir" in pd.read_csv(out / "predictions.csv")

    (out / LABELS).unlink()
    assert "p_fir" not in searching().predictions


def test_slips_in_the_saved_labels_are_refused_by_line_and_a_cut_file_is_made_good(
    searching, tmp_path
):
    out = searching(trials=1).out
    teach(out, "row,label\n1,ash\n")
    (out / LABELS).write_text("{")
    teach(out, "row,label\n2,elm\n")
    assert saved(out) == {0: "ash", 1: "elm"}

    good = (out / LABELS).read_text()
    for slip, problem in [
        ('"2": "elm"\n  "3": "oak"', "line 7: Expecting ','"),
        ('"2": elm', "line 6: Expecting value"),
        ('"2": "elk"', "line 6: 'elk' is no class"),
        ('"2": ["elm"]', "line 6: .* is no class"),
        ('"46": "elm"', "line 6: '46' is no row"),
        ('"2": "elm",\n  "1": "oak"', "line 7: '1' comes twice"),
    ]:
        (out / LABELS).write_text(edited := good.replace('"2": "elm"', slip))
        for command in (label, load_model):
            with pytest.raises(InputError, match=problem):
                command(out)
        assert (out / LABELS).read_text() == edited
    (out / LABELS).write_text(good.replace('"elm"', '"oak"'))
    label(out)
    assert pd.read_csv(out / "predictions.csv").prediction[1] == "oak"

    frame(45, 2).to_csv(tmp_path / "other.csv", index=False)
    other = searching(target=tmp_path / "other.csv", trials=1, out=tmp_path / "other").out
    shutil.copy(out / LABELS, other)
    with pytest.raises(InputError, match="labels of another target"):
        label(other)


def test_the_terminal_gives_help_and_asks_the_same_row_again(searching, capsys):
    out = searching().out
    label(out, typed="?\nstop")
    shown = capsys.readouterr().out
    first, second = (part.split()[0] for part in shown.split("This is the target's row ")[1:])
    assert first == second
    assert shown.count("or skip, undo or stop") == 2


def test_the_terminal_skips_undoes_and_confirms(searching, capsys):
    out = searching().out
    typed = ["undo", "", "oak", "u", "elm", "okk", "n", "fir", "y", "stop"]
    label(out, typed="\n".join(typed))
    shown = capsys.readouterr().out
    rows = [int(part.split()[0]) - 1 for part in shown.split("This is the target's row ")[1:]]
    assert rows[0] == rows[1] != rows[2] == rows[4]
    assert saved(out) == {rows[4]: "elm", rows[5]: "fir"}
    assert all(
        text in shown for text in ("Likely: ", "Did you mean 'oak'", "With 2 labels, the est")
    )
    assert "kind" not in shown
    assert Folder(out).read().taught.count == 2


def test_an_answer_outlives_a_stop_whose_hint_names_the_command_as_called(searching, tmp_path):
    out = searching(trials=1).out
    line = [sys.executable, "-m", "raydax.label", "out"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, cwd=tmp_path, **pipes) as process:
        process.stdin.write("oak\n")
        process.stdin.flush()
        assert any("With 1 label," in printed for printed in process.stdout)
        assert list(saved(out).values()) == ["oak"]
        process.send_signal(signal.SIGTERM)
        assert "`python -m raydax.label out` goes on" in process.stdout.read()
    with pytest.raises(InputError, match=r"has not learnt.*type stop"):
        load_model(out / "model")
    with pytest.raises(InputError, match="has not learnt"):
        mlflow.pyfunc.load_model(out / "model")
    label(out, typed="stop\n")
    assert load_model(out).ensemble.correction.count == 1


def test_moved_files_are_asked_for_and_changed_ones_refused(searching, field, tmp_path):
    out = searching().out
    moved = (tmp_path / "field.csv").rename(tmp_path / "moved.csv")
    with pytest.raises(InputError, match=r"field.csv is no longer there.*--target"):
        label(out)
    teach(out, "row,label\n1,ash\n", target=[str(moved)])
    assert saved(out) == {0: "ash"}
    field[::-1].to_csv(moved, index=False)
    with pytest.raises(InputError, match=r"moved.csv is not as the search"):
        label(out)


def test_one_table_with_several_outputs(search, tmp_path, capfd):
    table = frame(80, 0).drop(columns="kind").assign(site=["lab", "field"] * 40)
    table.assign(x=table.a + 1, y=table.b * 2).to_csv(tmp_path / "all.csv", index=False)
    roles = {"domain": "site", "source": "lab", "target": "field", "label": "x,y", "id": "tag"}
    out = search(data=tmp_path / "all.csv", task="regression", trials=4, **roles).out
    label(out, ask=2)
    asked = pd.read_csv(io.StringIO(capfd.readouterr().out), dtype=str)
    names = ["tag", "prediction_x", "prediction_y"]
    assert list(asked) == ["row", *names, "label_x", "label_y", "asked_for"]
    written = pd.read_csv(out / "predictions.csv", dtype=str).iloc[asked.row.astype(int) - 1]
    assert asked[names].to_numpy().tolist() == written[names].to_numpy().tolist()
    with pytest.raises(InputError, match=r"row 2, column 'label_y'"):
        teach(out, "row,label_x,label_y\n1,2.5,\n")
    label(out, typed="7\nseven 8\n7.5, 8\n")
    ((row, answer),) = saved(out).items()
    assert answer == [7.5, 8]
    assert f"a     {table.a[2 * row + 1]}" in capfd.readouterr().out


def test_a_folder_of_format_1_learns_from_its_votes(search, tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "store/formats/1/own", tmp_path / "out")
    with pytest.raises(InputError, match="--source"):
        label(out)
    X, y, Xt = arrays()
    result = search(X, y, Xt, trials=8)
    other = (result.predictions.prediction[0] + 1) % 3
    result.teach([0], [other])
    assert load_model(out).predict(Xt)[0] == result.predictions.prediction[0] == other
    assert 0 not in result.ask(24)


def test_mlflow_follows_from_any_folder_and_gets_no_table(
    searching, mirrored_here, tmp_path, monkeypatch
):
    uri = f"sqlite:///{tmp_path}/store/mlflow.db"
    (tmp_path / "store").mkdir()
    with mirrored_here():
        out = searching(track="studies", tracking_uri=uri, experiment="trees").out
    with monkeypatch.context() as patch:  # Ctrl-C when only MLflow is left
        patch.setattr(Tracker, "begin", lambda *_: signal.default_int_handler(0, None))
        with pytest.raises(KeyboardInterrupt):
            teach(out, "row,label\n1,ash\n2,elm\n")
    label(out, typed="stop")
    client = mlflow.MlflowClient(uri)
    experiment = client.get_experiment_by_name("trees").experiment_id
    assert len(client.search_logged_models([experiment])) == 2
    runs = client.search_runs([experiment])
    (report,) = (run for run in runs if run.data.metrics.get("taught_labels") == 2)
    model = client.get_logged_model(report.data.tags["model_uri"].rpartition("/")[2])
    assert (
        load_model(model.artifact_location.removeprefix("file://")).summary["rows"]["taught"] == 2
    )
    uploaded = {path.name for path in (tmp_path / "store").rglob("*")}
    assert "predictions.csv" in uploaded
    assert not uploaded & {LABELS, "lab.csv", "field.csv", "answers.csv"}


def test_modules_in_the_working_folder_are_found_but_hide_no_library(field, process, tmp_path):
    script = shutil.which("raydax", path=os.path.dirname(sys.executable))
    for library in ("typer", "difflib", "pandas"):
        (tmp_path / f"{library}.py").write_text("raise SystemExit('not the library')")
    (tmp_path / "mine.py").write_text(
        "def hits(truth, said, sample_weight=None):\n    return (truth == said).mean()\n"
    )

    def raydax(line):
        return subprocess.run([script, *line.split()], cwd=tmp_path, capture_output=True, text=True)

    assert raydax("--version").stdout == f"raydax {__version__}\n"
    assert raydax("lable").returncode == 2
    flags = "--label kind --id tag --methods none --trials 1 --workers 0 --track off --out run"
    done = raydax(f"search --source lab.csv --target field.csv --metric mine:hits {flags}")
    assert done.returncode == 0, done.stderr
    assert "Predict new rows: raydax predict run FILE" in done.stdout
    assert process("label", "--help").returncode == 0
