"""One file of HLO text, which is read only when it is needed."""

from __future__ import annotations

import dataclasses
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from ...graph import limits
from ...graph.hlo import HloModule
from ..files import HEAD_BYTES, blaming

_START = re.compile(r"(?:\s|//.*+|/\*(?s:.*?)\*/)*+(HloModule\s|ENTRY\s|%[\w.\-]++\s*+[({])")
_NAME = re.compile(rb"HloModule\s+%?([\w.\-]+)")


def is_hlo(path: Path, text: str) -> bool:
    return path.suffix.lower() == ".hlo" or bool(_START.match(text))


@dataclass(frozen=True, eq=False)
class HloFile:
    path: Path
    size: int
    packed: bytes | None = dataclasses.field(default=None, repr=False)
    """Its content, compressed, if it must outlive its folder."""

    def in_memory(self) -> HloFile:
        """It keeps only its own name, since its folder may be a temporary one."""
        return HloFile(
            Path(self.path.name), self.size, self.packed or zlib.compress(self._read(), 1)
        )

    def is_same(self, other: HloFile) -> bool:
        return self.size == other.size and self._read() == other._read()

    def module_name(self) -> str:
        found = _NAME.search(self._read(4 * HEAD_BYTES))
        return found[1].decode() if found else ""

    def parse(self) -> HloModule:
        """The module, whose `fault` names this file."""
        from ...graph.hlo.parser import parse_hlo  # Its patterns take a while to compile.

        with blaming(self.path):
            # A file that is cut may end inside a character.
            module = parse_hlo(self._read().decode("utf-8-sig", errors="replace"))
        return dataclasses.replace(
            module, fault=module.fault and f"{self.path.name}: {module.fault}"
        )

    def _read(self, count: int = -1) -> bytes:
        if self.packed is not None:
            return zlib.decompressobj().decompress(self.packed, max(count, 0))
        with blaming(self.path), self.path.open("rb") as file:
            if count < 0:
                way_out = "Dump a smaller function."
                limits.require_size("its text is", self.size, limits.MAX_TEXT_BYTES, way_out)
            return file.read(count)
