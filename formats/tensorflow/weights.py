"""Takes the large constants out of a binary `GraphDef` before protobuf sees it.

Protobuf copies a field at each level that it parses, which takes six times a constant's size.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from ..files import DamagedError
from .wire import Cursor, field, number_field

_LARGE_FILE_BYTES, _LARGE_BYTES = 32 << 20, 1 << 20
_VARINT, _LENGTH_DELIMITED = 0, 2
_VERSION_NUMBER, _TENSOR_CONTENT = 3, 4
_IN_NODE = {5: {2: {8: {_TENSOR_CONTENT: None}}}}
_IN_GRAPH = {1: _IN_NODE, 2: {1: {3: _IN_NODE}}}
"""The field numbers that lead to a tensor's content, through a node or a function's node."""


def without_weights(content: bytes) -> tuple[bytes, dict[int, bytes]]:
    """The rest of the file, and each content by the `version_number` that its tensor now has."""
    weights: dict[int, bytes] = {}
    if len(content) < _LARGE_FILE_BYTES:
        return content, {}
    try:
        rest = list(_without(memoryview(content), _IN_GRAPH, weights))
    except DamagedError:  # It is some other file, or protobuf will say what is wrong.
        return content, {}
    return b"".join(rest) if weights else content, weights


def _without(
    message: memoryview, paths: Mapping[int, Any], weights: dict[int, bytes]
) -> Iterator[bytes | memoryview]:
    cursor, kept = Cursor(message), 0
    while not cursor.at_end:
        start = cursor.position
        number, wire_type = divmod(cursor.varint(), 8)
        if wire_type not in (_VARINT, _LENGTH_DELIMITED):
            break
        length = cursor.varint()
        if wire_type == _VARINT:
            continue
        cursor.skip(length)
        if length >= _LARGE_BYTES and number in paths:
            value = message[cursor.position - length : cursor.position]
            yield message[kept:start]
            if paths[number] is None:
                weights[len(weights) + 1] = bytes(value)
                yield number_field(_VERSION_NUMBER, len(weights))
            else:
                yield from field(number, list(_without(value, paths[number], weights)))
            kept = cursor.position
    yield message[kept:]
