import io

import numpy as np
import pandas as pd
import pytest

from raydax.errors import InputError
from raydax.predict import load_model
from raydax.predict.files import predict_file

COLUMNS = {"label": "species", "id": "sample"}
FLAGS = ("--label", "species", "--id", "sample", "--workers", 0, "--track", "off", "--out", "run")
FILES = ("--source", "lab.csv", "--target", "field.csv")


def as_text(content):
    return pd.read_csv(io.StringIO(content), dtype=str, keep_default_na=False)


def test_two_files_give_predictions_and_a_model_that_repeats_them(
    command, process, plants, tmp_path
):
    lab, field = plants
    lab.to_csv(tmp_path / "lab.csv", index=False)
    field.drop(columns="species").to_csv(tmp_path / "field.csv", index=False)
    done = process("search", *FILES, *FLAGS, "--trials", 8)
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip().startswith("Verdict: ")
    assert len(done.stdout.strip().splitlines()) <= 12

    written = (tmp_path / "run" / "predictions.csv").read_text(encoding="utf-8-sig")
    predictions = as_text(written)
    assert list(predictions.columns)[:4] == ["sample", "prediction", "confidence", "probability"]
    assert list(predictions["sample"]) == list(field["sample"])
    assert np.mean(predictions.prediction == field.species) > 0.9
    results = pd.read_csv(tmp_path / "run" / "results.csv")
    assert set(results.method) == {"auto", "none"}
    assert results["mean"].isna().all()
    assert process("predict", "run", "field.csv").stdout == written

    field.drop(columns="root").to_csv(tmp_path / "new.csv", index=False)
    refused = command("predict", "run", "new.csv")
    assert refused.returncode == 2
    assert "new.csv" in refused.stderr
    assert "'root'" in refused.stderr


def test_a_bad_cell_exits_2_naming_file_row_and_column(command, plants, tmp_path):
    lab, field = plants
    lab.astype(object).assign(root=lab.root.astype(object).mask(lab.index == 7, "n.d.")).to_csv(
        tmp_path / "lab.csv", index=False
    )
    field.to_csv(tmp_path / "field.csv", index=False)
    done = command("search", *FILES, *FLAGS)
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1
    assert all(part in done.stderr for part in ("lab.csv", "row 9", "'root'"))
    assert not (tmp_path / "run").exists()


def test_a_rows_prediction_depends_on_no_other_row_nor_on_column_order(search, plants):
    lab, field = plants
    result = search(source=lab, target=field, trials=12, **COLUMNS)
    model = load_model(result.out)
    alone = pd.concat([model.predict_table(field[row : row + 1]) for row in range(12)])
    assert alone.reset_index(drop=True).equals(result.predictions[:12])
    assert model.predict_table(field[field.columns[::-1]]).equals(result.predictions)


def test_none_learns_nothing_from_the_target(search, plants, tmp_path):
    lab, field = plants
    options = {"source": lab, "methods": "none", "trials": 1, **COLUMNS}
    shifted = search(target=field, **options).model
    unshifted = search(target=lab[:30], out=tmp_path / "other", **options).model
    with pytest.warns(UserWarning, match="'leaf'"):
        assert list(shifted.predict(field)) == list(unshifted.predict(field))
    assert np.mean(shifted.predict(field) == field.species) < 0.8


def test_one_table_with_a_domain_column_equals_two(search, plants, tmp_path):
    lab, field = plants
    options = {"methods": "coral", "trials": 4, **COLUMNS}
    both = pd.concat([field.assign(site="field"), lab.assign(site="lab")])
    both.to_csv(tmp_path / "both.csv", index=False)
    one = search(data=tmp_path / "both.csv", domain="site", source="lab", target="field", **options)
    two = search(source=lab, target=field, out=tmp_path / "two", **options)
    assert one.predictions.equals(two.predictions)


def test_a_folder_is_searched_over_the_pairs_that_have_a_labelled_source(search, plants, tmp_path):
    lab, field = plants
    (tmp_path / "sites").mkdir()
    for name, table in {"lab": lab, "field": field, "new": field.drop(columns="species")}.items():
        table.to_csv(tmp_path / "sites" / f"{name}.csv", index=False)
    result = search(data=tmp_path / "sites", methods="coral", trials=1, **COLUMNS)
    graded = result.results.groupby(["source", "target"])["mean"].count().gt(0).to_dict()
    assert graded == {
        ("field", "lab"): True,
        ("field", "new"): False,
        ("lab", "field"): True,
        ("lab", "new"): False,
    }
    with pytest.raises(InputError, match="holds no model"):
        load_model(result.out)


@pytest.mark.charts
def test_a_regression_on_arrays_with_two_outputs(search):
    rng = np.random.default_rng(0)
    y, y_target = rng.uniform(0, 10, (2, 150, 2))
    mixing = rng.normal(size=(2, 6))
    X, X_target = (outputs @ mixing + rng.normal(0, 0.1, (150, 6)) for outputs in (y, y_target))
    result = search(X, y, X_target + 8, y_target, task="regression", trials=24)
    errors = result.results.query("selection == 'ensemble'").set_index("method")["mean"]
    predicted = load_model(result.out).predict(X_target + 8)
    assert np.linalg.norm(predicted - y_target, axis=1).mean() == pytest.approx(errors["auto"])
    assert errors["auto"] < errors["none"] / 2
    released = ["prediction_0", "prediction_1", "confidence", "spread"]
    assert list(result.predictions)[:8] == [*released, "low_0", "low_1", "high_0", "high_1"]


def test_a_class_with_fewer_rows_than_folds_runs_and_says_so(search, plants, capsys):
    lab, field = plants
    lab.loc[0, "species"] = "elm"
    result = search(source=lab, target=field, methods="coral", trials=1, quiet=False, **COLUMNS)
    assert set(result.trials.state) == {"complete"}
    assert "fewer rows than the 5 folds in class 'elm' (1)" in capsys.readouterr().err


def test_a_label_that_reads_as_a_formula_stays_text(search, plants):
    lab, field = (table.replace({"species": {"oak": "=1+1"}}) for table in plants)
    result = search(source=lab, target=field, methods="coral", trials=1, **COLUMNS)
    assert "=1+1" in set(as_text((result.out / "predictions.csv").read_text()).prediction)
    assert "=1+1" in set(pd.read_excel(result.out / "predictions.xlsx").prediction)
    assert any("formula" in warning for warning in result.warnings)


def share_of_first_class(evidence):
    return np.mean(evidence.target_predictions == 0)


def test_a_function_can_be_the_objective(search, plants):
    lab, field = plants
    options = {"methods": "none", "trials": 1, "objective": share_of_first_class, **COLUMNS}
    result = search(source=lab, target=field, **options)
    assert result.trials.score[0] == np.mean(result.predictions.prediction == "-1")


def test_predict_says_what_it_made_of_a_file(search, command, plants, tmp_path):
    lab, field = plants
    search(source=lab, target=field, methods="none", trials=1, **COLUMNS)
    field.assign(root="broken", soil="loam").to_csv(tmp_path / "new.csv", index=False)
    done = command("predict", "out", "new.csv", "--missing", "broken")
    assert len(as_text(done.stdout)) == len(field)
    assert "Warning: new.csv has no values at all in 'root'" in done.stderr
    assert "the source has no 'loam'" in done.stderr


@pytest.mark.parametrize("output", [".", "x.xlsx", "x.parquet"])
def test_predict_refuses_an_output_that_is_no_csv_file(tmp_path, output):
    (tmp_path / "new.csv").write_text("leaf\n1\n")
    with pytest.raises(InputError, match=r"name a \.csv file"):
        predict_file(tmp_path, tmp_path / "new.csv", tmp_path / output, {}, ())


def test_a_large_targets_few_labels_all_grade_the_model(search, plants):
    lab, field = plants
    target = pd.concat([field] * 200, ignore_index=True)
    target["species"] = target.species.where(target.index < 30)
    result = search(source=lab, target=target, methods="none", trials=1, **COLUMNS)
    right = np.mean(result.predictions.prediction[:30] == field.species[:30])
    told = f"30 labelled rows. On all of those, the model's accuracy is {right:.1%}."
    assert 0 < right < 1
    assert any(warning.endswith(told) for warning in result.warnings)


@pytest.mark.parametrize("methods", ["none,coral", "coral,none"])
def test_the_best_method_is_delivered_and_taught_whatever_the_order(search, plants, methods):
    lab, field = plants
    result = search(source=lab, target=field.drop(columns="species"), methods=methods, **COLUMNS)
    assert load_model(result.out).method == "coral"
    assert np.mean(result.predictions.prediction == field.species) > 0.9
    assert result.teach([0], ["oak"]).model.method == "coral"


def test_only_the_commands_methods_compete_and_a_failed_one_costs_no_model(
    search, plants, tmp_path, capsys
):
    options = {"source": plants[0], "target": plants[1], "trials": 1, **COLUMNS}
    (bad := tmp_path / "bad.yaml").write_text("parameters: {adapter: gca1, t: 7}")
    assert search(methods=[bad, "coral"], quiet=False, **options).model.method == "coral"
    assert "The model is that of the method coral." in capsys.readouterr().out
    earlier = search(methods="none", **options)
    assert earlier.model.method == "none"
    result = search(methods=[bad], **options)
    assert any("those of an earlier command" in warning for warning in result.warnings)
    assert load_model(result.out).predict_table(plants[1]).equals(earlier.predictions)


def test_plain_quantities_need_no_task_and_have_one_unadapted_trial(search, capsys):
    X, Xt = np.random.default_rng(0).normal(size=(2, 60, 3))
    result = search(X, X[:, 0] * 1.7, Xt, methods="none", quiet=False)
    assert "regression" in capsys.readouterr().err
    assert np.corrcoef(result.predictions.prediction, Xt[:, 0])[0, 1] > 0.8
    assert list(result.trials.regressor) == ["knn"]
    assert "SVM" not in (result.out / "report.html").read_text()


def test_small_errors_keep_their_digits(search, capsys):
    X, Xt = np.random.default_rng(0).normal(size=(2, 40, 3))
    options = {"task": "regression", "methods": "none", "trials": 1, "quiet": False}
    result = search(X, X[:, 0] / 1e5, Xt, Xt[:, 0] / 1e5, **options)
    assert f"{result.results['mean'][0]:.2e}" in capsys.readouterr().out


def test_labels_beside_frames_are_refused_and_not_ignored(search, plants):
    with pytest.raises(InputError, match="y_target"):
        search(source=plants[0], target=plants[1], y_target=plants[1].species, **COLUMNS)


def test_a_quoted_name_may_hold_a_comma(search, plants):
    lab, field = (table.rename(columns={"species": "kind, rough"}) for table in plants)
    result = search(source=lab, target=field, label='"kind, rough"', methods="none", trials=1)
    assert set(result.model.classes) == {"oak", "NA", "-1"}
