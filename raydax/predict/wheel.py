"""The wheel beside a saved model, which pip installs and MLflow imports from.

It holds raydax and those of the user's modules that the model imports, and requires only what
predicts. raydax travels with the model because an index's package of that name would be a
stranger's. A build backend needs a checkout, which an installed raydax lacks, so the few files of
the wheel format are written here.
"""

import base64
import contextlib
import functools
import hashlib
import io
import re
import site
import sys
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata, resources, util
from pathlib import Path
from typing import TYPE_CHECKING

import raydax
from raydax.features.tfidf import TFIDF
from raydax.spec import space
from raydax.store.code_digests import imports_in

if TYPE_CHECKING:
    from raydax.model.model import Model

_PROVIDED = {"raydax", "numpy", "scipy", "sklearn", "__main__", *sys.stdlib_module_names}
# A pretrained model itself is fetched by its name and revision.
_FOR_NETWORKS = ("pillow", "torch", "tqdm", "transformers")
_IMPORTS_BY_NAME = re.compile(rb"\b(import_module|__import__|lazy_loader)\b")


@dataclass(frozen=True)
class Wheel:
    """requirements: pinned to the versions that fitted the model."""

    name: str
    content: bytes
    requirements: list[str]


def wheel_for(model: "Model", types: Iterable[str]) -> Wheel:
    """`types` are the model's `foreign_types`. The same code gives the same name and bytes."""
    listed, carried = _needed_by(types)
    lines = resources.files(__package__).joinpath("requirements.txt").read_text().splitlines()
    listed.update(line for line in lines if not line.startswith("#"))
    if {name for raw, _ in model.encoder.embedded for name in raw.model_names} - {TFIDF}:
        listed.update(_FOR_NETWORKS)
    requirements = list(map(pinned, sorted(listed)))
    paths = _our_files() | carried
    files = {name: paths[name].read_bytes() for name in sorted(paths)}
    record = "".join(_record_line(name, data) for name, data in files.items())

    # pip passes over a version that is installed, so other code must have another.
    digest = hashlib.sha256(f"{record}{requirements}".encode()).hexdigest()
    version = f"{raydax.__version__}+model.x{digest[:8]}"
    info, tag = f"raydax-{version}.dist-info", "py3-none-any"
    about = ["Metadata-Version: 2.1", "Name: raydax", f"Version: {version}"]
    about += ["Requires-Python: >=3.11", *(f"Requires-Dist: {line}" for line in requirements)]
    for name, lines in {
        "METADATA": about,
        "WHEEL": ["Wheel-Version: 1.0", "Root-Is-Purelib: true", f"Tag: {tag}"],
        "entry_points.txt": ["[console_scripts]", "raydax = raydax.__main__:main"],
    }.items():
        data = files[f"{info}/{name}"] = "".join(f"{line}\n" for line in lines).encode()
        record += _record_line(f"{info}/{name}", data)
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    return Wheel(f"raydax-{version}-{tag}.whl", _zipped(*files.items()), requirements)


@functools.cache
def _our_files() -> dict[str, Path]:
    """As the project's own wheel has them."""
    spaces = {f"raydax/spec/search_spaces/{f.name}": f for f in space.FOLDER.glob("[!.]*.yaml")}
    return _files_in(Path(raydax.__file__).parent, "*.*") | spaces


def _files_in(folder: Path, pattern: str) -> dict[str, Path]:
    """By their paths in a zip file, without hidden ones and caches."""
    found = {file.relative_to(folder.parent): file for file in folder.rglob(pattern)}
    return {
        name.as_posix(): file
        for name, file in found.items()
        if file.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }


def _record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    return f'"{name}",sha256={digest},{len(data)}\n'


def _needed_by(types: Iterable[str]) -> tuple[set[str], dict[str, Path]]:
    """The distributions to list, and the user's files to carry, with all that those import.

    The rest of a user's package stays behind: it may hold passwords, or need other libraries.
    """
    listed: set[str] = set()
    carried: dict[str, Path] = {}
    providers = functools.cache(metadata.packages_distributions)

    @functools.cache
    def own_files(top: str) -> dict[str, Path]:
        if top in _PROVIDED:
            return {}
        names = providers().get(top, [])
        if names and all(_is_installable(metadata.distribution(name)) for name in names):
            listed.update(name.lower() for name in names)
            return {}
        return _sources(top)

    seen, due = {""}, set(types)
    while due := due - seen:
        seen.add(module := due.pop())
        due.add(module.rpartition(".")[0])
        files, stem = own_files(module.partition(".")[0]), module.replace(".", "/")
        for name in files.keys() & {f"{stem}.py", f"{stem}/__init__.py"}:
            source = carried.setdefault(name, files[name]).read_bytes()
            due.update(imports_in(source, name.rpartition("/")[0].replace("/", ".")))
            if _IMPORTS_BY_NAME.search(source):  # so any of its package may be needed
                due.update(other.removesuffix(".py").replace("/", ".") for other in files)
    return listed, carried


def _is_installable(distribution: metadata.Distribution) -> bool:
    """Whether it can be had by its name, or else is compiled, so that a copy would not run."""
    if any(file.suffix in (".so", ".pyd") for file in distribution.files or ()):
        return True
    installer = (distribution.read_text("INSTALLER") or "").strip()
    # pip notes where a package came from unless that was an index. conda's keep their builder's.
    if distribution.read_text("direct_url.json"):
        return installer == "conda"
    return bool(installer) or str(distribution.locate_file("")) in site.getsitepackages()


@functools.cache
def pinned(name: str) -> str:
    with contextlib.suppress(metadata.PackageNotFoundError):
        # No index has a local build, such as PyTorch's +cpu.
        return f"{name}=={metadata.version(name).partition('+')[0]}"
    return name


def _sources(module: str) -> dict[str, Path]:
    """The Python files of a top-level module or package, by their paths in a zip file."""
    try:
        spec = util.find_spec(module)
    except ValueError:  # it was made in memory
        spec = None
    if spec is None:
        return {}
    if (folders := spec.submodule_search_locations) is None:
        file = Path(str(spec.origin))
        return {file.name: file} if file.suffix == ".py" and file.is_file() else {}
    return {n: file for folder in folders for n, file in _files_in(Path(folder), "*.py").items()}


@functools.lru_cache(1)  # for all targets, and each time that labels are taught
def _zipped(*files: tuple[str, bytes]) -> bytes:
    # A package without __init__.py is found only by its folder's entry.
    folders = {f"{folder}/" for name, _ in files for folder in Path(name).parents[:-1]}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in (dict.fromkeys(sorted(folders), b"") | dict(files)).items():
            # A ZipInfo has no time.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return content.getvalue()
