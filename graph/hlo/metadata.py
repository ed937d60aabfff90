"""An instruction's metadata: its op's name, and its line of Python."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ..node import SourceLine

_FIELD = re.compile(r'\b(\w++)\s*+=\s*+(?:"((?:[^"\\]++|\\.)*+)"|([0-9]{1,9}))')
_ROW = re.compile(r'\b([0-9]{1,9})\s++(?:"((?:[^"\\]++|\\.)*+)"|(\{[^{}]*+\}))')
_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2})|(.))")
_NOT_THE_USERS = re.compile(r"[/\\](site|dist)-packages[/\\]")
_TENSORFLOWS = ("dummy_file_name", "framework/ops.py")
"""The only files that TensorFlow ever names."""
_DEEPEST_STACK = 200


class Metadata:
    """The tables that follow a module's header, and what instructions say through them."""

    def __init__(self) -> None:
        self._tables: dict[str, dict[str, str]] = defaultdict(dict)
        self._lines: dict[str, SourceLine | None] = {}

    def add_table(self, title: str, rows: str) -> None:
        self._tables[title] = {key: text or record for key, text, record in _ROW.findall(rows)}

    def read(self, text: str) -> tuple[str, SourceLine | None]:
        fields = _fields(text)
        op_name, frame = _unescaped(fields.get("op_name", "")), fields.get("stack_frame_id")
        if frame is None:
            return op_name, _line(fields.get("source_file", ""), fields.get("source_line", ""))
        if frame not in self._lines:
            stack = list(self._stack(frame))
            own = (line for line in stack if not _NOT_THE_USERS.search(line.file))
            self._lines[frame] = next(own, stack[0] if stack else None)
        return op_name, self._lines[frame]

    def _stack(self, frame: str) -> Iterator[SourceLine]:
        """Innermost first. XLA prints each parent's number one too high."""
        tables = self._tables
        for _ in range(_DEEPEST_STACK):
            fields = _fields(tables["StackFrames"].get(frame, ""))
            place = _fields(tables["FileLocations"].get(fields.get("file_location_id", ""), ""))
            file = tables["FileNames"].get(place.get("file_name_id", ""), "")
            function = tables["FunctionNames"].get(place.get("function_name_id", ""), "")
            line, parent = (
                _line(file, place.get("line", ""), function),
                fields.get("parent_frame_id"),
            )
            if line is None:
                return
            yield line
            frame = str(_number(parent or "") - 1)


def _fields(text: str) -> dict[str, str]:
    return {key: string or number for key, string, number in _FIELD.findall(text)}


def _number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _line(file: str, line: str, function: str = "") -> SourceLine | None:
    if not (file and _number(line)) or file.endswith(_TENSORFLOWS):
        return None
    return SourceLine(_unescaped(file), _number(line), _unescaped(function).rpartition(".")[2])


def _unescaped(text: str) -> str:
    """XLA escapes as C does, with each byte beyond ASCII in octal."""
    if "\\" not in text:
        return text
    plain = _ESCAPE.sub(lambda m: m[2] or bytes([int(m[1], 8)]), text.encode())
    return plain.decode(errors="replace")
