"""An HLO module, as its text gives it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..node import SourceLine
from .vocabulary import CALLING_ATTRIBUTES


class Instruction(NamedTuple):
    name: str
    shape: str
    """With its layout, as written. A short text may leave it out."""
    opcode: str
    operands: tuple[str, ...] = ()
    attributes: Mapping[str, str] = {}
    """As written, less the metadata."""
    literal: str = ""
    """A constant's value, or a parameter's number."""
    op_name: str = ""
    """The framework's name for the op that it came from, with its scopes."""
    source: SourceLine | None = None

    def __str__(self) -> str:
        inside = self.literal or ", ".join(f"%{name}" for name in self.operands)
        attributes = "".join(f", {key}={value}" for key, value in self.attributes.items())
        return f"%{self.name} = {self.shape} {self.opcode}({inside}){attributes}"

    @property
    def callees(self) -> list[tuple[str, str]]:
        """Each computation that it calls, after the attribute that names it."""
        calling = (key for key in self.attributes if key in CALLING_ATTRIBUTES)
        return [(key, name) for key in calling for name in names_in(self.attributes[key])]


def names_in(text: str) -> list[str]:
    """The names in `%a, %b`, which may stand in braces."""
    return text.strip("{}").replace("%", "").replace(",", " ").split()


class Computation(NamedTuple):
    name: str
    instructions: Mapping[str, Instruction]
    """By name, in the order of the text."""
    root: str

    @property
    def parameters(self) -> list[Instruction]:
        """By number, which is not the order in which XLA prints them."""
        found = (item for item in self.instructions.values() if item.opcode == "parameter")
        return sorted(found, key=lambda item: (len(item.literal), item.literal))


@dataclass(frozen=True, eq=False)
class HloModule:
    name: str
    computations: Mapping[str, Computation]
    entry: Computation
    fault: str = ""
    """The first thing in the text that could not be read or is not known, with its line."""
    is_whole: bool = True
    """Whether no part of the text was cut off or left out."""

    @property
    def instructions(self) -> Iterator[Instruction]:
        for computation in self.computations.values():
            yield from computation.instructions.values()

    @property
    def opcodes(self) -> dict[str, int]:
        return dict(sorted(Counter(item.opcode for item in self.instructions).items()))
