"""Reads a checkpoint, which TensorFlow calls a tensor bundle.

`PREFIX.index` is a LevelDB table from each tensor's name to its place in `PREFIX.data-*`.
"""

import math
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ...graph import DType, NDArray, TensorType, limits
from ..files import DamagedError, FileError, blaming, child, open_file, read_bytes, read_text
from ..tensorflow.messages import BundleEntry, BundleHeader, CheckpointState, Extent, TensorSlice
from ..tensorflow.wire import Cursor, checksum

_FOOTER_BYTES = 48
_TABLE_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_UNCOMPRESSED = b"\0"
_MAX_SNAPPY_RATIO = 32
WITHOUT_CHECKPOINT = "Open the graph without its checkpoint, to run it on seeded values."


def find_index(folder: Path, prefix: str) -> Path | None:
    return child(folder, f"{prefix}.index")


def latest_prefix(folder: Path) -> str | None:
    """What the file `checkpoint` names, less its folders: those are another machine's."""
    state = child(folder, "checkpoint")
    if state is None or not state.is_file():
        return None
    from google.protobuf import text_format

    try:
        message = text_format.Parse(read_text(state), CheckpointState(), allow_unknown_field=True)
    except (text_format.ParseError, RecursionError, FileError):
        return None
    return PureWindowsPath(message.model_checkpoint_path).name or None


class Checkpoint:
    """Reads the index at once, and a tensor when it is asked for."""

    def __init__(self, index: Path) -> None:
        self.index = index
        with blaming(index):
            self._entries = dict(_table(read_bytes(index)))
            header = BundleHeader.FromString(self._entries.get(b"", b""))
        if header.is_big_endian:
            raise FileError.about(
                index, f"was written on a big-endian machine. {WITHOUT_CHECKPOINT}"
            )
        self._shard_count = header.num_shards
        self._shards: dict[int, Path] = {}

    def __contains__(self, key: bytes) -> bool:
        return bool(key) and key in self._entries

    def size_in_bytes(self, key: bytes) -> int:
        with blaming(self.index):
            dtype, shape = _layout(self._entry(key))
            return max(math.prod(shape) * dtype.numpy.itemsize, int(self._entry(key).size))

    def read(self, key: bytes) -> NDArray:
        with blaming(self.index):
            subject = f"the tensor '{key.decode(errors='replace')}' takes"
            size = self.size_in_bytes(key)
            limits.require_size(subject, size, limits.MAX_TENSOR_BYTES, WITHOUT_CHECKPOINT)
            entry = self._entry(key)
            try:
                return self._assemble(key, entry) if entry.slices else self._tensor(entry)
            except ValueError:
                raise DamagedError("a tensor does not have its stated shape") from None

    def _entry(self, key: bytes) -> Any:
        if key not in self._entries:
            raise DamagedError("a part of a tensor is missing")
        return BundleEntry.FromString(self._entries[key])

    def _assemble(self, key: bytes, entry: Any) -> NDArray:
        """A partitioned variable is saved in slices, each under a key of its own."""
        dtype, shape = _layout(entry)
        whole = np.zeros(shape, dtype.numpy)
        for packed in entry.slices:
            extents = [Extent.FromString(item) for item in TensorSlice.FromString(packed).extents]
            spans = [(e.start, e.length if e.HasField("length") else -1) for e in extents]
            part = self._tensor(self._entry(_slice_key(key, spans)))
            places = zip(spans, part.shape, shape, strict=True)
            whole[tuple(slice(start, start + size) for (start, _), size, _ in places)] = part
        return whole

    def _tensor(self, entry: Any) -> NDArray:
        dtype, shape = _layout(entry)
        if not math.prod(shape):
            return np.zeros(shape, dtype.numpy)
        shard = self._shard(entry.shard_id)
        with blaming(shard), open_file(shard) as file:
            if entry.offset + entry.size > shard.stat().st_size:
                raise DamagedError(f"a {TensorType(dtype, shape)} tensor lies past its end")
            file.seek(entry.offset)
            content = file.read(entry.size)
            if dtype is DType.STRING:
                return _strings(content, math.prod(shape), entry.crc32c).reshape(shape)
            _verify(content, entry.crc32c)
        return np.frombuffer(content, dtype.numpy).reshape(shape)

    def _shard(self, number: int) -> Path:
        if number not in self._shards:
            name = f"{self.index.stem}.data-{number:05d}-of-{self._shard_count:05d}"
            path = child(self.index.parent, name)
            if path is None:
                fault = f"is missing. Copy it beside {self.index.name}, or remove that file too."
                raise FileError.about(self.index.with_name(name), fault)
            self._shards[number] = path
        return self._shards[number]


def _layout(entry: Any) -> tuple[DType, tuple[int, ...]]:
    shape = tuple(dim.size for dim in entry.shape.dim)
    if len(shape) > limits.MAX_RANK or any(size < 0 for size in shape):
        raise DamagedError("a tensor has no valid shape")
    return DType.from_number(entry.dtype), shape


def _verify(content: bytes, expected: int) -> None:
    if checksum(content) != expected:
        raise DamagedError("a checksum is wrong")


def _strings(content: bytes, count: int, expected: int) -> NDArray:
    """All the lengths, their checksum, then all the strings."""
    cursor = Cursor(content)
    lengths = [cursor.varint() for _ in range(count)]
    of_lengths = cursor.take(4)
    strings = [cursor.take(length) for length in lengths]
    _verify(b"".join([np.array(lengths, "<u4").tobytes(), of_lengths, *strings]), expected)
    return np.array(strings, object)


def _slice_key(name: bytes, spans: list[tuple[int, int]]) -> bytes:
    """The name, the rank and each axis's start and length, in TensorFlow's `OrderedCode`."""

    def signed(value: int) -> bytes:
        width = value.bit_length() // 7 + 1
        prefix = ((1 << width) - 1) << 7 * width
        return b"\x7f" if value < 0 else (prefix | value).to_bytes(width)

    rank = bytes([1, len(spans)]) if spans else b"\0"
    return b"\0" + name + b"\0\1" + rank + b"".join(signed(n) for span in spans for n in span)


def _table(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    if len(content) < _FOOTER_BYTES or not content.endswith(_TABLE_MAGIC):
        raise DamagedError("it does not end as a checkpoint's index does")
    footer = Cursor(content[-_FOOTER_BYTES:])
    _meta_index, index = [(footer.varint(), footer.varint()) for _ in range(2)]
    end = 0
    for _, handle in _block(content, *index):
        place = Cursor(handle)
        offset, size = place.varint(), place.varint()
        if offset < end:
            raise DamagedError("its blocks overlap")
        end = offset + size
        yield from _block(content, offset, size)


def _block(content: bytes, offset: int, size: int) -> Iterator[tuple[bytes, bytes]]:
    """A block's entries. A key is stored as the length that it shares with the last, and the
    rest."""
    cursor = Cursor(content, offset)
    block, compression = cursor.take(size), cursor.take(1)
    _verify(block + compression, cursor.fixed32())
    if compression != _UNCOMPRESSED:
        block = _decompressed(block)
    restarts = Cursor(block[-4:]).fixed32()
    rows, key = Cursor(block[: -4 * (restarts + 1)]), b""
    while not rows.at_end:
        shared, fresh, value_size = rows.varint(), rows.varint(), rows.varint()
        key = key[:shared] + rows.take(fresh)
        yield key, rows.take(value_size)


def _decompressed(block: bytes) -> bytes:
    import cramjam

    # The length comes first, and is allocated before anything is checked.
    if Cursor(block).varint() > _MAX_SNAPPY_RATIO * len(block):
        raise DamagedError("a block has an impossible length")
    try:
        return bytes(cramjam.snappy.decompress_raw(block))
    except cramjam.DecompressionError:
        raise DamagedError("a block cannot be decompressed") from None
