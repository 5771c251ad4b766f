"""The search.yaml of formats 1 and 2, their zipped code, and the .npz files of format 1."""

import io
import zipfile
from typing import Any

# In a model's folder, what the wheel replaces.
ZIPPED_CODE = "code/packages.zip"
# The steps of reading that came after each format.
_AFTER_2 = (
    "dates",
    "clocks",
    "missing-codes",
    "padded-codes",
    "spellings",
    "copies",
    "text",
    "images",
    "unit-summaries",
)
SKIPPED = {1: (*_AFTER_2, "marks", "reduction", "largest-file", "further-files"), 2: _AFTER_2}
_AS_PUBLISHED = {f"{name}.max_gap": None for name in ("dip", "dip-cc", "sie", "sie-cc")}
_DEFAULTS = _AS_PUBLISHED | {"tca.whiten": True}
# In full, since they must not follow a new search's.
_CONVENTIONS: dict[int, dict[str, Any]] = {
    1: {"defaults": _DEFAULTS | {"refine_by": "ridge"}, "few_columns": 0, "keeps_scores": False},
    2: {"defaults": _DEFAULTS, "few_columns": 5, "keeps_scores": True},
}


def lifted_manifest(content: dict[str, Any]) -> dict[str, Any]:
    """The file's content as format 3 has it. That of any other format comes back as it is."""
    if (old := content.get("format")) not in (1, 2):
        return content
    kept = {key: value for key, value in content.items() if key not in ("rule", "reading")}
    conventions = _CONVENTIONS[old] | {
        "frozen_rule": old,
        "skip": SKIPPED[old],
        "best_method": False,
        "random_batches": 3,
        "thrifty_from": None,
        "steering": "product",
        "prunes": False,
    }
    return kept | {"format": 3, "conventions": conventions}


def is_whole_without_seal(content: bytes) -> bool:
    """Whether an .npz of format 1, which had no digest as its zip's comment, is whole.

    It must end as a zip without a comment does, and have the members that its end counts.
    """
    end = content[-22:]
    if not (end.startswith(b"PK\5\6") and end.endswith(b"\0\0")):
        return False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return len(set(archive.namelist())) == int.from_bytes(end[10:12], "little")
