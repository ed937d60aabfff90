"""The framing that TensorFlow's binary files share: varints, fields and masked checksums."""

from collections.abc import Sequence
from typing import TypeAlias

import google_crc32c

from ..files import DamagedError

_MASK_DELTA = 0xA282EAD8
_MAX_VARINT_BYTES = 10
_LENGTH_DELIMITED = 2

Chunks: TypeAlias = Sequence[bytes | memoryview]
"""A serialised message in pieces, so that a large array is written from where it lies."""


def field(number: int, content: Chunks) -> Chunks:
    """A protobuf field that holds bytes or a message."""
    return [_varint(number << 3 | _LENGTH_DELIMITED) + _varint(sum(map(len, content))), *content]


def number_field(number: int, value: int) -> bytes:
    """A protobuf field that holds an integer that is not negative."""
    return _varint(number << 3) + _varint(value)


def _varint(value: int) -> bytes:
    *groups, last = (value >> shift & 0x7F for shift in range(0, value.bit_length() or 1, 7))
    return bytes([*(group | 0x80 for group in groups), last])


def checksum(content: bytes) -> int:
    """CRC-32C, rotated and shifted as TensorFlow stores it."""
    crc: int = google_crc32c.value(content)
    return ((crc >> 15 | crc << 17) + _MASK_DELTA) & 0xFFFFFFFF


class Cursor:
    """Reads bytes in order, and never past their end."""

    def __init__(self, content: bytes | memoryview, position: int = 0) -> None:
        self._content = content
        self.position = position

    @property
    def at_end(self) -> bool:
        return self.position >= len(self._content)

    def skip(self, count: int) -> None:
        self.position += count
        if self.position > len(self._content):
            raise DamagedError("a length points past its end")

    def take(self, count: int) -> bytes:
        self.skip(count)
        return bytes(self._content[self.position - count : self.position])

    def fixed32(self) -> int:
        return int.from_bytes(self.take(4), "little")

    def varint(self) -> int:
        value = 0
        for index in range(_MAX_VARINT_BYTES):
            (byte,) = self.take(1)
            value |= (byte & 0x7F) << 7 * index
            if byte < 0x80:
                return value
        raise DamagedError("a number does not end")
