"""Teaching labelled rows that the target does not hold."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from raydax import AutoAdapter
from raydax.errors import InputError
from raydax.label.actions import teach_file
from raydax.predict import load_model
from raydax.search.teaching import reread

OFFSET = {"offset": -0.4}


def test_rows_teach_from_python_and_are_never_asked_about(lab, high_batch):
    checked = high_batch.drawn(6, 3, low=0.7)
    target, rows = high_batch.measured(**OFFSET), checked.measured(**OFFSET)
    model = AutoAdapter("none", task="regression", trials=2)
    model.fit(lab.measured(), lab.y, X_target=target)
    before = np.abs(model.predict(target) - high_batch.y).mean()
    model.teach(rows[:3], checked.y[:3] + 5).teach(rows.to_numpy(), checked.y)
    assert list(model.taught_) == list(range(30, 36))
    pasted = clone(model).fit(lab.measured(), lab.y, X_target=pd.concat([target, rows]))
    pasted.teach(range(30, 36), checked.y)
    ours, theirs = (np.abs(m.predict(target) - high_batch.y).mean() for m in (model, pasted))
    assert ours < min(1.2 * theirs, before / 2)
    assert sorted(model.ask(99)) == list(range(30))
    assert list(model.teach(target[4:5], high_batch.y[4:5]).taught_)[-1] == 4


def test_a_file_teaches_its_rows_and_the_folder_keeps_them(plants, search, tmp_path, capsys):
    lab, field = plants
    lab.to_csv(tmp_path / "lab.csv", index=False)
    field[:40].to_csv(tmp_path / "field.csv", index=False)
    files = {"source": tmp_path / "lab.csv", "target": tmp_path / "field.csv"}
    options = files | {"label": "species", "id": "sample", "methods": "none", "trials": 2}
    out = search(**options).out

    def teach(rows):
        rows.to_csv(tmp_path / "more.csv", index=False)
        teach_file(reread(out, {}), out, tmp_path / "more.csv", {}, False, None)
        return json.loads((out / "taught-labels.json").read_text())

    def accuracy():
        return np.mean(load_model(out).predict(field[:40]) == field.species[:40])

    assert accuracy() < 0.7
    rows = field[39:].copy()
    rows.loc[40, "sample"] = "000"  # the id of another plant
    saved = teach(rows)
    assert "1 row named like the target's" in capsys.readouterr().err
    assert list(saved["labels by row"]) == [str(row) for row in range(40, 61)]
    assert accuracy() > 0.95
    assert teach(rows[::-1]) == saved
    assert len(search(**options).predictions) == 40
    assert accuracy() > 0.95
    with pytest.raises(InputError, match="lacks the source's column 'root'"):
        teach(rows.drop(columns="root"))
