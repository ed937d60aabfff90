"""Workloads made up from short specs, such as `tokens=int32[4,8..64]:0..31`."""

import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...graph import DType, JitscopeError, NDArray, Node, ShapeAttr

MAX_STEPS = 10_000
MAX_WORKLOAD_BYTES = 4 * 2**30

_SPEC = re.compile(r"([^=]+)=\s*(\w+)?\s*(?:\[([^\]]*)\])?\s*(?::(.+))?", re.DOTALL)
_DIM = re.compile(r"(?:([A-Za-z_]\w*)\s*(?:=|$))?(.*)", re.DOTALL)
_EXAMPLE = "Write it like tokens=int32[4,8..64]:0..31."
_WORDS = {"true": 1, "false": 0}
_UNKNOWN_SIZE = "2"
"""The size given to an open axis. A 1 would broadcast, and so hide a mismatch."""

Number = int | float


@dataclass(frozen=True)
class NumberSpec:
    """A number in a spec: `3`; `0|2|4`, in turn; or `0..9`, at random, both ends included."""

    numbers: tuple[Number, ...]
    is_range: bool = False

    def __str__(self) -> str:
        return (".." if self.is_range else "|").join(map(str, self.numbers))


@dataclass(frozen=True)
class DimSpec:
    name: str
    """Dimensions of one name are equal in each step. Without a name, the text is the name."""
    sizes: NumberSpec | None


@dataclass(frozen=True)
class InputSpec:
    name: str
    dtype: DType | None
    dims: tuple[DimSpec, ...] | None
    values: NumberSpec | None


def parse_spec(text: str) -> InputSpec:
    match = _SPEC.fullmatch(text.strip())
    try:
        if match is None or not any(match.groups()[1:]):
            raise ValueError("it is not name=type[sizes]:values")
        name, dtype, dims, values = match.groups()
        return InputSpec(
            name.strip(),
            DType.parse(dtype) if dtype else None,
            None if dims is None else tuple(map(_dim, dims.split(",") if dims.strip() else ())),
            None if values is None else _choice(values),
        )
    except (ValueError, JitscopeError) as error:
        fault = str(error).rstrip(".")
        raise JitscopeError(f"Cannot read the input '{text}': {fault}. {_EXAMPLE}") from None


def _dim(text: str) -> DimSpec:
    match = _DIM.fullmatch(text.strip())
    assert match  # The pattern accepts any text.
    name, rest = match.groups()
    if name and not rest:
        return DimSpec(name, None)
    sizes = _choice(rest)
    if any(not isinstance(size, int) or size < 0 for size in sizes.numbers):
        raise ValueError(f"'{rest}' is not a size")
    return DimSpec(name or str(sizes), sizes)


def _choice(text: str) -> NumberSpec:
    if "..." in text:
        raise ValueError(f"'{text.strip()}' has three dots, and a range has two, as in 0..0.5")
    is_range = ".." in text
    numbers = tuple(map(_number, text.split("..", 1) if is_range else text.split("|")))
    if is_range and not (numbers[0] <= numbers[1] and math.isfinite(numbers[1] - numbers[0])):
        raise ValueError(f"'{text.strip()}' is not a range from low to high")
    return NumberSpec(numbers, is_range)


def _number(text: str) -> Number:
    text = text.strip().lower()
    if text in _WORDS:
        return _WORDS[text]
    try:
        return int(text) if re.fullmatch(r"[-+]?\d{1,18}", text) else float(text)
    except ValueError:
        raise ValueError(f"'{text}' is not a number") from None


def default_spec(node: Node, others: Sequence[InputSpec] = ()) -> str:
    """A spec from a placeholder's declared type.

    An unknown size follows the same axis of the first of `others` that has it, since a model's
    inputs tend to share their batch and length.
    """
    dtype: DType = node.get("dtype", DType.FLOAT)
    shape = node.get("shape", ShapeAttr(None)).shape or ()
    sizes = []
    for axis, size in enumerate(shape):
        peers = (spec.dims[axis] for spec in others if spec.dims and axis < len(spec.dims))
        peer = next((dim.name for dim in peers), _UNKNOWN_SIZE)
        sizes.append(peer if size is None else str(size))
    return f"{node.name}={dtype}[{','.join(sizes)}]:{_default_values(dtype, len(shape))}"


def _default_values(dtype: DType, rank: int) -> NumberSpec:
    """Integers stay the same, so that a made-up size or index causes no recompilation."""
    if dtype is DType.BOOL:
        return NumberSpec((int(rank > 0),))  # A mask keeps everything; a switch is off.
    return NumberSpec((-1, 1), is_range=True) if dtype.is_floating else NumberSpec((1,))


def make_steps(specs: Sequence[InputSpec], steps: int, seed: int) -> list[dict[str, NDArray]]:
    """The feeds of each step. Every spec must have its type and its dimensions."""
    if not 1 <= steps <= MAX_STEPS:
        raise JitscopeError(f"A made-up workload has 1 to {MAX_STEPS:,} steps, not {steps}.")
    sizes = _draw_sizes(specs, steps, seed)
    shapes = [[[sizes[d.name][i] for d in spec.dims or ()] for i in range(steps)] for spec in specs]
    elements = sum(math.prod(max(n, 1) for n in shape) for rows in shapes for shape in rows)
    if 8 * elements > MAX_WORKLOAD_BYTES:
        message = f"This workload would hold {elements:,} values. Use smaller sizes or fewer steps."
        raise JitscopeError(message)
    feeds: list[dict[str, NDArray]] = [{} for _ in range(steps)]
    for spec, rows in zip(specs, shapes, strict=True):
        random = _random(seed, spec.name)
        for step, shape in enumerate(rows):
            feeds[step][spec.name] = _draw_values(spec, shape, step, random)
    return feeds


def _random(seed: int, name: str) -> np.random.Generator:
    """A stream for each name, so that editing one input leaves the others' values alone."""
    return np.random.default_rng([seed % 2**64, zlib.crc32(name.encode(errors="replace"))])


def _draw_sizes(specs: Sequence[InputSpec], steps: int, seed: int) -> dict[str, list[int]]:
    dims = [dim for spec in specs for dim in spec.dims or ()]
    choices = {dim.name: dim.sizes for dim in dims if dim.sizes}
    for dim in dims:
        if dim.name not in choices:
            raise JitscopeError(f"The size '{dim.name}' has no range. Write {dim.name}=1..8 once.")
        if dim.sizes not in (None, choices[dim.name]):
            raise JitscopeError(f"The size '{dim.name}' is given two ranges. Keep one.")
    sizes = {}
    for name, choice in choices.items():
        numbers = [int(number) for number in choice.numbers]
        if choice.is_range:
            sizes[name] = _random(seed, name).integers(numbers[0], numbers[1] + 1, steps).tolist()
        else:
            sizes[name] = [numbers[step % len(numbers)] for step in range(steps)]
    return sizes


def _draw_values(
    spec: InputSpec, shape: list[int], step: int, random: np.random.Generator
) -> NDArray:
    dtype = spec.dtype or DType.FLOAT
    if dtype in (DType.STRING, DType.RESOURCE, DType.VARIANT, DType.INVALID) or len(shape) > 32:
        raise JitscopeError(
            f"Cannot make up values for '{spec.name}', a {dtype} of rank {len(shape)}. "
            "Feed a tensor that comes after it, or use a workload file."
        )
    values = spec.values or _default_values(dtype, len(shape))
    target = dtype.numpy
    is_whole = target.kind in "biu"
    if is_whole:
        limits = (0, 1) if target.kind == "b" else (np.iinfo(target).min, np.iinfo(target).max)
        if not all(isinstance(n, int) and limits[0] <= n <= limits[1] for n in values.numbers):
            raise JitscopeError(f"The values {values} of '{spec.name}' do not fit {dtype}.")
    if not values.is_range:
        return np.full(shape, values.numbers[step % len(values.numbers)]).astype(target)
    low, high = values.numbers
    if is_whole:
        return np.asarray(random.integers(int(low), int(high) + 1, shape)).astype(target)
    return np.asarray(random.uniform(low, high, shape)).astype(target)
