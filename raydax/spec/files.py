"""Reading YAML files into validated specs, with errors that a person can act on."""

import re
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from raydax.errors import InputError, did_you_mean, not_a_file, unknown_name

Spec = TypeVar("Spec", bound=BaseModel)

MAX_BYTES = 1_000_000
MAX_DEPTH = 50
_LONGEST_INTEGER = 1_000


class _Loader(yaml.SafeLoader):
    """Reads 1e-3 as a number, and refuses a repeated key instead of dropping its first value."""

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._depth = 0
        # Each finished node's characters and depth, were its aliases written out.
        self._extents: dict[yaml.Node, tuple[int, int]] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()
        too_deep = _fault(f"it is past the limit of {MAX_DEPTH} levels of nesting", event)
        if self._depth >= MAX_DEPTH:
            raise too_deep
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            self._extents[node] = self._extent(node)
        elif node not in self._extents:
            raise _fault(f"the alias *{event.anchor} is inside its own anchor", event)
        size, depth = self._extents[node]
        if self._depth + depth > MAX_DEPTH:
            raise too_deep
        if size > MAX_BYTES:
            raise _fault(f"its aliases take it past the limit of {MAX_BYTES:,} characters", event)
        return node

    def _extent(self, node: yaml.Node) -> tuple[int, int]:
        if isinstance(node, yaml.ScalarNode):
            return len(node.value) or 1, 1
        children = chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
        sizes, depths = zip((0, 0), *(self._extents[child] for child in children), strict=True)
        return 1 + sum(sizes), 1 + max(depths)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        kind = node.tag.rpartition(":")[2].replace("timestamp", "date")
        if kind == "int" and len(node.value) > _LONGEST_INTEGER:
            raise _fault(f"a number is past the limit of {_LONGEST_INTEGER:,} digits", node)
        try:
            return super().construct_object(node, deep)
        # PyYAML lets Python's own errors through for a value that only looks like its type.
        except (ValueError, LookupError, AttributeError, ArithmeticError, TypeError) as error:
            problem = f"{str(node.value)[:40]!r} is no {kind}; put it in quotes if it is text"
            raise _fault(problem, node) from error

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise _fault(f"the key {key.value!r} is given twice", key)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _fault(problem: str, place: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def read_mapping(path: Path) -> dict[str, Any]:
    if path.is_dir():
        raise not_a_file(path, ", where a job or space file belongs", (".yaml", ".yml"))
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        content = yaml.load(text, _Loader) if len(text) <= MAX_BYTES else None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: not valid YAML: {error}") from error
    if len(text) > MAX_BYTES:
        raise InputError(f"{path}: past the limit of {MAX_BYTES:,} bytes for a job or space file")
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
        if fault["type"] == "literal_error":
            choices = re.findall(r"'(.*?)'", fault["ctx"]["expected"])
            message += f".{did_you_mean(str(fault['input'])[:60], choices)}"
        raise InputError(": ".join(filter(None, [where, ".".join(names[:3]), message]))) from None
