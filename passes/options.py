"""A pass's options: how they are declared, described and read from text."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from ..graph import JitscopeError
from .base import Pass

T = TypeVar("T")

_SWITCHES = dict.fromkeys(("true", "on", "yes", "1"), True) | dict.fromkeys(
    ("false", "off", "no", "0"), False
)


@dataclass(frozen=True)
class Option:
    """One option, as `--set` and the page's controls see it."""

    name: str
    default: Any
    help: str
    minimum: int | None = None
    maximum: int | None = None
    parse: Callable[[str], Any] | None = None
    """Reads a value that is not a bool, int or str. `str(value)` must parse back to it."""
    choices: tuple[str, ...] = ()
    """All the values of a text option, if they are few."""

    @property
    def allowed(self) -> str:
        if self.choices:
            return " or ".join(choice or "empty" for choice in self.choices)
        if isinstance(self.default, bool):
            return "true or false"
        if self.maximum is not None:
            return f"a whole number from {self.minimum or 0} to {self.maximum}"
        return "a whole number" + ("" if self.minimum is None else f", {self.minimum} or more")

    def read(self, value: object) -> Any:
        """The value, from text or from a control. Raises ValueError if it is not allowed."""
        if self.parse:
            return self.parse(value) if isinstance(value, str) else value
        text = str(value).strip()
        if self.choices and text not in self.choices:
            raise ValueError(text)
        if isinstance(self.default, str):
            return text
        if isinstance(self.default, bool):
            return _SWITCHES[text.lower()]
        number = int(text)
        too_low = self.minimum is not None and number < self.minimum
        if too_low or (self.maximum is not None and number > self.maximum):
            raise ValueError(text)
        return number


def option(
    default: T,
    help: str,
    *,
    minimum: int | None = None,
    maximum: int | None = None,
    parse: Callable[[str], T] | None = None,
    choices: tuple[str, ...] = (),
) -> T:
    """A field of a pass's options. Fields made any other way are not offered to users."""
    spec = {
        "help": help,
        "minimum": minimum,
        "maximum": maximum,
        "parse": parse,
        "choices": choices,
    }
    return dataclasses.field(default=default, metadata={"option": spec})


def describe_options(step: Pass) -> list[Option]:
    return [
        Option(field.name, field.default, **field.metadata["option"])
        for field in dataclasses.fields(step.options)
        if "option" in field.metadata
    ]


def read_options(step: Pass, values: Mapping[str, object]) -> Any:
    """The pass's options, with defaults for those not in `values`."""
    known = {item.name: item for item in describe_options(step)}
    chosen = {}
    for name, value in values.items():
        if name not in known:
            offer = f"Its options are {', '.join(known)}." if known else "It has none."
            raise JitscopeError(f"The pass '{step.name}' has no option '{name}'. {offer}")
        try:
            chosen[name] = known[name].read(value)
        except (ValueError, KeyError):
            allowed = known[name].allowed
            raise JitscopeError(f"{step.name}.{name} must be {allowed}, not '{value}'.") from None
    return step.options(**chosen)
