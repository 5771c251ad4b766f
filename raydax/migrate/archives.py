"""The .npz files of format 1, which had no digest as their zip's comment."""

import io
import zipfile


def is_whole_without_seal(content: bytes) -> bool:
    """Whether it ends as a zip without a comment does, and has the members that its end counts."""
    end = content[-22:]
    if not (end.startswith(b"PK\5\6") and end.endswith(b"\0\0")):
        return False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return len(set(archive.namelist())) == int.from_bytes(end[10:12], "little")
