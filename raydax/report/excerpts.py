"""What is taken from a folder's outputs to be shown elsewhere. It needs no scikit-learn."""

import json
import re
from collections.abc import Mapping
from typing import Any

from raydax.store.folder import Folder
from raydax.store.manifest import Manifest

SUMMARY = "summary.json"
_SECTION = re.compile(rb"<!--examples-->.*?<!--/examples-->", re.DOTALL)


def is_current(folder: Folder, manifest: Manifest, name: str) -> bool:
    """Until a search is finished, any such file is that of an earlier command."""
    return manifest.status == "finished" and folder.owns(name)


def current_summary(folder: Folder, manifest: Manifest) -> dict[str, Any] | None:
    current = is_current(folder, manifest, SUMMARY)
    return json.loads((folder.path / SUMMARY).read_bytes()) if current else None


def further_sentences(summary: Mapping[str, Any]) -> list[str]:
    """Those of the audit, and then of the incumbent."""
    parts = filter(None, map(summary.get, ("audit", "incumbent")))
    return [sentence for part in parts for sentence in part["sentences"]]


def without_examples(page: bytes) -> bytes:
    """report.html, for sharing. Users' text is escaped there, so it cannot end the section."""
    note = b'<p class="lead">These are your data, so only your own report.html shows them.</p>'
    return _SECTION.sub(note, page)
