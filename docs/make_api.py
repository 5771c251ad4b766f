"""Writes api.md from the docstrings of the public names: `python docs/make_api.py`."""

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from raydax import auto, errors, methods, predict, search
from raydax.assessment.audit import Audit
from raydax.methods.docstrings import entries, sections
from raydax.methods.learners import Learner
from raydax.model.model import Model
from raydax.search.result import Result, TargetsResult

PAGE = Path(__file__).with_name("api.md")
OPENING = """\
<!-- Made from the docstrings by docs/make_api.py. Edit those, and run it. -->
# The Python API

Start with `AutoAdapter`, a scikit-learn estimator, or with `run`, which also writes a report and
can use a cluster. The rest are the parts that those search, for when you want to choose yourself.

The **source** is the data that has labels: n rows of D columns. The **target** is the data to
predict: m rows of the same columns, collected under other conditions. The [glossary](glossary.md)
has the other terms, and [methods.md](methods.md) the mathematics. The **MMD**, or maximum mean
discrepancy, measures how unlike two sets of rows are: it is the distance between their means, taken
in a kernel's features.

Each example runs by itself. Those with `out=` or `save` make that folder, and `FromSkada` needs the
`skada` extra. The estimators also have what scikit-learn gives its own, such as `get_params`. Names
and attributes that are not on this page serve the search, and are not meant for your code.
"""

# Users are given these, and never construct them.
HANDED = (Result, TargetsResult, Model, Audit)
# What the search calls between the stages, on arrays that it has already checked.
INTERNAL = {
    *("scale", "weighted", "reduce", "adapt", "learn", "validate", "fit_stages"),
    *("embed", "margins", "predict_rows", "new_learner", "source_weights", "set_params"),
    *("train", "cross_margins", "compact", "penalty", "span", "features", "applies"),
    *("is_shareable", "corrected"),
    *("drift_of", "output_names", "table_of", "predicted", "unknown_in", "select", "alone"),
    *("by_output", "of"),
}


def _exported(*modules: Any) -> list[Any]:
    return [getattr(module, name) for module in modules for name in module.__all__]


def groups() -> dict[str, list[Any]]:
    """Every public function and class, under its heading."""
    parts = sorted(_exported(methods), key=lambda part: part.__name__.lower())

    def kinds_of(*bases: type) -> list[type]:
        return [part for part in parts if isinstance(part, type) and issubclass(part, bases)]

    stages = [methods.Preparation, methods.Scaler, methods.Refinement]
    found = {
        "Searching and predicting": [*_exported(auto, search, predict), *HANDED],
        "Errors, in `raydax.errors`": [errors.InputError, errors.SearchError],
        "Adapters": [part for part in kinds_of(methods.Adapter) if part not in stages],
        "Learners": kinds_of(Learner),
        "Pipelines": [methods.AdaptedClassifier, methods.AdaptedRegressor, *stages],
    }
    placed = [part for group in found.values() for part in group]
    return found | {"Tools": [part for part in parts if part not in placed]}


def public_methods(owner: Any) -> dict[str, Callable]:
    members = inspect.getmembers(owner, inspect.isfunction) if isinstance(owner, type) else []
    return {
        name: member
        for name, member in sorted(members, key=lambda named: named[0] != "fit")
        if member.__module__.startswith("raydax.") and name[0] != "_" and name not in INTERNAL
    }


def signature(public: Any) -> inspect.Signature | None:
    """Without `self` and annotations. None for what users do not call."""
    if public in HANDED or public.__module__ == errors.__name__:
        return None
    function = public.__init__ if isinstance(public, type) else public
    taken = inspect.signature(function).parameters if inspect.isfunction(function) else {}
    bare = [p.replace(annotation=p.empty) for name, p in taken.items() if name != "self"]
    return inspect.Signature(bare)


def _bullet(entry: str) -> str:
    head, *lines = entry.split("\n")
    names, _, kind = head.partition(" : ")
    names = ", ".join(f"`{name}`" for name in names.split(", "))
    return f"- {names}{f' ({kind})' if kind else ''}:" + "".join(f"\n{line[2:]}" for line in lines)


def _described(public: Any) -> Iterator[str]:
    """The paragraphs of a docstring, with a class's own properties among its attributes."""
    parts = sections(public.__doc__)
    yield parts.pop("")
    for name, member in vars(public).items():
        if isinstance(member, property) and member.__doc__:
            parts["Attributes"] += f"\n{name}\n    {member.__doc__}"
    for title, text in parts.items():
        if title in ("Parameters", "Attributes", "Raises"):
            yield f"**{title}**"
            yield "\n".join(map(_bullet, dict.fromkeys(entries(text).values())))
        elif title == "Returns":
            kind, *lines = map(str.strip, text.split("\n"))
            yield "\n".join([f"**Returns** `{kind}`.", *lines])
        elif title == "Examples":
            yield from ("**Example**", f"```pycon\n{text}\n```")
        else:
            yield text


def _link(name: str) -> str:
    return f"[`{name}`](#{name.lower().replace('.', '')})"


def _article(public: Any, shown: dict[Callable, str]) -> Iterator[str]:
    """A method is described under the first class that has it, and `shown` keeps where."""
    name = public.__name__
    yield f"### {name}"
    if (taken := signature(public)) is not None:
        homes = (m for m in (auto, search, predict, methods) if name in m.__all__)
        yield f"`{next(homes).__name__}.{name}{taken}`"
    yield from _described(public)
    own = public_methods(public)
    if shared := [_link(shown[method]) for method in own.values() if method in shown]:
        yield f"**Methods** as {', '.join(shared)}."
    for short, method in own.items():
        if method not in shown:
            shown[method] = f"{name}.{short}"
            yield from (f"#### {shown[method]}", f"`{short}{signature(method)}`")
            yield from _described(method)


def page() -> str:
    shown: dict[Callable, str] = {}
    contents, articles = ["| For | Names |", "|---|---|"], []
    for title, group in groups().items():
        contents.append(f"| {title} | {', '.join(_link(public.__name__) for public in group)} |")
        articles += [f"## {title}", *(part for public in group for part in _article(public, shown))]
    return "\n\n".join([OPENING.strip(), "\n".join(contents), *articles]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
