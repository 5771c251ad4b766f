"""Reading YAML files into validated specs, with errors that a person can act on."""

import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from raydax.errors import InputError, unknown_name

Spec = TypeVar("Spec", bound=BaseModel)


class _Loader(yaml.SafeLoader):
    """Reads 1e-3 as a number, and refuses a repeated key instead of dropping its first value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key {key.value!r} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def read_mapping(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of the form `name: value`")
    return content


def validated(
    kind: type[Spec], content: dict[str, Any], where: str, nested: type[BaseModel] | None = None
) -> Spec:
    """`content` as a `kind`, or an InputError about its first fault."""
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        faults = error.errors()
        fault = next((f for f in faults if f["type"] == "extra_forbidden"), faults[0])
        names = [part for part in fault["loc"] if isinstance(part, str)]
        if fault["type"] == "extra_forbidden":
            owner = nested if nested and len(names) > 1 else kind
            place = ": ".join(filter(None, [where, ".".join(names[:-1])]))
            raise unknown_name("key", names[-1], owner.model_fields, place) from None
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] != "value_error":
            message = f"{message[0].lower()}{message[1:]}, not {str(fault['input'])[:60]!r}"
        raise InputError(": ".join(filter(None, [where, ".".join(names[:3]), message]))) from None
