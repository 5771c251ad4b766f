"""The format knows each class that a model can hold, and what each holds.

Saved models keep the attributes that they were written with. After a change to a class, see that
those still predict alike (CONTRIBUTING.md says how), then record the change:
`python -m tests.store.test_model_names`.
"""

import ast
import dataclasses
import inspect
import json
import pkgutil
import typing
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

import raydax.methods
from raydax.migrate.models import ADDED, FORMAT_1_NAMES, RENAMED
from raydax.model.model import Model
from raydax.store.model_names import CLASSES

RECORD = Path(__file__).with_name("model_attributes.json")
# The model's header holds these, as JSON.
IN_HEADER = {"TableEncoder", "ReadOptions"}


def attributes(kind):
    """The fields in order, then whatever the class and its bases of ours assign to `self`."""
    fields = list(getattr(kind, "_fields", getattr(kind, "__dataclass_fields__", ())))
    assigned = {
        node.attr
        for base in kind.__mro__
        if base.__module__.startswith("raydax.")
        for node in ast.walk(ast.parse(inspect.getsource(base)))
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and getattr(node.value, "id", None) == "self"
    }
    return " ".join([*fields, *sorted(assigned - set(fields))])


def current():
    return {name: attributes(kind) for name, kind in {"model": Model, **CLASSES}.items()}


def test_no_class_or_attribute_changed_without_the_format_being_told():
    assert current() == json.loads(RECORD.read_text()), __doc__


def test_each_class_has_one_name_and_those_of_format_1_remain():
    assert len(set(CLASSES.values())) == len(CLASSES)
    assert {*FORMAT_1_NAMES.values(), *ADDED, *RENAMED} <= {"model", *CLASSES}


@pytest.mark.parametrize(
    "module", [m.name for m in pkgutil.walk_packages(raydax.methods.__path__, "raydax.methods.")]
)
def test_every_estimator_that_is_no_mere_base_has_a_name(module):
    for kind in vars(pkgutil.resolve_name(module)).values():
        if inspect.isclass(kind) and kind.__module__ == module and issubclass(kind, BaseEstimator):
            assert any(issubclass(named, kind) for named in CLASSES.values()), kind


def test_every_class_of_ours_in_a_field_has_a_name():
    def classes_in(hint):
        return [hint, *(inner for part in typing.get_args(hint) for inner in classes_in(part))]

    for owner in filter(dataclasses.is_dataclass, [Model, *CLASSES.values()]):
        for field in dataclasses.fields(owner):
            for kind in filter(inspect.isclass, classes_in(field.type)):
                if kind.__module__.startswith("raydax.") and kind.__name__ not in IN_HEADER:
                    assert any(issubclass(named, kind) for named in CLASSES.values()), kind


if __name__ == "__main__":
    RECORD.write_text(json.dumps(current(), indent=1) + "\n")
