import csv
import errno
import os

import pandas as pd
import pytest
from openpyxl import load_workbook

from raydax.io.writing import atomic_write, write_table


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_values_are_exact_and_signed_numbers_are_no_formulas(tmp_path):
    ids = ["007", "-1", "+1.5", "-", 'é,"b"\nc', "a\rb"]
    frame = pd.DataFrame({"id": ids, "score": 0.1 + 0.2})
    assert write_table(frame, tmp_path / "t.csv") is None
    assert read(tmp_path / "t.csv")[1:] == [[text, "0.30000000000000004"] for text in ids]
    assert os.listdir(tmp_path) == ["t.csv"]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1"])
@pytest.mark.parametrize("in_header", [False, True])
def test_a_formula_stays_text_in_a_workbook_beside_the_csv(tmp_path, text, in_header):
    rows = [[text, "n"], ["a", "2"]] if in_header else [["a", "n"], [text, "2"]]
    frame = pd.DataFrame([[rows[1][0], 2]], columns=rows[0])
    assert "t.xlsx" in write_table(frame, tmp_path / "t.csv")
    assert read(tmp_path / "t.csv") == rows
    sheet = load_workbook(tmp_path / "t.xlsx").active
    cell = sheet["A1" if in_header else "A2"]
    assert (cell.value, cell.data_type, sheet["B2"].value) == (text, "s", 2)


def test_control_characters_and_gaps_do_not_stop_the_workbook(tmp_path):
    write_table(pd.DataFrame({"id": ["=\x01", None], "n": [None, 1.5]}), tmp_path / "t.csv")
    assert list(load_workbook(tmp_path / "t.xlsx").active.values)[2] == (None, 1.5)


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    atomic_write(tmp_path / "f", b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*/f'"):
        atomic_write(tmp_path / "f", b"new")
    assert [(f.name, f.read_bytes()) for f in tmp_path.iterdir()] == [("f", b"old")]
