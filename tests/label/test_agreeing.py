"""The outputs agree with the saved answers and with the user's code, or the command says not."""

import errno
import io
import os
import pty
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from raydax.errors import InputError, SearchError
from raydax.predict import load_model
from raydax.predict.files import predict_file
from tests.label.conftest import frame, label, teach

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = {"methods": "none", "trials": 1, "folds": 2}
ANSWERS = "row,label\n1,ash\n2,elm\n3,oak\n"


def outputs(out):
    names = ("predictions.csv", "summary.json", "results.csv", "report.html", "model/model.json")
    return {name: (out / name).read_bytes() for name in names}


@pytest.mark.parametrize("withdrawn", [False, True])
def test_after_a_kill_at_any_write_stop_brings_every_output_up_to_date(
    searching, tmp_path, monkeypatch, withdrawn
):
    out, kills, replace = searching(**QUICK).out, {}, os.replace
    untaught = outputs(out)

    def watched(temporary, path):
        """The folder as a kill would leave it, once each file is in place. Figures count as one."""
        replace(temporary, path)
        name = str(Path(path).relative_to(out)).partition("figures/")[0]
        if name not in kills:
            kills[name] = shutil.copytree(out, tmp_path / f"kill {len(kills)}" / "out")

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", watched)
        teach(out, ANSWERS)
    taught = outputs(out)
    assert all(taught[name] != untaught[name] for name in taught)
    assert kills.keys() > {"taught-labels.json", "model/model.skops", "search.yaml", *taught}

    for name, killed in kills.items():
        if withdrawn:  # the labels are again those that the folder last learnt in full
            if name not in ("model/model.skops", "summary.json", "report.html"):
                continue
            (killed / "taught-labels.json").unlink()
        try:
            assert load_model(killed).summary["rows"]["taught"] == (0 if withdrawn else 3), name
        except InputError as error:
            assert "has not learnt" in str(error)  # noqa: PT017
        shutil.rmtree(out)
        killed.rename(out)
        label(out, typed="stop")
        assert outputs(out) == (untaught if withdrawn else taught), name
        assert load_model(out).summary["rows"]["taught"] == (0 if withdrawn else 3)


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("model.skops", "the model is still the old one"),
        ("trials.csv", "some outputs are still old"),
    ],
)
def test_a_full_disk_names_the_file_and_what_is_old(searching, monkeypatch, name, state):
    out, replace = searching(**QUICK).out, os.replace

    def full(temporary, path):
        if Path(path).name == name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(temporary, path)

    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(SearchError, match=f"{name}: No space left.*are saved, but {state}"):
        teach(out, ANSWERS)


@pytest.mark.parametrize("edited", ["halving.py", "parts/__init__.py", "parts/factors.py"])
def test_a_change_in_any_file_of_the_users_adapter_is_refused(
    searching, field, tmp_path, monkeypatch, edited
):
    files = {
        "halving.yaml": "parameters: {adapter: 'halving:Halved'}",
        "halving.py": """
from raydax.methods import Adapter

class Halved(Adapter):
    def _fit(self, Xs, y, Xt):
        import parts
        self.factor_ = parts.HALF

    def _transform(self, X, domain):
        return X * self.factor_
""",
        "parts/__init__.py": "from .factors import HALF\n",
        "parts/factors.py": "HALF = 0.5\n",
    }
    for name, text in files.items():
        (tmp_path / "code" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "code" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "code")
    for module in ("halving", "parts", "parts.factors"):
        sys.modules.pop(module, None)
    options = QUICK | {"methods": tmp_path / "code/halving.yaml"}
    out = searching(**options).out

    (tmp_path / "code" / edited).write_text(files[edited] + "HALF = 2\n")
    for command in (load_model, label, lambda _: searching(**options)):
        with pytest.raises(InputError, match=edited.removesuffix(".py")):
            command(out)
    (tmp_path / "code" / edited).write_text(files[edited])
    assert len(load_model(out).predict(field)) == 45


def test_printed_tables_are_the_files_bytes_but_a_terminal_gets_no_control_code(
    search, tmp_path, monkeypatch, capfdbinary
):
    lab, field = frame(60, 0).replace("ash", "ash\x1b[2J"), frame(20, 1).drop(columns="kind")
    lab.to_csv(tmp_path / "lab.csv", index=False)
    field.assign(tag="a\r" + field.tag).to_parquet(new := tmp_path / "field.parquet")
    out = search(source=tmp_path / "lab.csv", target=new, label="kind", id="tag", **QUICK).out
    predict_file(out, new, None, {}, ())
    printed = capfdbinary.readouterr().out
    assert printed == (out / "predictions.csv").read_bytes()
    assert len(pd.read_csv(io.BytesIO(printed))) == 20
    assert b"\x1b" in printed

    for command in (lambda: predict_file(out, new, None, {}, ()), lambda: label(out, ask=20)):
        screen, terminal = pty.openpty()
        with open(terminal, "w") as stream, monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stream)
            command()
            shown = os.read(screen, 2**16)
        os.close(screen)
        assert b"\x1b" not in shown
        assert rb"ash\x1b[2J" in shown
