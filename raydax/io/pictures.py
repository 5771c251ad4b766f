"""Pictures: in folders, as paths or bytes in a table's cells, and as pixels."""

import base64
import contextlib
import hashlib
import io
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

from raydax.errors import InputError
from raydax.io.formats import legible
from raydax.io.limits import MAX_PICTURE_BYTES, MAX_PIXELS, check_size
from raydax.io.table import Column, Table, counted, listing, loose, text_cells
from raydax.spec.reading import ReadOptions

if TYPE_CHECKING:
    from PIL.Image import Image

# A file, or its content. None stands for an empty cell.
Picture = Path | bytes | None

# Phones' .heic is among them, so that such a file is named as unreadable and not passed over.
EXTENSIONS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp"),
    *(".bmp", ".gif", ".avif", ".ppm", ".pgm", ".heic", ".heif"),
)
# Pillow knows more, for some of which it would run another program.
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "AVIF", "PPM")
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*", b"RIFF", b"GIF8", b"BM")
# The first four of those, and WebP's, as JSON carries them.
_IN_BASE64 = ("/9j/", "iVBORw0K", "SUkqA", "TU0AK", "UklGR", "data:image/")
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_LOOKED_AT = 50
THUMBNAIL_PIXELS = 160


class BrokenPicture(Exception):
    """Its message says why, in a few words."""


def read_folder(path: Path, options: ReadOptions, top: int | None = None) -> Table:
    """A row for each picture at any depth, named by its relative path. Its folder is its class.

    `path` is a folder, or a single picture. top: how many pictures' sizes to check, if not all.
    """
    folder, files = (path, sorted(files_in(path))) if path.is_dir() else (path.parent, [path])
    found = [file for file in files if is_picture(file)]
    check_size(str(folder), len(found), 1)
    for file in found[:top]:
        shorter_side(file, legible(file))
    names = [PurePath(legible(file.relative_to(folder))) for file in found]
    ids = text_cells([name.as_posix() for name in names])
    paths = _objects([file.absolute() for file in found])
    columns = [Column("picture" if options.id == "image" else "image", ids, objects=paths)]
    columns += [Column(options.id, ids)] if options.id else []
    classes = _classes(names)
    label = Column(next(iter(options.label), "label"), text_cells(classes), typed=False)
    strays = [legible(file.relative_to(folder)) for file in files if not is_picture(file)]
    note = f"{folder}: passed over {counted(len(strays), 'other file')}: {listing(strays, 3)}."
    return Table(
        str(path),
        columns,
        np.arange(1, len(found) + 1),
        carried=[label] if any(classes) else [],
        notes=(note,) if strays else (),
        is_folder=True,
    )


def is_picture(file: Path) -> bool:
    return file.suffix.lower() in EXTENSIONS


def files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """At any depth, but for hidden ones. Links are followed, unless they lead back."""
    if (real := folder.resolve()) in above:
        return
    try:
        entries = [e for e in folder.iterdir() if not e.name.startswith((".", "__MACOSX"))]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from error
    for entry in entries:
        yield from files_in(entry, (*above, real)) if entry.is_dir() else [entry]


def _classes(names: list[PurePath]) -> list[str]:
    """Each picture's top folder, below any that only wraps them all or splits them for testing."""
    folders = [name.parts[:-1] for name in names]
    while any(len(parts) > 1 for parts in folders):
        tops = {parts[0] for parts in folders if parts}
        if len(tops) > 1 and not set(map(loose, tops)) <= _SPLITS:
            break
        folders = [parts[1:] for parts in folders]
    return [parts[0] if parts else "" for parts in folders]


def _objects(values: Sequence[Any]) -> np.ndarray:
    return np.fromiter(values, object, len(values))


def picture_column(name: str, cells: np.ndarray, present: np.ndarray) -> Column | None:
    """If these Python objects are pictures' contents. Each cell's text is then a digest."""
    first = cells[present][:_LOOKED_AT]
    if not len(first) or 2 * sum(map(is_content, first)) < len(first):
        return None
    pictures = list(map(_picture_of, cells))
    texts = [
        f"(picture {hashlib.sha256(picture).hexdigest()[:12]})"
        if isinstance(picture, bytes)
        else legible(picture or "")
        for picture in pictures
    ]
    return Column(name, text_cells(texts), objects=_objects(pictures), worded=True)


def is_content(cell: Any) -> bool:
    if isinstance(cell, dict):  # as Hugging Face's data sets store a picture
        return cell.keys() == {"bytes", "path"}
    if isinstance(cell, bytes):
        return cell.startswith(_SIGNATURES) and b"\0" in cell[:32]
    return hasattr(cell, "getexif")


def _picture_of(cell: Any) -> Picture:
    if isinstance(cell, dict):
        cell = cell.get("bytes") or cell.get("path")
    if hasattr(cell, "getexif"):  # one of Pillow's
        cell.save(file := io.BytesIO(), "TIFF", tiffinfo={0x112: cell.getexif().get(0x112, 1)})
        return file.getvalue()
    if isinstance(cell, str) and _is_base64(cell):
        with contextlib.suppress(ValueError):
            return base64.b64decode(cell.rpartition(",")[2])
    if isinstance(cell, str | Path):
        return Path(os.path.expanduser(text)) if (text := str(cell).strip()) else None
    return cell or None if isinstance(cell, bytes) else None


def _is_base64(text: str) -> bool:
    return text.startswith(_IN_BASE64) and len(text) > 60 and not is_picture(Path(text[-9:]))


def pictures_in(column: Column) -> list[Picture]:
    """Each row's, whatever the cells hold."""
    if column.objects is not None:
        return list(map(_picture_of, column.objects))
    texts, codes = column.distinct()
    return _objects(list(map(_picture_of, texts)))[codes].tolist()


def names_pictures(column: Column) -> bool:
    """Whether most of its first filled cells are pictures, or named like them."""
    if not column.is_text:
        return False
    if column.objects is not None and any(map(is_content, column.objects[:_LOOKED_AT])):
        return True
    cells = column.cells if column.cells[0] else column.cells[column.cells != ""]
    texts = list(filter(None, map(str.strip, cells[:_LOOKED_AT])))
    named = sum(text[-6:].lower().endswith(EXTENSIONS) or _is_base64(text) for text in texts)
    return 2 * named > len(texts)


def holds_pictures(column: Column) -> bool:
    """Names of files that are not there are only ids."""
    return names_pictures(column) and any(
        isinstance(picture, bytes) or (picture and os.path.isfile(picture))
        for picture in pictures_in(column)
    )


def located(table: Table, folder: Path, stated: Sequence[str]) -> Table:
    """A path in a file is looked for beside that file first, then in the current folder."""

    def found(picture: Picture) -> Picture:
        if not isinstance(picture, Path):
            return picture
        spellings = picture, Path(str(picture).replace("\\", "/"))
        places = [place / path for path in spellings for place in (folder.absolute(), Path.cwd())]
        return next(filter(os.path.isfile, places), places[0])

    named = set(map(table.find, stated))
    columns = [
        replace(c, objects=_objects(list(map(found, pictures_in(c)))))
        if c in named or names_pictures(c)
        else c
        for c in table.columns
    ]
    return replace(table, columns=columns)


def content_of(picture: Path | bytes) -> bytes:
    if isinstance(picture, bytes):
        return picture
    if not os.path.isfile(picture):
        raise BrokenPicture("no such file")
    try:
        content = picture.read_bytes()
    except OSError as error:
        raise BrokenPicture(error.strerror) from error
    if not content:
        raise BrokenPicture("an empty file")
    return content


@contextlib.contextmanager
def _opened(picture: Path | bytes, name: str) -> Iterator["Image"]:
    """With only its header read."""
    from PIL import Image

    too_large = InputError(
        f"{name} is past the limit of {MAX_PIXELS:,} pixels or {MAX_PICTURE_BYTES:,} bytes for a "
        "picture. Shrink it, or take it out."
    )
    if isinstance(picture, Path) and not os.path.isfile(picture):
        raise BrokenPicture("no such file")
    if (len(picture) if isinstance(picture, bytes) else picture.stat().st_size) > MAX_PICTURE_BYTES:
        raise too_large
    try:
        # Given a path, Pillow would map a TIFF into memory, and garble one that is turned.
        with (
            io.BytesIO(picture) if isinstance(picture, bytes) else picture.open("rb") as file,
            warnings.catch_warnings(action="ignore"),
            Image.open(file, formats=_FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError as error:
        raise BrokenPicture("not a picture of a known format") from error
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each decoder has errors of its own
        raise BrokenPicture(getattr(error, "strerror", None) or "damaged") from error


def shorter_side(picture: Path | bytes, name: str) -> int:
    """In pixels, from its header; 0 if that is broken. One that is past the limits is refused."""
    with contextlib.suppress(BrokenPicture), _opened(picture, name) as image:
        return min(image.size)
    return 0


def decoded(picture: Path | bytes, side: int) -> "Image":
    """As a viewer shows it: upright, in RGB, on white. A large one is shrunk towards `side`."""
    from PIL import Image, ImageOps

    with _opened(picture, "A picture") as image:
        image.draft(None, (2 * side, 2 * side))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode in ("I", "F") or image.mode.startswith("I;"):
            image = Image.fromarray(_eight_bits(image, side))
        if image.mode not in ("L", "RGB", "RGBA") or "transparency" in image.info:
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        image = image.reduce(max(1, min(image.size) // (2 * side)))
        if image.mode == "RGBA":
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
        return image.convert("RGB")


def _eight_bits(image: "Image", side: int) -> np.ndarray:
    """Pillow would clip at 255. Instruments fill 10, 12 or 14 of the 16 bits, so white is the top
    of the fewest even number of bits that hold the picture; or 1, for fractions.
    """
    values = np.nan_to_num(np.asarray(image.convert("F").reduce(1 + min(image.size) // (4 * side))))
    values = values - min(values.min(), 0)
    top = float(values.max())
    white = 1 if top <= 1 and image.mode == "F" else 4 ** max(4, np.ceil(np.log2(top + 1) / 2)) - 1
    return np.rint(values * (255 / white)).astype(np.uint8)


def thumbnail(column: Column, row: int) -> bytes | None:
    """A small JPEG of the row's picture. None if it is broken, or the column holds none."""
    cell = column.take(np.array([row]))
    if not (cell.objects is not None or names_pictures(cell)):
        return None
    if (picture := pictures_in(cell)[0]) is None:
        return None
    try:
        image = decoded(picture, THUMBNAIL_PIXELS)
    except (BrokenPicture, InputError):
        return None
    image.thumbnail((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
    image.info.clear()  # a comment may say more than the pixels
    image.save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()
