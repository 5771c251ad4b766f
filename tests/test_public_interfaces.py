"""The package uses its libraries through their public names, and needs no one system."""

import ast
import re
from pathlib import Path

import pytest

import raydax

LIBRARIES = ("ray", "mlflow", "optuna", "sklearn")
MARK = "PRIVATE REACH"
LINUX_ONLY = re.compile(r"/proc/|\bfcntl\b|\bprctl\b|sched_[gs]etaffinity|\blinux\b")
ROOT = Path(raydax.__file__).parent
SOURCES = {
    file.relative_to(ROOT).as_posix(): file.read_text("utf-8") for file in ROOT.rglob("*.py")
}


def names_in(source):
    """The dotted names that it imports, reaches from those, or holds as text."""
    tree, imported = ast.parse(source), {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = ".".join(filter(None, [getattr(node, "module", None), alias.name]))
                imported[alias.asname or alias.name] = name
                yield name
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            yield f"{imported.get(first, first)}.{rest}"
        elif isinstance(node, ast.Constant) and re.fullmatch(r"[\w.]+", str(node.value)):
            yield str(node.value)


def is_private(name):
    library, *parts = name.split(".")
    hidden = any(part.startswith("_") and not part.endswith("__") for part in parts)
    peeks = name in ("inspect.currentframe", "inspect.stack", "sys._getframe")
    return peeks or (library in LIBRARIES and hidden)


@pytest.mark.parametrize(
    "source",
    [
        "import ray._private.node",
        "from sklearn.svm import _libsvm",
        "from optuna import trial as t\nt.Trial._suggest",
        "resolve_name('mlflow.utils._spark')",
    ],
)
def test_a_private_name_is_noticed(source):
    assert any(map(is_private, names_in(source)))


def test_at_most_two_marked_files_reach_for_private_names():
    reaching = {file for file, text in SOURCES.items() if any(map(is_private, names_in(text)))}
    assert reaching == {file for file, text in SOURCES.items() if MARK in text}
    assert len(reaching) <= 2


def test_nothing_is_patched_and_nothing_needs_linux():
    for file, text in SOURCES.items():
        assert not [name for name in names_in(text) if name.startswith(("unittest", "mock"))], file
        assert not LINUX_ONLY.search(text), file
