"""Workload files, and checking a fed array against its placeholder."""

import zipfile
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...graph import DType, JitscopeError, NDArray, Node, ShapeAttr, TensorType
from ..archives import ZIP_FAULTS, check_archive
from ..files import HEAD_BYTES, FileError, refuse_stand_in

_KEYS = "Save it with numpy.savez, with keys such as '0/x', '1/x': the step, then the input."


class FeedsFile(dict[str, NDArray]):
    """A workload's arrays, which know the file that they can be read from again."""

    path: Path | None = None


def read_feeds(source: Path | BinaryIO, name: str = "") -> dict[str, NDArray]:
    """The arrays of an `.npz` file. Nothing in it is unpickled."""
    name = name or str(source)
    try:
        with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
            refuse_stand_in(name, head := file.read(HEAD_BYTES))
            refuse_single_array(name, head)
            check_archive(zipfile.ZipFile(file), name)
            feeds = FeedsFile(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except OSError as error:
        raise JitscopeError(f"{name}: {error.strerror or error}. Check the path.") from None
    except ZIP_FAULTS:
        raise JitscopeError(f"{name} is not an .npz file, or is cut short. {_KEYS}") from None
    except MemoryError:
        raise JitscopeError(
            f"{name} states an array too large for memory. Save it again."
        ) from None
    except ValueError as error:
        message = f"{name}: an array cannot be read ({error}). Save plain arrays, not objects."
        raise JitscopeError(message) from None
    if not feeds or not all(isinstance(value, np.ndarray) for value in feeds.values()):
        raise JitscopeError(f"{name} does not hold a workload. {_KEYS}")
    feeds.path = source if isinstance(source, Path) else None
    return feeds


def refuse_single_array(name: Path | str, head: bytes) -> None:
    if head.startswith(np.lib.format.MAGIC_PREFIX):
        fault = "is one NumPy array. A workload is an .npz file, given together with its graph."
        raise FileError.about(name, f"{fault} {_KEYS}")


def split_steps(feeds: Mapping[str, NDArray]) -> list[dict[str, NDArray]]:
    """The feeds of each step, from arrays keyed `<step>/<input>`."""
    steps: dict[int, dict[str, NDArray]] = {}
    for key, value in feeds.items():
        step, _, name = key.partition("/")
        if not (step.isdecimal() and name):
            raise JitscopeError(f"The workload's key '{key}' has no step number. {_KEYS}")
        steps.setdefault(int(step), {})[name] = value
    for number in range(len(steps)):
        if number not in steps:
            raise JitscopeError(f"The workload has no step {number}. Number its steps 0, 1, 2…")
    return [steps[number] for number in range(len(steps))]


def conform(value: NDArray, placeholder: Node, step: int, label: str = "") -> NDArray:
    """The array in the placeholder's type, where that loses no more than TensorFlow's feed does."""
    dtype: DType = placeholder.attr("dtype")
    declared = TensorType(dtype, placeholder.get("shape", ShapeAttr(None)).shape)

    def refuse(way_out: str) -> JitscopeError:
        found = f"{value.dtype.name}{list(value.shape)}"
        name = label or placeholder.name
        message = f"Step {step} feeds '{name}' a {found}, but it takes {declared}."
        return JitscopeError(f"{message} {way_out}", [placeholder.name])

    sizes = declared.shape
    if sizes is not None and (
        len(sizes) != value.ndim
        or any(size not in (None, found) for size, found in zip(sizes, value.shape, strict=True))
    ):
        raise refuse("Feed an array of that shape.")
    target = dtype.numpy
    if value.dtype == target:
        return value
    kind = value.dtype.kind
    if dtype is DType.STRING and kind in "SU":
        return (np.char.encode(value) if kind == "U" else value).astype(object)
    if target.kind in "iu" and kind in "iu":
        if not np.array_equal(converted := value.astype(target), value):
            raise refuse(f"Its values do not fit in {dtype}.")
        return converted
    is_python_int = kind == "i" and value.ndim == 0
    if (dtype.is_floating and (kind == "f" or is_python_int)) or target.kind == kind == "c":
        return value.astype(target)
    raise refuse(f"Convert the array to {dtype}.")
