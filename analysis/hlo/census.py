"""A module's counts: what `analyze` reports, and what is charted along the passes."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ...graph import JitscopeError
from ...graph.hlo import HloModule
from ...graph.hlo.shapes import size_in_bytes, without_layout
from ...graph.hlo.vocabulary import OPCODES

_RUN_THEIR_CALLEES = ("call", "while", "conditional", "async-start")
_MOVE_NOTHING = ("parameter", "constant", "tuple", "get-tuple-element", "bitcast", "async-done")
_SHAPE = re.compile(r"(pred|token|(?:[sufc]|bf)\d\w*)?(\[[^\[\]]*\])?(\{.*\})?")


@dataclass(frozen=True)
class Census:
    kinds: Mapping[tuple[str, str], int]
    """How many instructions there are of each opcode and shape."""
    opcodes: Mapping[str, int]
    bytes: int
    """What the instructions outside fusions read and write, with each loop and branch run once."""

    @staticmethod
    def of(module: HloModule) -> "Census":
        kinds = Counter((item.opcode, item.shape) for item in module.instructions)
        return Census(kinds, module.opcodes, _bytes_accessed(module))

    @property
    def instructions(self) -> int:
        return sum(self.kinds.values())

    @property
    def fusions(self) -> int:
        return self.opcodes.get("fusion", 0)

    def count(self, matches: Callable[[str, str], bool]) -> int:
        return sum(count for kind, count in self.kinds.items() if matches(*kind))


def _bytes_accessed(module: HloModule) -> int:
    totals: dict[str, int] = {}
    for name, (_, instructions, _) in module.computations.items():
        total = 0
        for item in instructions.values():
            if item.opcode in _RUN_THEIR_CALLEES:
                total += sum(totals.get(callee, 0) for _, callee in item.callees)
            elif item.opcode not in _MOVE_NOTHING:
                read = (instructions[o].shape for o in set(item.operands) if o in instructions)
                total += sum(map(size_in_bytes, (item.shape, *read)))
        totals[name] = total
    return totals.get(module.entry.name, 0)


def read_query(query: str, known: Census | None = None) -> Callable[[str, str], bool]:
    """The test of an opcode and a shape for `copy`, `f64`, `[8,4]` or `transpose f32[8,4]{0,1}`."""
    words = re.sub(r"\s*,\s*", ",", query).split()
    if not words:
        raise JitscopeError("Name an opcode such as copy, or a shape such as f64 or f32[8,4].")
    opcodes, shapes = set(), []
    for word in words:
        if _SHAPE.fullmatch(word):
            ending = "" if word[-1] in "]}" else r"\["
            pattern = re.compile(r"\b" * word[0].isalpha() + re.escape(word) + ending)
            shapes.append((pattern, "{" in word))
        elif word.lower() in OPCODES or (known and word in known.opcodes):
            opcodes.add(word.lower())
        else:
            raise JitscopeError(
                f"'{word}' is no opcode, such as copy, and no shape, such as f64 or f32[8,4]."
            )

    def matches(opcode: str, shape: str) -> bool:
        return (not opcodes or opcode in opcodes) and all(
            pattern.search(shape if has_layout else without_layout(shape))
            for pattern, has_layout in shapes
        )

    return matches
