"""What a frozen pretrained model makes of texts or pictures. Only this module imports PyTorch."""

import contextlib
import functools
import hashlib
import json
import math
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from raydax.errors import InputError
from raydax.io.pictures import BrokenPicture, decoded

EXTRAS = {"text": "text", "pictures": "images"}
OPTIONS = {"text": "--text-model", "pictures": "--image-model"}
# Part of each cached vector's key. Raise it when the same model would give other vectors.
RECIPE = 1
TOKENS, TEXTS_AT_ONCE = 128, 32
SMALLEST_SIDE, USUAL_SIDE = 112, 224
_IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
_MODEL_FILES = (".json", ".safetensors", ".bin", ".model", ".txt")


def has_pytorch() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def check_installed(kind: str, otherwise: str = "") -> None:
    if not has_pytorch():
        raise InputError(
            f"A pretrained model for {kind} needs the extra `{EXTRAS[kind]}`. In raydax's "
            f'checkout, run: pip install ".[{EXTRAS[kind]}]"{otherwise}'
        )


@dataclass(frozen=True)
class Network:
    """kind: `text` or `pictures`. name: on the hub, or a folder's absolute path.

    revision: the hub's commit, or a digest of the folder's files.
    side: in pixels, to which pictures are resized if the model takes any size.
    """

    kind: str
    name: str
    revision: str
    side: int = 0

    @classmethod
    def pinned(cls, kind: str, given: str) -> "Network":
        """From NAME or NAME@REVISION. The hub is asked only if this machine has no copy."""
        check_installed(kind)
        name, revision = given.rsplit("@", 1) if _has_revision(given) else (given, "")
        if (folder := Path(name).expanduser()).is_dir():
            folder = folder.resolve()
            return cls(kind, str(folder), revision or _digest_of(folder)).unchanged()
        if name.startswith(("/", ".", "~")) or name.count("/") > 1:
            raise InputError(f"{OPTIONS[kind]} {name}: no such folder.")
        if not re.fullmatch(r"[0-9a-f]{40}", revision):
            from huggingface_hub import hf_hub_download, try_to_load_from_cache

            with _explained(kind, name):
                file = try_to_load_from_cache(name, "config.json", revision=revision or None)
                if not isinstance(file, str):
                    file = hf_hub_download(name, "config.json", revision=revision or None)
            revision = Path(file).parent.name
        return cls(kind, name, revision)

    def unchanged(self) -> "Network":
        """Itself, unless its folder now holds another model."""
        folder = Path(self.name)
        if folder.is_absolute() and not (folder.is_dir() and _digest_of(folder) == self.revision):
            raise InputError(
                f"{folder} no longer holds the model that the search used. Restore it, or search "
                "again with another --out."
            )
        return self

    def __str__(self) -> str:
        return f"{self.name}@{self.revision}"

    def embed(self, inputs: Sequence[Any]) -> list[np.ndarray | str]:
        """Each one's float32 vector; or for a broken picture, what is wrong with it."""
        if self.kind == "text":
            return list(_of_texts(*_loaded(self), inputs))
        images = [_shrunk(picture, self.side) for picture in inputs]
        good = [image for image in images if not isinstance(image, str)]
        vectors = iter(_of_pictures(*_loaded(self), good, self.side) if good else ())
        return [image if isinstance(image, str) else next(vectors) for image in images]


def _has_revision(given: str) -> bool:
    return "@" in given and not Path(given).expanduser().is_dir()


def _digest_of(folder: Path) -> str:
    files = sorted(file for file in folder.iterdir() if file.suffix in _MODEL_FILES)
    return _digest_of_files(tuple((file, file.stat().st_ctime_ns) for file in files))


@functools.cache
def _digest_of_files(files: tuple[tuple[Path, int], ...]) -> str:
    digest = hashlib.sha256()
    for path, _ in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]


@contextlib.contextmanager
def _explained(kind: str, name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the hub's client and each architecture have errors of their own
        cause = " ".join(str(error).split())[:200].rstrip(".")
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, which raydax never runs"
        offline = "; or tfidf, which needs no download" if kind == "text" else ""
        raise InputError(
            f"{OPTIONS[kind]} {name} cannot be used for {kind}: {cause}. Give the name of a "
            f"model on the Hugging Face hub, or a folder that holds one{offline}."
        ) from error


@functools.lru_cache(4)
def _loaded(network: Network) -> tuple[Any, Any]:
    """The model, on a GPU if there is one; and its tokenizer, or its settings for pictures."""
    check_installed(kind := network.kind)
    import torch
    import transformers

    name = network.unchanged().name
    options = {"revision": network.revision, "trust_remote_code": False}
    with _explained(kind, name), _silenced(transformers.logging):
        model, found = transformers.AutoModel.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True, **options
        )
        # The library would go on with random weights.
        if missing := [key for key in found["missing_keys"] if "pooler" not in key]:
            raise ValueError(f"its files lack weights, such as {missing[0]}")
        model = getattr(model, "text_model" if kind == "text" else "vision_model", model)
        if model.main_input_name != ("input_ids" if kind == "text" else "pixel_values"):
            raise ValueError("it takes another kind of input")
        if kind == "text":
            model = model.get_encoder() if model.config.is_encoder_decoder else model
            prepare = transformers.AutoTokenizer.from_pretrained(name, **options)
            prepare.pad_token = prepare.pad_token or prepare.eos_token
        else:
            prepare = getattr(model.config, "pretrained_cfg", None) or _picture_settings(network)
    return model.to(torch.accelerator.current_accelerator(True) or "cpu").eval(), prepare


@contextlib.contextmanager
def _silenced(logging: Any) -> Iterator[None]:
    """The library would report on a classifier's unused head. A terminal shows a download."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _picture_settings(network: Network) -> dict[str, Any]:
    from transformers.utils import cached_file

    with contextlib.suppress(OSError):  # a folder may hold just the weights
        file = cached_file(network.name, "preprocessor_config.json", revision=network.revision)
        return json.loads(Path(str(file)).read_bytes())
    return {}


def _of_texts(model: Any, tokenizer: Any, texts: Sequence[str]) -> np.ndarray:
    """The mean over the tokens, at a third, two thirds and the end of the layers, each at length 1.

    The last layer alone knows less of a language or dialect that the model has hardly seen.
    A long text is read in pieces, none longer than such models are trained on.
    """
    import torch

    pieces = tokenizer(
        list(texts), truncation=True, max_length=TOKENS, return_overflowing_tokens=True
    )
    owners, tokens = np.array(pieces["overflow_to_sample_mapping"]), pieces["input_ids"]
    order, sums = np.argsort(list(map(len, tokens)), kind="stable"), []
    for start in range(0, len(order), TEXTS_AT_ONCE):
        batch = [tokens[i] or [tokenizer.pad_token_id] for i in order[start:][:TEXTS_AT_ONCE]]
        given = tokenizer.pad({"input_ids": batch}, padding_side="right", return_tensors="pt")
        with torch.inference_mode():
            layers = model(**given.to(model.device), output_hidden_states=True).hidden_states
        taken = torch.stack([layers[math.ceil((len(layers) - 1) * n / 3)] for n in (1, 2, 3)], 1)
        sums.append((taken * given["attention_mask"][:, None, :, None]).sum(2).cpu().numpy())
    whole = np.zeros((len(texts), *sums[0].shape[1:]), np.float32)
    np.add.at(whole, owners[order], np.concatenate(sums))
    return (whole / np.linalg.norm(whole, axis=2, keepdims=True)).mean(axis=1)


def _shrunk(picture: Path | bytes, side: int) -> Any:
    """So that a batch takes the same memory whatever the files' sizes."""
    from PIL import Image

    try:
        image = decoded(picture, side) if picture else Image.new("RGB", (side, side), "white")
    except BrokenPicture as error:
        return str(error)
    width, height = (min(length, 2 * USUAL_SIDE) for length in image.size)
    return image.resize((width, height), Image.Resampling.BICUBIC)


def _of_pictures(model: Any, settings: dict[str, Any], images: list[Any], side: int) -> np.ndarray:
    """A transformer's class token beside its mean patch, or a convolutional network's mean.

    The whole picture is resized to a square, since a crop may cut off what matters.
    """
    import torch
    from PIL import Image

    config = model.config
    if config.model_type.startswith("dino"):  # trained on several sizes
        side = round(side / config.patch_size) * config.patch_size
    else:
        side = settings.get("input_size", [0])[-1] or getattr(config, "image_size", USUAL_SIDE)
    mean = settings.get("image_mean") or settings.get("mean") or _IMAGENET[0]
    deviation = settings.get("image_std") or settings.get("std") or _IMAGENET[1]
    pixels = np.stack([image.resize((side, side), Image.Resampling.BICUBIC) for image in images])
    scaled = ((pixels / 255 - mean) / deviation).astype(np.float32).transpose(0, 3, 1, 2)
    with torch.inference_mode():
        given = torch.from_numpy(scaled).to(model.device)
        states = model(pixel_values=given).last_hidden_state.cpu().numpy()
    if states.ndim == 4:
        return states.mean(axis=(2, 3))
    patches = math.isqrt(states.shape[1]) ** 2
    means = states[:, -patches:].mean(axis=1)
    return means if patches == states.shape[1] else np.hstack([states[:, 0], means])
