"""Reads the text of HLO shapes, such as `f32[8,<=4]{1,0}` and tuples of them."""

import functools
import math
import re

_ARRAY = re.compile(r"\b([a-z]\w*+)\[([^\[\]]*+)\]")
_LAYOUT = re.compile(r"\{[^{}]*+\}|\s")
_PUNCTUATION = re.compile(r"[(){}\[\],]")
_LARGEST = 1 << 63


@functools.lru_cache(4096)
def without_layout(shape: str) -> str:
    return _LAYOUT.sub("", shape)


@functools.lru_cache(64)
def elements_of(shape: str) -> tuple[str, ...]:
    """A tuple's shapes; none for any other."""
    elements, depth, start = [], 0, 1
    for mark in _PUNCTUATION.finditer(shape if shape.startswith("(") else ""):
        depth += (mark[0] in "({[") - (mark[0] in ")}]")
        if not depth or (depth == 1 and mark[0] == ","):
            elements.append(shape[start : mark.start()].strip())
            start = mark.end()
    return tuple(elements)


def element_types(shape: str) -> list[str]:
    return [element_type for element_type, _ in _ARRAY.findall(shape)]


@functools.lru_cache(4096)
def size_in_bytes(shape: str) -> int:
    """With each bounded dimension at its bound, and no padding for tiles."""
    total = 0
    for element_type, dimensions in _ARRAY.findall(shape):
        width = re.search(r"[0-9]{1,3}", element_type)
        bits = int(width[0]) if width else 8 * (element_type == "pred")
        sizes = map(int, re.findall(r"[0-9]{1,19}", dimensions)[:64])
        total += min(-(-bits * math.prod(sizes) // 8), _LARGEST)
    return total
