"""A skops file, taken apart: a zip of arrays, and schema.json, a tree with a node for each value.

A node names its type, and the skops loader that makes it. Nodes with one `__id__` are one object.
"""

import importlib
import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from raydax.errors import InputError
from raydax.migrate.models import class_name
from raydax.store.model_names import CLASSES, names_by_path

Node = dict[str, Any]

SCHEMA = "schema.json"
OUR_NAME = "raydax"
# A model may take this much memory, and MAX_GROWTH times the size of its file on top.
FREE_BYTES = 256 * 2**20
MAX_GROWTH = 50
SCHEMA_GROWTH = 8  # from JSON text to Python's objects


def _skops() -> ModuleType:
    """It imports every estimator of scikit-learn, which a search with no model can do without."""
    return importlib.import_module("skops.io")


def type_name(node: Node) -> str:
    return f"{node['__module__']}.{node['__class__']}"


@dataclass
class Archive:
    schema: Node
    files: dict[str, bytes]

    @classmethod
    def of(cls, content: dict[str, Any]) -> Self:
        with zipfile.ZipFile(io.BytesIO(_skops().dumps(content))) as source:
            files = {name: source.read(name) for name in source.namelist()}
        archive = cls(json.loads(files.pop(SCHEMA)), files)
        for node in archive.nodes():
            if node["__loader__"] == "DictNode":
                _keep_false_keys(node)
        return archive

    @classmethod
    def read(cls, file: Path) -> Self:
        """Judged by the sizes that it declares, before anything is unpacked."""
        size = file.stat().st_size
        with zipfile.ZipFile(file) as source:
            _check_growth(file, size, _declared_bytes(source))
            files = {}
            for entry in source.infolist():
                with source.open(entry) as content:
                    files[entry.filename] = content.read(entry.file_size)
        archive = cls(json.loads(files.pop(SCHEMA)), files)
        _check_growth(file, size, archive._loaded_bytes())
        if archive.schema["protocol"] < 2:
            raise ValueError("raydax never wrote this protocol of skops")
        return archive

    @property
    def header(self) -> dict[str, Any]:
        """JSON text, which skops stores as JSON in turn. It is read before anything is loaded."""
        return json.loads(json.loads(self.schema["content"]["header"]["content"]))

    @header.setter
    def header(self, header: dict[str, Any]) -> None:
        node = self.schema["content"]["header"]
        # Equal texts elsewhere are the same object, so it gets an id that is no object's address.
        node.update(content=json.dumps(json.dumps(header)), __id__=1)

    def modules(self) -> set[str]:
        return {node["__module__"] for node in self.nodes()}

    def nodes(self) -> list[Node]:
        found: list[Node] = []
        sizes: dict[int, int] = {}

        def visit(value: Any) -> None:
            start = len(found)
            for child in value.values() if isinstance(value, dict) else value:
                if isinstance(child, dict | list):
                    visit(child)
            if isinstance(value, dict) and isinstance(value.get("__loader__"), str):
                found.append(value)
                # skops writes a shared object in full each time. Short mentions of long ones
                # would let a small file describe an enormous tree.
                size = len(found) - start
                if "__id__" in value and sizes.setdefault(value["__id__"], size) != size:
                    raise ValueError("two different objects have one id")

        visit(self.schema)
        return found

    def use_format_names(self) -> None:
        """Make each object of ours a plain tuple that holds its state, marked with its name."""
        names = names_by_path()
        for node in self.nodes():
            name, loader = names.get(type_name(node)), node["__loader__"]
            if name and loader in ("ObjectNode", "TupleNode", "TypeNode"):
                node.update({OUR_NAME: name, "__module__": "builtins", "__class__": "tuple"})
                if loader == "ObjectNode":
                    node.update(__loader__="TupleNode", content=[node["content"]])

    def use_classes(self) -> None:
        """The reverse: name our classes by where they are today."""
        for node in self.nodes():
            name = node.get(OUR_NAME) or class_name(type_name(node))
            if name is None:
                continue
            if name not in CLASSES:
                raise InputError(f"the model holds a {name!r}; upgrade raydax to open it")
            kind = CLASSES[name]
            node.update(__module__=kind.__module__, __class__=kind.__name__)
            if node["__loader__"] == "TupleNode" and not issubclass(kind, tuple):
                node.update(__loader__="ObjectNode", content=node["content"][0])

    def packed(self) -> bytes:
        """Compressed, with equal arrays stored once; or plain, if `read` would refuse that."""
        small = Archive(json.loads(json.dumps(self.schema)), {})
        numbers: dict[int, int] = {}
        names: dict[bytes, str] = {}
        for node in small.nodes():
            node["__id__"] = numbers.setdefault(node["__id__"], len(numbers) + 1)
            if "file" in node:
                name = f"{len(names)}{Path(node['file']).suffix}"
                node["file"] = names.setdefault(self.files[node["file"]], name)
        small.files = {name: content for content, name in names.items()}
        data = small._zipped(zipfile.ZIP_DEFLATED)
        return data if self._loaded_bytes() <= _allowed_bytes(len(data)) else self._zipped()

    def unknown_types(self) -> list[str]:
        """Those that skops does not trust by itself. Nothing is imported."""
        hollow = Archive(self.schema, dict.fromkeys(self.files, b""))
        return _skops().get_untrusted_types(data=hollow._zipped())

    def load(self, trusted: Sequence[str]) -> tuple[dict[str, Any], list[Any]]:
        """The content, and every object and sparse matrix in it, however deep."""
        loaders = ("ObjectNode", "TreeNode", "SparseMatrixNode")
        mentions = [{"__id__": n["__id__"]} for n in self.nodes() if n["__loader__"] in loaders]
        both = _list_node([self.schema, _list_node(mentions)])
        both["protocol"] = self.schema["protocol"]
        content, objects = _skops().loads(Archive(both, self.files)._zipped(), trusted=trusted)
        return content, objects

    def _loaded_bytes(self) -> int:
        """Each object reads its file for itself, and a sparse matrix's file is a zip again."""
        total = SCHEMA_GROWTH * len(self._schema_text())
        readers = {(n["__id__"], n["file"], n["__loader__"]) for n in self.nodes() if "file" in n}
        for _, name, loader in readers:
            total += len(self.files[name])
            if loader == "SparseMatrixNode":
                total += _declared_bytes(zipfile.ZipFile(io.BytesIO(self.files[name])))
        return total

    def _schema_text(self) -> bytes:
        return json.dumps(self.schema, separators=(",", ":")).encode()

    def _zipped(self, compression: int = zipfile.ZIP_STORED) -> bytes:
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w") as archive:
            for name, content in {SCHEMA: self._schema_text(), **self.files}.items():
                archive.writestr(zipfile.ZipInfo(name), content, compression)
        return data.getvalue()


def _list_node(content: list[Node]) -> Node:
    return {
        "__loader__": "ListNode",
        "__module__": "builtins",
        "__class__": "list",
        "content": content,
    }


def _keep_false_keys(node: Node) -> None:
    """skops reads a key by calling its type on its text, and bool("false") is True."""
    kinds = [kind["__class__"] for kind in node["key_types"]["content"]]
    node["content"] = {
        "" if (kind, key) == ("bool", "false") else key: value
        for kind, (key, value) in zip(kinds, node["content"].items(), strict=False)
    }


def _declared_bytes(archive: zipfile.ZipFile) -> int:
    total = 0
    for entry in archive.infolist():
        # zipfile unpacks the other kinds whole, whatever size they declare.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("raydax never wrote this kind of compression")
        total += entry.file_size * (SCHEMA_GROWTH if entry.filename == SCHEMA else 1)
    return total


def _allowed_bytes(size: int) -> int:
    return FREE_BYTES + MAX_GROWTH * size


def _check_growth(file: Path, size: int, unpacked: int) -> None:
    if unpacked > _allowed_bytes(size):
        raise InputError(
            f"{file} would unpack to {unpacked / 2**20:,.0f} MiB, past the limit of "
            f"{FREE_BYTES // 2**20} MiB plus {MAX_GROWTH} times its size. raydax writes no such "
            "file; get the model again from its source"
        )
