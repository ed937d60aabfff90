"""The code around a source line."""

import linecache
import os
from collections.abc import Mapping
from typing import TypeAlias

from ..graph.node import SourceLine

CodeLines: TypeAlias = Mapping[tuple[str, int], str]
"""The text of source lines, by file and number."""

_AROUND = 2


def code_around(source: SourceLine, quoted: CodeLines, from_disk: bool) -> dict[int, str]:
    """The lines by number, without their common indent; none if the file is not at hand.

    A graph can name any file, so only Python files are read, and only with `from_disk`.
    """
    numbers = range(max(1, source.line - _AROUND), source.line + _AROUND + 1)
    lines = {n: quoted[source.file, n] for n in numbers if (source.file, n) in quoted}
    if source.line not in lines and from_disk and source.file.endswith(".py"):
        linecache.checkcache(source.file)
        is_file = os.path.isfile(source.file)  # noqa: PTH113  Path's raises for a bad name.
        texts = linecache.getlines(source.file) if is_file else []
        lines = {n: texts[n - 1].rstrip() for n in numbers if n <= len(texts)}
    if source.line not in lines:
        return {}
    indent = min((len(text) - len(text.lstrip()) for text in lines.values() if text), default=0)
    return {number: text[indent:] for number, text in lines.items()}
