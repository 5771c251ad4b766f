"""Which features a trial reads, where text or pictures give it a choice."""

import itertools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from raydax.features.encoding import TableEncoder

# By name, the ranges (start, stop) of features. A setting names one under `VIEW_KEY`.
Views = tuple[tuple[str, tuple[tuple[int, int], ...]], ...]
VIEW_KEY, ALL, NONE = "embedding", "all", "none"
# A plain feature counts for this share of the vectors beside it, and all together for as much.
_PLAIN_SHARE = 1 / 16


def views_of(encoder: "TableEncoder") -> Views:
    """All models together; each in place of its rivals; and only the plain columns, if any.

    Among hundreds of features a plain one would be lost, and scaling would undo a weight. So those
    are read several times.
    """
    parts = []
    for raw, block in encoder.embedded:
        ends = itertools.pairwise(itertools.accumulate(raw.widths, initial=block.start))
        parts += [(raw.kind, *part) for part in zip(raw.model_names, ends, strict=True)]
    if not parts:
        return ()
    chosen = {ALL: [span for _, _, span in parts]}
    for kind, model, _ in parts:
        own = [span for other, name, span in parts if other != kind or name == model]
        chosen |= {model: own} if own != chosen[ALL] else {}
    plain = [(b.start, b.stop) for raw, b in encoder.blocks if not raw.is_embedded]
    marks = (encoder.blocks[-1][1].stop, len(encoder.feature_names))
    if plain:
        chosen[NONE] = []
    views = {}
    for name, spans in chosen.items():
        times = _width(spans) * min(_PLAIN_SHARE, 1 / max(_width(plain), 1))
        views[name] = (*spans, *plain * max(int(times), 1), *([marks] if _width([marks]) else []))
    return tuple(views.items()) if len(views) > 1 else ()


def compared(views: Views, features: int, marks: int = 0) -> tuple[tuple[int, int], ...]:
    """The spans in which the domains are compared: as `all` reads them, less the last `marks`."""
    spans = dict(views).get(ALL, ((0, features - marks),))
    return tuple(span for span in spans if span[0] < features - marks)


def _width(spans: list[tuple[int, int]]) -> int:
    return sum(stop - start for start, stop in spans)
