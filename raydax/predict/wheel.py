"""The wheel beside a saved model, which pip installs and MLflow imports from.

It holds raydax and the user's own modules, and requires only what predicts. raydax travels with
the model because an index's package of that name would be a stranger's. A build backend needs a
checkout, which an installed raydax lacks, so the few files of the wheel format are written here.
"""

import base64
import contextlib
import functools
import hashlib
import io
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


@dataclass(frozen=True)
class Wheel:
    """requirements: pinned to the versions that fitted the model."""

    name: str
    content: bytes
    requirements: list[str]


def wheel_for(model: "Model", types: Iterable[str]) -> Wheel:
    """`types` are the model's `foreign_types`. The same code gives the same name and bytes."""
    listed, carried = _sorted_modules({name.partition(".")[0] for name in types})
    lines = resources.files(__package__).joinpath("requirements.txt").read_text().splitlines()
    listed.update(line for line in lines if not line.startswith("#"))
    if {name for raw, _ in model.encoder.embedded for name in raw.model_names} - {TFIDF}:
        listed.update(_FOR_NETWORKS)
    requirements = list(map(pinned, sorted(listed)))
    paths = _our_files() | {n: file for module in carried for n, file in _sources(module).items()}
    files = {name: paths[name].read_bytes() for name in sorted(paths)}
    record = "".join(_record_line(name, data) for name, data in files.items())

    # pip passes over a version that is installed, so other code must have another.
    digest = hashlib.sha256(f"{record}{requirements}".encode()).hexdigest()
    version = f"{raydax.__version__}+model.x{digest[:8]}"
    info, tag = f"raydax-{version}.dist-info", "py3-none-any"
    about = ["Metadata-Version: 2.1", "Name: raydax", f"Version: {version}", "License: MIT"]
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
    files: dict[str, Path] = {}
    folders = {"raydax": Path(raydax.__file__).parent, "raydax/spec/search_spaces": space.FOLDER}
    for place, folder in folders.items():
        found = (file for file in folder.rglob("[!.]*.*") if "__pycache__" not in file.parts)
        files |= {f"{place}/{file.relative_to(folder).as_posix()}": file for file in found}
    return files


def _record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    return f'"{name}",sha256={digest},{len(data)}\n'


def _sorted_modules(modules: set[str]) -> tuple[set[str], set[str]]:
    """The distributions to list, and the user's modules to carry, with all that those import."""
    listed: set[str] = set()
    carried: set[str] = set()
    seen, due = set(_PROVIDED), modules - _PROVIDED
    providers = metadata.packages_distributions() if due else {}
    while due:
        seen.add(module := due.pop())
        names = providers.get(module, [])
        if names and all(_is_installable(metadata.distribution(name)) for name in names):
            listed.update(name.lower() for name in names)
        else:
            carried.add(module)
            sources = (file.read_bytes() for file in _sources(module).values())
            due |= {name.partition(".")[0] for text in sources for name in imports_in(text)} - seen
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
    roots = map(Path, spec.submodule_search_locations or [str(spec.origin)]) if spec else ()
    return {
        file.relative_to(root.parent).as_posix(): file
        for root in roots
        for file in ([root] if root.is_file() else root.rglob("*.py"))
        if file.suffix == ".py" and file.is_file()
    }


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
