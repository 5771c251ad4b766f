"""Which types a saved model may hold without `--trust`.

skops trusts a name wherever it appears, and most of its loaders call what they are given. So a
type is judged here together with its loader. `ObjectNode` only sets an object's attributes.
"""

import importlib
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from fnmatch import fnmatchcase
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

import sklearn
from sklearn.base import BaseEstimator

import raydax
from raydax.errors import InputError
from raydax.store.model_archive import Archive, Node, type_name
from raydax.store.model_names import CLASSES, names_by_path
from raydax.store.model_parts import PARTS


class CameWithModelError(ImportError):
    """An ImportError, so that a library which can do without the module goes on without it."""


class ImportGuard:
    """Knows which modules lie in the folders, and can stand first among Python's finders."""

    def __init__(self, folders: Sequence[Path], trusted: Sequence[str]) -> None:
        self._trusted = trusted
        self._folders = [folder.resolve() for folder in folders]
        self._thread = threading.get_ident()
        # With `--out .` the running Python's own environment may be in the folder, and an
        # MLflow model brings the raydax that is running.
        libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages()]
        running = [*libraries, site.getusersitepackages(), *raydax.__path__]
        places = [Path(place).resolve() for place in running]
        self._installed = [place for place in places if self._in_folders(place)]

    def holds(self, module: str) -> bool:
        """Whether importing the module or its parents would read the folders. Imports nothing."""
        parts, path = module.split("."), None
        for depth, part in enumerate(parts, 1):
            if imported := sys.modules.get(".".join(parts[:depth])):
                path = list(getattr(imported, "__path__", ()))
                continue
            spec = self._spec(part, None) if path is None else PathFinder.find_spec(part, path)
            if spec is None:
                return False
            if self._came_with_model(spec):
                return True
            path = list(spec.submodule_search_locations or ())
        return False

    @contextmanager
    def active(self) -> Iterator[None]:
        """Also stops what an innocent module imports in turn, where the folder shadows that."""
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if threading.get_ident() == self._thread and name not in self._trusted:
            spec = self._spec(name, path)
            if spec and self._came_with_model(spec):
                raise CameWithModelError(f"{spec.origin or name} came with the model", name=name)

    def _spec(self, name: str, path: Any) -> ModuleSpec | None:
        finders = [finder for finder in sys.meta_path if not isinstance(finder, ImportGuard)]
        return next(filter(None, (finder.find_spec(name, path) for finder in finders)), None)

    def _came_with_model(self, spec: ModuleSpec) -> bool:
        places = [spec.origin] if spec.has_location else list(spec.submodule_search_locations or ())
        return bool(places) and all(self._inside(str(place)) for place in places)

    def _inside(self, place: str) -> bool:
        """Links count both ways: one that leads into a folder, and one that lies in it."""
        real = Path(place).resolve()
        if any(map(real.is_relative_to, self._installed)):
            return False
        on_the_way = (parent.resolve() for parent in Path(os.path.abspath(place)).parents)
        return self._in_folders(real) or any(map(self._in_folders, on_the_way))

    def _in_folders(self, place: Path) -> bool:
        return any(map(place.is_relative_to, self._folders))


def load_trusted(
    archive: Archive, file: Path, given: Path, trusted: Sequence[str]
) -> tuple[dict[str, Any], list[Any]]:
    """`archive.load`, if every type is ours, an estimator from elsewhere, or in `trusted`.

    given: the folder that the user named.
    """
    guard = ImportGuard([given, *_folders_of(file)], trusted)
    key_types, unknown = _key_types(archive), archive.unknown_types()
    uses: dict[str, list[Node]] = {name: [] for name in unknown}
    for node in archive.nodes():
        # skops lists a bound method under a name of its own, which is left with no use.
        if type_name(node) in uses and node["__loader__"] != "MethodNode":
            uses[type_name(node)].append(node)
    doubtful = [name for name in unknown if name not in trusted]
    refused = {name for name in doubtful if name in key_types or not uses[name]}
    estimators = [name for name in doubtful if not all(map(_is_listed, uses[name]))]
    refused.update(name for name in estimators if not all(map(_may_be_estimator, uses[name])))
    inside = {name for name in unknown if any(guard.holds(m) for m in _modules(uses[name]))}
    if brought := inside.intersection(doubtful):
        raise _refusal(file, refused | brought, inside)

    with sklearn.config_context():  # importing skada changes a global setting
        for name in unknown:
            if uses[name] and name not in refused:
                # Whoever trusts a module in the folder trusts what it imports.
                with nullcontext() if name in inside else guard.active():
                    found = _imported(uses[name][0])
                if name in estimators and not _is_estimator(found):
                    refused.add(name)
        if refused:
            raise _refusal(file, refused, inside)
        with guard.active():
            return archive.load(unknown)


def _key_types(archive: Archive) -> set[str]:
    """skops calls these, so each loses its id, by which it could stand for another node."""
    names = set()
    for node in archive.nodes():
        if node["__loader__"] == "DictNode":
            for part in (node["key_types"], *node["key_types"]["content"]):
                part.pop("__id__", None)
                names.add(type_name(part))
    return names


def _folders_of(file: Path) -> list[Path]:
    """The model's folder, and the search's around it.

    A bare model/ in a folder that the user imports from is taken to be a copy in their project.
    """
    folders = []
    for folder in (Path(os.path.abspath(file)).parent, file.resolve().parent):
        folders.append(folder)
        if folder.name == "model":
            run = folder.parents[2] if folder.match("targets/*/model") else folder.parent
            project = any(Path(entry).resolve() == run.resolve() for entry in sys.path)
            if not project or (run / "search.yaml").exists():
                folders.append(run)
    return folders


def _modules(nodes: list[Node]) -> set[str]:
    return {node["__module__"] for node in nodes}


def _is_listed(node: Node) -> bool:
    name, loader = type_name(node), node["__loader__"]
    if ours := names_by_path().get(name):
        kind = CLASSES[ours]
        return loader in ("TypeNode", "TupleNode" if issubclass(kind, tuple) else "ObjectNode")
    # A pattern's * must not reach into another module.
    return any(
        part.rpartition(".")[0] == node["__module__"] and fnmatchcase(name, part)
        for part in PARTS.get(loader, ())
    )


def _may_be_estimator(node: Node) -> bool:
    """As far as the name tells. Importing a package's `__main__` would run it as a program."""
    package, *rest = node["__module__"].split(".")
    return (
        node["__loader__"] in ("ObjectNode", "TypeNode")
        and package not in ("raydax", *sys.stdlib_module_names)
        and "__main__" not in rest
    )


def _is_estimator(found: object) -> bool:
    return (
        isinstance(found, type)
        and issubclass(found, BaseEstimator)
        and not found.__module__.startswith("raydax.")
    )


def _imported(node: Node) -> object:
    name = type_name(node)
    try:
        return getattr(importlib.import_module(node["__module__"]), node["__class__"])
    except CameWithModelError as error:
        raise InputError(
            f"the model needs {name}, which imports {error.name}, but {error}. If you trust that, "
            f"add --trust {error.name}; if not, work from another folder"
        ) from error
    except Exception as error:
        raise InputError(
            f"the model needs {name}; put its module on PYTHONPATH ({error})"
        ) from error


def _refusal(file: Path, refused: set[str], inside: set[str]) -> InputError:
    names = sorted(refused)
    shown = [f"{n} (its code is in the model's folder)" if n in inside else n for n in names]
    flags = " ".join(f"--trust {name}" for name in names)
    return InputError(f"{file} holds {', '.join(shown)}; if you trust that, add {flags}")
