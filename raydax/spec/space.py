"""Search-space files: which parameters a method fixes, and the ranges of the rest."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from raydax.errors import InputError, unknown_method, unknown_name
from raydax.spec.files import read_mapping, validated
from raydax.spec.learnt import LEARNT, learnt
from raydax.spec.objectives import DEFAULT_OBJECTIVE

Value = bool | int | float | str | None
Setting = dict[str, Value]
Sampler = Literal["tpe", "random", "qmc"]
EACH, MOST_LISTED = "each", 4

# A wheel carries the spaces inside this package; a checkout has them at its top level.
_PACKAGED = Path(__file__).parent / "search_spaces"
FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "search_spaces"


class Parameter(BaseModel):
    """A range (of whole numbers if both ends are), or choices; one choice is a fixed value.

    default: trial 0's value; else the first choice, or the middle of the range.
    cheap: varied inside a batch, whose trials share the other parameters and so their work.
    when: values that earlier parameters must have for this one to apply.
    up_to_rank: it counts dimensions, so a search stops its values at what the data has.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    choices: list[Value] | None = None
    default: Value = None
    cheap: bool = False
    when: dict[str, list[Value]] = {}
    up_to_rank: bool = False

    @field_validator("when", mode="before")
    @classmethod
    def _listed(cls, when: Any) -> Any:
        if not isinstance(when, dict):
            return when
        return {key: value if isinstance(value, list) else [value] for key, value in when.items()}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.choices is not None:
            if self.low is not None or self.high is not None or not self.choices:
                raise ValueError("give either `choices` (at least one) or `low` and `high`")
        elif self.low is None or self.high is None or self.low >= self.high:
            raise ValueError("give `choices`, or `low` below `high`")
        elif self.log and self.low <= 0:
            raise ValueError("a `log` range needs `low` above 0")
        if not self.holds(self.first):
            raise ValueError(f"the default {self.default!r} is not among the values searched")
        counts = [*(self.choices or self.ends), self.first]
        if self.up_to_rank and any(type(count) is not int for count in counts):
            raise ValueError("`up_to_rank` needs whole numbers")
        return self

    @property
    def whole(self) -> bool:
        """Whether the range is of whole numbers."""
        numbers = (self.low, self.high, 0 if self.default is None else self.default)
        return all(isinstance(number, int) for number in numbers)

    @property
    def ends(self) -> tuple[float, float]:
        assert self.low is not None
        assert self.high is not None
        return self.low, self.high

    @property
    def first(self) -> Value:
        if self.default is not None:
            return self.default
        if self.choices is not None:
            return self.choices[0]
        middle = math.sqrt(math.prod(self.ends)) if self.log else sum(self.ends) / 2
        return round(middle) if self.whole else middle

    @property
    def fixed(self) -> bool:
        return self.choices is not None and len(self.choices) == 1

    def holds(self, value: Value) -> bool:
        if self.choices is not None:
            return value in self.choices
        return isinstance(value, int | float) and self.ends[0] <= value <= self.ends[1]

    def at(self, share: float) -> Value:
        """The value that a `share`, from 0 to under 1, of the range or the choices lies below."""
        if self.choices is not None:
            return self.choices[int(share * len(self.choices))]
        low, high = self.ends[0], self.ends[1] + self.whole
        value = low * (high / low) ** share if self.log else low + share * (high - low)
        return int(value // 1) if self.whole else float(value)

    def share_below(self, value: Any) -> float:
        """The inverse of `at`, for a range."""
        scale: Callable[[float], float] = math.log if self.log else float
        low, high = scale(self.ends[0]), scale(self.ends[1] + self.whole)
        return (scale(value + self.whole / 2) - low) / (high - low)

    def applies(self, setting: Mapping[str, Value]) -> bool:
        return all(key in setting and setting[key] in values for key, values in self.when.items())

    def within(self, rank: int) -> "Parameter":
        """Under `up_to_rank`, the parameter with `rank` in place of all larger values."""
        if not self.up_to_rank:
            return self

        def cut(count: Any) -> Any:
            return count and min(count, rank)

        low, high, default = map(cut, (self.low, self.high, self.default))
        if low != high:
            return self.model_copy(update={"low": low, "high": high, "default": default})
        choices = list(dict.fromkeys(map(cut, self.choices or [high])))
        return self.model_copy(
            update={"low": None, "high": None, "choices": choices, "default": default}
        )


def _shared(entry: dict[str, Value | list[Setting]]) -> Setting:
    return {name: value for name, value in entry.items() if not isinstance(value, list)}


def _each(entry: dict[str, Value | list[Setting]]) -> list[Setting]:
    return listed if isinstance(listed := entry.get(EACH), list) else []


class Space(BaseModel):
    """A method. A parameter may list several forms, of which the first that applies is used.

    start: the trials that follow the default, each with defaults for what it leaves out.
    start_for_spectra: takes its place where the rows are spectra.
    opening: for each batch after those, the values that it must have. TPE starts after.
    Under `each` it may list its trials, which then take their defaults for all else.
    regression: another space, which takes this one's place for quantities.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    description: str = ""
    sampler: Sampler | Literal["grid"] = "tpe"
    objective: str | None = None
    trials: int | None = Field(None, ge=1)
    parameters: dict[str, list[Parameter]]
    start: list[Setting] = []
    start_for_spectra: list[Setting] = []
    opening: list[dict[str, Value | list[Setting]]] = []
    regression: "Space | None" = None

    @field_validator("parameters", mode="before")
    @classmethod
    def _as_forms(cls, parameters: Any) -> Any:
        def forms(entry: Any) -> Any:
            if isinstance(entry, dict):
                return [entry]
            if not isinstance(entry, list):
                return [{"choices": [entry]}]
            is_forms = entry and all(isinstance(form, dict | Parameter) for form in entry)
            return entry if is_forms else [{"choices": entry}]

        if not isinstance(parameters, dict):
            return parameters
        return {name: forms(entry) for name, entry in parameters.items()}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        earlier: list[str] = []
        for name, forms in self.parameters.items():
            for form in forms:
                if self.sampler == "grid" and form.choices is None:
                    raise ValueError(f"a grid needs `choices`, but {name} is a range")
                for key, values in form.when.items():
                    if key not in earlier:
                        raise unknown_name("earlier parameter", key, earlier, f"`when` of {name}")
                    for value in values:
                        self._check_named(key, value, f"`when` of {name}")
            earlier.append(name)
        return self

    @model_validator(mode="after")
    def _opening_is_in_range(self) -> Self:
        if (self.opening or self.start) and self.sampler == "grid":
            raise ValueError("a grid has no `start` and no `opening`")
        parts = [part for entry in self.opening for part in (_shared(entry), *_each(entry))]
        for entry in self.opening:
            if len(_each(entry)) > MOST_LISTED or entry.keys() - _shared(entry).keys() - {EACH}:
                raise ValueError(f"`opening`: only `each` takes a list, of {MOST_LISTED} at most")
        for where, listed in (
            ("`start`", self.start + self.start_for_spectra),
            ("`opening`", parts),
        ):
            for name, value in (item for values in listed for item in values.items()):
                if name not in self.parameters:
                    raise unknown_name("parameter", name, self.parameters, where)
                self._check_named(name, value, where)
        return self

    def _check_named(self, name: str, value: Value, where: str) -> None:
        if not any(form.holds(value) for form in self.parameters[name]):
            raise ValueError(f"{where}: {name} is never {value!r}")
        if any(form.up_to_rank for form in self.parameters[name]):
            raise ValueError(f"{where}: {name} is `up_to_rank`, so the data may rule out {value!r}")

    def within(self, rank: int) -> "Space":
        """The space for data that spans at most `rank` dimensions."""
        cut = {name: [f.within(rank) for f in forms] for name, forms in self.parameters.items()}
        return self.model_copy(update={"parameters": cut})

    def with_choice(self, name: str, values: list[Value]) -> "Space":
        """With one more parameter, for each of whose values every listed trial is run."""
        start = [entry | {name: value} for entry in [{}, *self.start] for value in values][1:]
        opening = [entry | {name: value} for entry in self.opening for value in values]
        parameters = {name: [Parameter(choices=values)], **self.parameters}
        if self.sampler == "grid":
            return self.model_copy(update={"parameters": parameters})
        added = len(start) - len(self.start) + MOST_LISTED * (len(opening) - len(self.opening))
        trials = self.trials and self.trials + added
        listed = {"start": start, "opening": opening, "trials": trials}
        return self.model_copy(update={"parameters": parameters, **listed})

    def for_task(self, regression: bool) -> "Space":
        if regression and self.regression:
            return self.regression
        return self.model_copy(update={"regression": None})

    def for_rows(self, spectra: bool) -> "Space":
        start = self.start_for_spectra if spectra and self.start_for_spectra else self.start
        return self.model_copy(update={"start": start, "start_for_spectra": []})

    @property
    def start_batches(self) -> int:
        """How many batches the default and the `start` reach into."""
        return 1 + len(self.start) // MOST_LISTED

    @property
    def listed_batches(self) -> int:
        """How many batches the default, the `start` and the `opening` lay down."""
        return self.start_batches + len(self.opening)

    def completed(self, given: Setting) -> Setting:
        """With the default of each parameter that is not given."""
        return self.draw(
            lambda name, form: (
                given[name] if name in given and form.holds(given[name]) else form.first
            )
        )

    def opening_of(self, batch: int) -> tuple[Setting, list[Setting]]:
        """The values that a batch's trials must have, and those of its trials that are listed."""
        if batch < self.start_batches:
            listed = [{}, *self.start][batch * MOST_LISTED :][:MOST_LISTED]
            return {}, list(map(self.completed, listed))
        entry = self.opening[batch - self.start_batches] if batch < self.listed_batches else {}
        return _shared(entry), [self.completed(_shared(entry) | own) for own in _each(entry)]

    def form(self, name: str, setting: Mapping[str, Value]) -> Parameter | None:
        return next((form for form in self.parameters.get(name, ()) if form.applies(setting)), None)

    def draw(self, choose: Callable[[str, Parameter], Value]) -> Setting:
        """A setting, asking `choose` for each parameter that applies and is not fixed."""
        setting: Setting = {}
        for name in self.parameters:
            if form := self.form(name, setting):
                setting[name] = form.first if form.fixed else choose(name, form)
        return setting

    def default(self) -> Setting:
        return self.completed({})

    def grid(self) -> Iterator[Setting]:
        """Every setting: the default first, then the rest with the last parameter fastest."""

        def extend(setting: Setting, names: list[str]) -> Iterator[Setting]:
            if not names:
                yield setting
            elif form := self.form(names[0], setting):
                for value in form.choices or ():
                    yield from extend({**setting, names[0]: value}, names[1:])
            else:
                yield from extend(setting, names[1:])

        default = self.default()
        yield default
        yield from (setting for setting in extend({}, list(self.parameters)) if setting != default)

    def objective_given(self, asked: str | None) -> str:
        """The objective that was asked for, or else this space's own, or the general default."""
        return asked or self.objective or DEFAULT_OBJECTIVE

    def as_written(self) -> dict[str, Any]:
        """The space as a space file would hold it."""

        def shortest(forms: list[dict[str, Any]]) -> Any:
            if len(forms) > 1 or list(forms[0]) != ["choices"]:
                return forms if len(forms) > 1 else forms[0]
            return forms[0]["choices"] if len(forms[0]["choices"]) > 1 else forms[0]["choices"][0]

        written = self.model_dump(exclude_defaults=True)
        written |= {"regression": self.regression.as_written()} if self.regression else {}
        return written | {"parameters": {k: shortest(v) for k, v in written["parameters"].items()}}

    def values(self, name: str) -> list[Value]:
        """The choices of a parameter, over all its forms."""
        return [value for form in self.parameters.get(name, ()) for value in form.choices or ()]


def built_in_methods() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def is_space_file(method: str) -> bool:
    return method.lower().endswith((".yaml", ".yml"))


def is_class_path(method: str) -> bool:
    """As in `module:Class`, or `module.Class`."""
    return not is_space_file(method) and bool(re.fullmatch(r".+:\w+|[\w.]+\.[A-Z]\w*", method))


def method_name(method: str) -> str:
    """A file's stem, or a class's name; with its module if a built-in method has that name too."""
    if is_class_path(method):
        name = re.split("[.:]", method)[-1]
        return method.replace(":", ".") if name.casefold() in built_in_methods() else name
    return Path(method).stem if is_space_file(method) else method


def load_space(method: str) -> Space:
    """The space of a built-in method, or of the file at this path."""
    if is_space_file(method):
        path = Path(method)
    elif method in built_in_methods():
        path = FOLDER / f"{method}.yaml"
    else:
        raise unknown_method("method", method, built_in_methods(), "--methods")
    content = read_mapping(path)
    if "parameters" not in content and not content.keys() - Space.model_fields.keys():
        raise InputError(f"{path}: a space file needs `parameters`")
    for regression, part in enumerate((content, content.get("regression"))):
        if isinstance(part, dict):
            part |= {k: v for k, v in learnt(bool(regression)).items() if part.get(k) == LEARNT}
    return validated(Space, content, str(path), nested=Parameter)
