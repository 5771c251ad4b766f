"""Pictures as people have them. None of this needs a pretrained model."""

import base64
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from raydax.errors import InputError
from raydax.io.files import read_file
from raydax.io.frames import as_table
from raydax.io.pictures import decoded, pictures_in, thumbnail
from raydax.spec.reading import ReadOptions

GREY = np.add.outer(np.arange(40) * 4, np.arange(60)).astype(np.uint8)


def _turned(path):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(np.rot90(GREY)).save(path, exif=exif, quality=98)


def _as_ink(path):
    black = np.zeros((*GREY.shape, 3), np.uint8)
    Image.fromarray(np.dstack([black, 255 - GREY])).save(path)


SAVED = {
    "grey.PNG": Image.fromarray(GREY).save,
    "palette.gif": Image.fromarray(GREY).convert("P").save,
    "colour.webp": lambda path: Image.fromarray(GREY).convert("RGB").save(path, lossless=True),
    "print.tif": Image.fromarray(GREY).convert("CMYK").save,
    "16.png": Image.fromarray(GREY.astype(np.uint16) * 257).save,
    "12 of 16.TIFF": Image.fromarray(GREY.astype(np.uint16) * 16).save,
    "big-endian.tif": Image.fromarray((GREY.astype(np.uint16) * 257).astype(">u2")).save,
    "fractions.tif": Image.fromarray(GREY.astype(np.float32) / 255).save,
    "turned.JPG": _turned,
    "turned.tif": lambda path: Image.fromarray(np.rot90(GREY)).save(path, tiffinfo={0x112: 6}),
    "transparent.png": _as_ink,
}


@pytest.mark.parametrize("name", SAVED)
def test_a_picture_is_the_same_however_it_was_saved(tmp_path, name):
    SAVED[name](tmp_path / name)
    (picture,) = pictures_in(read_file(tmp_path, ReadOptions()).columns[0])
    assert np.abs(np.asarray(decoded(picture, 224), int) - GREY[..., None]).max() <= 3


def test_a_large_picture_is_shrunk_as_it_is_read(tmp_path):
    for name in ("wide.jpg", "wide.png"):
        Image.new("L", (4000, 2000)).save(tmp_path / name)
        assert 224 <= decoded(tmp_path / name, 224).height < 4 * 224


def test_folders_are_classes_and_strays_are_passed_over(tmp_path, drawn):
    for name in ("train/cat/a.jpg", "test/cat/old/b.JPEG", "train/dog/c.png", "train/.git/d.png"):
        (tmp_path / "all" / name).parent.mkdir(parents=True)
        drawn("ellipse", 0).save(tmp_path / "all" / name)
    for stray in ("notes.txt", "train/cat/._a.jpg", "train/cat/Thumbs.db"):
        (tmp_path / "all" / stray).write_text("x")
    (tmp_path / "all/train/loop").symlink_to(tmp_path)
    table = read_file(tmp_path, ReadOptions(id="id"))
    assert table.find("id").cells.tolist() == [
        "all/test/cat/old/b.JPEG",
        "all/train/cat/a.jpg",
        "all/train/dog/c.png",
    ]
    assert table.carried[0].cells.tolist() == ["cat", "cat", "dog"]
    assert "2 other files" in table.notes[0]


def test_a_picture_past_the_limit_is_refused_by_its_header(tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 10001 10000 255 ")
    with pytest.raises(InputError, match=r"huge\.pgm is past the limit of 100,000,000 pixels"):
        read_file(tmp_path, ReadOptions())


def test_cells_may_hold_a_picture_in_any_usual_form(tmp_path, drawn, png):
    image = drawn("ellipse", 0)
    (tmp_path / "shots").mkdir()
    (path := tmp_path / "shots/a.png").write_bytes(content := png(image))
    (tmp_path / "list.csv").write_text("file,n\nshots\\a.png,1\nshots/a.png,2\n")
    text = base64.b64encode(content).decode()
    cells = [content, path, str(path), image, text, f"data:image/png;base64,{text}"]
    cells.append({"bytes": content, "path": "a.png"})
    columns = [as_table(pd.DataFrame({"x": pd.Series([cell])}), "").columns[0] for cell in cells]
    columns.append(read_file(tmp_path / "list.csv", ReadOptions()).columns[0])
    for column in columns:
        assert np.array_equal(decoded(pictures_in(column)[0], 224), image)
        assert Image.open(io.BytesIO(thumbnail(column, 0))).size == image.size


def test_without_the_extra_pictures_get_the_install_command(albums, tmp_path):
    program = (
        "import sys; sys.modules['transformers'] = None; from raydax.__main__ import main; main()"
    )
    options = ["search", "--source", albums[0], "--target", albums[1], "--track", "off"]
    ran = subprocess.run(
        [sys.executable, "-c", program, *options], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.returncode == 2
    assert 'pip install ".[images]"' in ran.stderr
