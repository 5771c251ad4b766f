"""A cut or corrupted record is noticed, and what is intact is kept."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from raydax.cli.report import rebuild
from raydax.errors import InputError
from raydax.store.archives import read_archive, write_archive
from raydax.store.folder import Folder
from tests.store.formats.make import arrays

RELEASED = Path(__file__).parent / "formats" / "1" / "own"


@pytest.fixture
def out(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "out")


def flipped(content, place):
    changed = bytearray(content)
    changed[place] ^= 1 << place % 8
    return bytes(changed)


def cuts(text):
    lines = text.splitlines(keepends=True)
    ends = {*range(12), *range(12, len(lines), 9), *range(len(lines) - 8, len(lines))}
    return [b"".join(lines[:end]) for end in sorted(ends)]


def test_a_flipped_bit_in_an_archive_never_raises_or_changes_a_value(tmp_path):
    path, released = tmp_path / "a.npz", RELEASED / "pairs" / "0.npz"
    header, stored = read_archive(released)
    write_archive(path, header, stored)
    assert read_archive(path)[0] == header
    sealed, unsealed = path.read_bytes(), released.read_bytes()
    for place in range(len(sealed)):
        path.write_bytes(flipped(sealed, place))
        assert read_archive(path) is None
    for place in range(len(unsealed)):
        path.write_bytes(flipped(unsealed, place))
        if archive := read_archive(path):
            np.testing.assert_equal(archive, (header, stored))


def test_the_second_copy_stands_in_for_a_damaged_manifest(out):
    folder, path = Folder(out), out / "search.yaml"
    folder.write_manifest(folder.manifest())
    manifest, text = folder.manifest(), path.read_bytes()
    for damaged in [*cuts(text)[::3], text.replace(b"seed: 0", b"seed: 1"), flipped(text, 3)]:
        path.write_bytes(damaged)
        assert folder.manifest() == manifest
    assert "search.yaml is damaged" in folder.read().damage[0]
    folder.write_manifest(manifest)
    assert (path.read_bytes(), (out / "search-kept-1.yaml").read_bytes()) == (text, damaged)


def test_a_cut_manifest_without_a_copy_is_recovered_or_refused(out):
    folder, path = Folder(out), out / "search.yaml"
    manifest = folder.manifest()
    for cut in cuts(path.read_bytes()):
        path.write_bytes(cut)
        if b"\nnotes:" in cut:
            assert folder.manifest() == manifest.model_copy(update={"job": {}, "packages": {}})
        else:
            with pytest.raises(InputError, match="batches can be kept"):
                folder.manifest()


def test_the_remedy_for_a_lost_manifest_keeps_the_batches(out, search, tmp_path):
    seconds = pd.read_csv(out / "trials.csv").seconds
    search(*arrays(), trials=8, time_limit=0.01, out=tmp_path / "other")
    shutil.copy(tmp_path / "other" / "search.yaml", out)
    search(*arrays(), trials=8)
    assert pd.read_csv(out / "trials.csv").seconds.equals(seconds)


def test_the_report_names_what_is_lost_and_a_resume_makes_it_again(out, search):
    deleted, others = "batches/none/0/00001.npz", ["batches/auto/0/00000.npz", "views/auto/0.npz"]
    (out / deleted).unlink()
    for name in others:
        (out / name).write_bytes(flipped((out / name).read_bytes(), 100))
    rebuild(out)
    (notice,), page = rebuild(out), (out / "report.html").read_text()
    assert all(name in notice and name in page for name in [deleted, *others])
    (out / "pairs/0.npz").write_bytes(b"")
    assert "pairs/0.npz" in rebuild(out)[0]
    assert len(search(*arrays(), trials=8).trials) == 16
    assert Folder(out).read().damage == []
    assert "not whole" not in (out / "report.html").read_text()


def test_a_folder_that_was_emptied_takes_another_search(out, search):
    folder = Folder(out)
    folder.write_manifest(folder.manifest())
    for path in out.glob("[!.]*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    search(*arrays(), methods="none", trials=1, seed=5)
    assert folder.read().damage == []
