"""search.yaml of formats 1 and 2."""

from typing import Any

# In full, since they must not follow a new search's.
_CONVENTIONS: dict[int, dict[str, Any]] = {
    1: {"defaults": {"refine_by": "ridge"}, "few_columns": 0, "keeps_scores": False, "encoding": 1},
    2: {"defaults": {}, "few_columns": 5, "keeps_scores": True, "encoding": 2},
}


def lifted_manifest(content: dict[str, Any]) -> dict[str, Any]:
    """The file's content as format 3 has it. That of any other format comes back as it is."""
    if (old := content.get("format")) not in (1, 2):
        return content
    kept = {key: value for key, value in content.items() if key != "rule"}
    return kept | {"format": 3, "conventions": _CONVENTIONS[old], "lifted_from": old}
