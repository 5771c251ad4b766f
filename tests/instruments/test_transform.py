"""`transform` without standards."""

import base64
import io

import numpy as np
import pandas as pd

from raydax import AutoAdapter
from raydax.predict.files import predict_file

NUMBERS = ["leaf", "stem", "root"]


def test_an_offset_is_undone_and_all_else_passes_through(plants):
    lab, field = (side.drop(columns="species") for side in plants)
    field = field.set_axis(field.index + 100)[field.columns[::-1]]
    model = AutoAdapter(trials=12).fit(lab, plants[0].species, X_target=field)
    field.loc[100, "soil"] = "=peat"
    corrected = model.transform(field)
    assert list(corrected) == list(lab)
    pd.testing.assert_frame_equal(corrected[["sample", "soil"]], field[["sample", "soil"]])
    assert corrected.stem.isna().tolist() == field.stem.isna().tolist()
    assert np.abs(corrected[NUMBERS] - field[NUMBERS] + [6, 0, 0]).max(axis=None) < 0.4
    alone = pd.concat(model.transform(field.loc[[row]]) for row in field.index[:8])
    pd.testing.assert_frame_equal(alone, corrected[:8], check_exact=True)


def test_one_class_of_the_same_setting_is_left_alone(plants):
    lab, field = plants
    oaks = field.assign(leaf=field.leaf - 6).loc[field.species == "oak", NUMBERS]
    model = AutoAdapter("none", trials=1).fit(lab[NUMBERS], lab.species, X_target=oaks)
    pd.testing.assert_frame_equal(model.transform(oaks), oaks, check_exact=True)


def test_the_command_takes_other_names_and_keeps_ids(plants, search, command, tmp_path):
    lab, field = plants
    result = search(
        source=lab, target=field, label="species", id="sample", methods="coral", trials=1
    )
    field.rename(columns={"leaf": "blade"}).to_csv(tmp_path / "new.csv", index=False)
    printed = command("transform", "out", "new.csv", "--rename", "blade=leaf").stdout
    texts = dict.fromkeys(["sample", "species"], str)
    table = pd.read_csv(io.StringIO(printed), dtype=texts, keep_default_na=False, na_values=[""])
    pd.testing.assert_frame_equal(table, result.transform(field), check_dtype=False)
    assert abs(table.leaf.mean() - lab.leaf.mean()) < 0.2


def test_bytes_are_written_as_base64(plants, tmp_path):
    lab, field = (side[NUMBERS].assign(scan=b"\xff\x00") for side in plants)
    model = AutoAdapter("none", trials=1, ignore="scan").fit(lab, plants[0].species, X_target=field)
    model.save(tmp_path / "model")
    field.to_parquet(new := tmp_path / "new.parquet")
    predict_file(tmp_path / "model", new, tmp_path / "new.csv", {}, (), corrected=True)
    assert base64.b64decode(pd.read_csv(tmp_path / "new.csv").scan[0]) == b"\xff\x00"
