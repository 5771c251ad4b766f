"""Opening a model runs no code that came with it."""

import functools
import importlib
import os
import site
import sys
import zipfile
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

from raydax.errors import InputError
from raydax.predict import load_model
from raydax.store.model import FORMAT, foreign_types
from tests.store.models import X, edit_nodes, model_holding, save_in_format

SOURCE = """
import pathlib
from sklearn.base import BaseEstimator
pathlib.Path({mark!r}).touch()
class Thing(BaseEstimator):
    pass
"""


class Placeholder(BaseEstimator):
    def own(self):
        pass


class Helper:
    pass


class Project:
    """A working folder with a search's folder, `run`, in it. Its modules leave a mark when run."""

    def __init__(self, root, version):
        self.root, self.version, self.mark = root, version, root / "ran"
        (root / "run").mkdir()
        (root / "run/search.yaml").touch()

    def write(self, path, text=None):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(SOURCE.format(mark=str(self.mark)) if text is None else text)
        importlib.invalidate_caches()

    def save(self, name, folder="run/model", **changes):
        module, _, kind = name.rpartition(".")
        save_in_format(self.version, model_holding(Placeholder()), self.root / folder)
        changes |= {"__module__": module, "__class__": kind}
        edit_nodes(
            self.root / folder, lambda n: n["__class__"] == "Placeholder" and n.update(changes)
        )

    def assert_needs_trust(self, name, opened="run"):
        with pytest.raises(InputError, match=f"--trust {name}"):
            load_model(opened)
        assert not self.mark.exists()
        assert type(load_model(opened, [name]).ensemble.extra).__name__ == "Thing"
        assert self.mark.exists()


@pytest.fixture(params=[1, FORMAT], ids=["format 1", "today's"])
def project(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    yield Project(tmp_path, request.param)
    for name in list(sys.modules):
        if name.partition(".")[0] in ("run", "helper", "outer", "mine"):
            del sys.modules[name]


@pytest.mark.parametrize(
    ("files", "entry", "name", "opened"),
    [
        (["run/helper.py"], "", "run.helper.Thing", "run"),
        (["run/helper.py"], "", "run.helper.Thing", "run/model"),
        (["run/__init__.py", "run/helper.py"], "", "run.helper.Thing", "run"),
        (["run/model/helper.py"], "", "run.model.helper.Thing", "run/model"),
        (["run/helper.py"], "run", "helper.Thing", "run/model"),
        (["run/lib/helper/__init__.py"], "run/lib", "helper.Thing", "run"),
        (["run/outer/a/b.py", "lib/outer/a/c.py"], "run:lib", "outer.a.b.Thing", "run"),
    ],
)
def test_a_module_in_the_folder_needs_trust(project, files, entry, name, opened):
    sys.path += [str(project.root / part) for part in entry.split(":")]
    for file in files:
        project.write(file)
    project.save(name)
    assert foreign_types(project.root / "run/model") == [name]
    project.assert_needs_trust(name, opened)


def test_so_does_one_in_the_working_folder_when_that_is_the_output(project):
    project.write("helper.py")
    project.save("helper.Thing", "model")
    project.assert_needs_trust("helper.Thing", ".")


def test_so_does_one_beside_a_model_whose_search_was_removed(project):
    (project.root / "run/search.yaml").unlink()
    project.write("run/helper.py")
    project.save("run.helper.Thing")
    project.assert_needs_trust("run.helper.Thing", "run/model")


def test_so_does_one_above_the_model_of_one_target_among_several(project):
    project.write("run/helper.py")
    project.save("run.helper.Thing", "run/targets/a/model")
    project.assert_needs_trust("run.helper.Thing", "run/targets/a")


def test_no_parent_package_is_imported_before_the_refusal(project):
    project.write("outer/__init__.py")
    project.write("outer/run/helper.py")
    project.save("outer.run.helper.Thing", "outer/run/model")
    project.assert_needs_trust("outer.run.helper.Thing", "outer/run")


def test_a_zip_in_the_folder_needs_trust(project):
    with zipfile.ZipFile("run/code.zip", "w") as archive:
        archive.writestr("helper.py", SOURCE.format(mark=str(project.mark)))
    sys.path.append(str(project.root / "run/code.zip"))
    project.save("helper.Thing")
    project.assert_needs_trust("helper.Thing")


@pytest.mark.parametrize(
    ("file", "link", "to", "name", "opened"),
    [
        ("run/code.py", "helper.py", "run/code.py", "helper.Thing", "run"),
        ("away/code.py", "run/helper.py", "away/code.py", "run.helper.Thing", "run"),
        ("run/helper.py", "outer", "run", "outer.helper.Thing", "run"),
        ("run/helper.py", "latest", "run/model", "run.helper.Thing", "latest"),
    ],
)
def test_links_are_followed(project, file, link, to, name, opened):
    project.write(file)
    project.save(name)
    Path(link).symlink_to(project.root / to)
    project.assert_needs_trust(name, opened)


def test_a_module_elsewhere_cannot_pull_in_one_from_the_folder(project):
    sys.path.append(str(project.root / "run"))
    project.write("run/helper.py")
    project.write("mine.py", "from helper import Thing")
    project.save("mine.Thing")
    project.assert_needs_trust("helper")


def test_nor_can_it_do_so_while_its_estimator_is_restored(project):
    sys.path.append(str(project.root / "run"))
    project.write("run/helper.py")
    restored = (
        "class Thing(Placeholder):\n    def __setstate__(self, state):\n        import helper"
    )
    project.write("mine.py", f"from {__name__} import Placeholder\n{restored}")
    project.save("mine.Thing")
    with pytest.raises(InputError, match="came with the model"):
        load_model("run")
    assert not project.mark.exists()


def test_an_optional_import_finds_nothing_in_the_folder(project):
    sys.path.append(str(project.root / "run"))
    project.write("run/helper.py")
    optional = "try:\n    import helper\nexcept ImportError:\n    pass\n"
    project.write("mine.py", optional + f"from {__name__} import Placeholder as Thing")
    project.save("mine.Thing")
    load_model("run")
    assert not project.mark.exists()


@pytest.mark.parametrize(("folder", "opened"), [("run/model", "run"), ("model", "model")])
def test_the_users_own_estimator_outside_the_folder_needs_no_trust(project, folder, opened):
    project.write("mine.py")
    project.save("mine.Thing", folder)
    model = load_model(opened)
    assert type(model.ensemble.extra).__module__ == "mine"
    assert list(model.predict(X)) == list(model_holding().predict(X))


def test_nor_does_one_that_the_program_has_imported_itself(project):
    project.write("mine.py")
    project.save("mine.Thing", "model")
    thing = importlib.import_module("mine").Thing
    assert isinstance(load_model(".").ensemble.extra, thing)


def test_nor_does_one_in_the_running_environment_inside_the_folder(project, monkeypatch):
    packages = str(project.root / "run/.venv/site-packages")
    installed = [*site.getsitepackages(), packages]
    monkeypatch.setattr("site.getsitepackages", lambda: installed)
    sys.path.append(packages)
    project.write("run/.venv/site-packages/mine.py")
    project.save("mine.Thing")
    assert type(load_model("run").ensemble.extra).__module__ == "mine"


def test_a_missing_module_is_named(project):
    project.save("mine.Thing")
    with pytest.raises(InputError, match=r"needs mine\.Thing; put its module on PYTHONPATH"):
        load_model("run")


@pytest.mark.parametrize(
    "name",
    [
        "raydax.store.folder.Folder",
        "raydax.auto.estimator.AutoAdapter",
        "raydax.methods.memo.Memo",
        "pandas.DataFrame",
        "this.s",
        "mine.__main__.Thing",
    ],
)
def test_a_class_that_is_not_listed_and_no_ones_estimator_is_refused(project, name):
    project.write("mine/__main__.py")
    project.save(name)
    with pytest.raises(InputError, match=f"--trust {name}"):
        load_model("run")
    assert not project.mark.exists()
    assert "this" not in sys.modules


@pytest.mark.parametrize("name", ["raydax.methods.coral.CORAL", "sklearn.svm._classes.SVC"])
@pytest.mark.parametrize("loader", ["ConstructorFromReduceNode", "FunctionNode", "DictNode"])
def test_no_constructor_is_called(project, name, loader):
    empty = {"__loader__": "ListNode", "__module__": "builtins", "__class__": "list", "content": []}
    content = {} if loader == "DictNode" else empty
    project.save(name, __loader__=loader, content=content, key_types=empty)
    with pytest.raises(InputError, match=f"--trust {name}"):
        load_model("run")


def test_nor_is_one_called_as_the_type_of_a_key(project):
    def edit(node):
        if node["__loader__"] == "DictNode" and "marked" in node["content"]:
            node["key_types"]["content"][0].update(__module__=__name__, __class__="Placeholder")

    save_in_format(project.version, model_holding({"marked": 1}), Path("run/model"))
    edit_nodes(Path("run/model"), edit)
    with pytest.raises(InputError, match="Placeholder; if you trust"):
        load_model("run")


@pytest.mark.parametrize(
    "value", [os.getcwd, load_model, functools.partial(int), Placeholder().own]
)
def test_no_function_gets_through(project, value):
    save_in_format(project.version, model_holding(value), Path("run/model"))
    with pytest.raises(InputError, match="--trust"):
        load_model("run")


def test_one_refusal_names_all_that_needs_trust(project):
    save_in_format(project.version, model_holding([os.getcwd, Helper()]), Path("run/model"))
    names = ["posix.getcwd", f"{__name__}.Helper"]
    with pytest.raises(InputError, match=f"--trust {names[0]} --trust {names[1]}"):
        load_model("run")
    assert load_model("run", names).ensemble.extra[0] is os.getcwd
