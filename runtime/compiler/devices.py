"""Which device runs the clusters, how its failures are told, and the weights that stay on it."""

import contextlib
import functools
import importlib.util
import os
from collections.abc import Iterable, Iterator, Set
from typing import Any, TypeAlias

import jax
import numpy as np

from ...graph import JitscopeError, NDArray
from ...graph.errors import DeviceError
from ...ops.core.starting import start_jax

Device: TypeAlias = Any
_BEST_FIRST = ("tpu", "gpu", "cpu")
_USE_THE_CPU = "To run on the CPU, use --device cpu."


def choose_device(name: str | None) -> Device:
    """The device that `gpu` or `cpu:1` names; without a name, the best that JAX finds."""
    failure = start_jax().failure
    present = {
        f"{platform}:{number}": device
        for platform in _BEST_FIRST
        for number, device in enumerate(_devices(platform))
    }
    wanted = next(iter(present), "") if name is None else name.strip().lower()
    found = present.get(wanted if ":" in wanted else f"{wanted}:0")
    if failure and (found is None or (name is None and found.platform == "cpu")):
        raise DeviceError(f"A device did not start: {_sentence(failure)} {_USE_THE_CPU}")
    if found is not None:
        return found
    if not present:
        raise JitscopeError("JAX finds no device. Check JAX_PLATFORMS and JAX's installation.")
    choices = f"There is no device '{name}'. Choose from {', '.join(present)}"
    if platforms := jax.config.values["jax_platforms"]:
        raise JitscopeError(f"{choices}, or change JAX_PLATFORMS, which is '{platforms}'.")
    if troubles := _troubles():
        raise DeviceError(f"{choices}. JAX says: {troubles}")
    raise JitscopeError(f"{choices}; a GPU or TPU also needs its own build of JAX.")


def fallback_warnings(name: str | None, device: Device) -> list[str]:
    """What did not start, if the CPU stands in for it, or if JAX will not say so again."""
    if failure := start_jax().failure:
        return [f"A device did not start: {_sentence(failure)}"]
    troubles = _troubles() if name is None and device.platform == "cpu" else ""
    return [f"This ran on the CPU, since no accelerator started: {troubles}"] if troubles else []


def _troubles() -> str:
    """JAX tries the TPU on every machine, so that counts only where its library is installed."""
    troubles = list(start_jax().warnings)
    has_library = os.environ.get("TPU_LIBRARY_PATH") or importlib.util.find_spec("libtpu")
    if has_library and not jax.config.values["jax_platforms"]:
        try:
            jax.local_devices(backend="tpu")
        except RuntimeError as error:
            troubles.insert(0, str(error))
    return " ".join(map(_sentence, troubles))


def _sentence(text: str) -> str:
    return " ".join(text.split()).rstrip(".") + "."


def describe_device(device: Device) -> str:
    """A device's name, then the model of an accelerator: `gpu:0 (NVIDIA H100)`."""
    name = f"{device.platform}:{_devices(device.platform).index(device)}"
    return name if device.platform == "cpu" else f"{name} ({device.device_kind})"


@contextlib.contextmanager
def failing_on(device: Device, task: str) -> Iterator[None]:
    """Makes a message of what XLA raises. `task` is such as "run 'cluster_0'"."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        is_full = "RESOURCE_EXHAUSTED" in cause or "out of memory" in cause.lower()
        if not (is_full or isinstance(error, jax.errors.JaxRuntimeError)):
            raise
        if not is_full:
            way_out = "Try another device."
        elif device.platform == "cpu":
            way_out = "The memory is full. Use smaller inputs or bounds."
        else:
            way_out = (
                "Its memory is full. Use smaller inputs or bounds, end other programs that hold "
                f"it, or choose another device. {_USE_THE_CPU}"
            )
        message = f"XLA cannot {task} on {describe_device(device)}: {_sentence(cause)} {way_out}"
        raise DeviceError(message) from error


class DeviceCache:
    """The device's copies of the host arrays that never change, such as weights."""

    def __init__(self, device: Device, constants: Set[int]) -> None:
        """`constants` has the `id` of each host array that will come again."""
        self.device, self._constants = device, constants
        self._copies: dict[int, tuple[NDArray, jax.Array]] = {}
        """By `id`. The original is held too, so that no other array is given its `id`."""

    def __call__(self, array: NDArray) -> jax.Array:
        if id(array) not in self._copies:
            with jax.enable_x64(True), failing_on(self.device, "store the weights"):
                self._copies[id(array)] = array, jax.device_put(array, self.device)
        return self._copies[id(array)][1]

    def among(self, values: Iterable[Any]) -> list[Any]:
        """The values, with the device's copy in the place of each constant."""
        return [self(x) if id(x) in self._constants else x for x in values]


@functools.cache
def warm_up(device: Device) -> None:
    """Compiles and runs a trifle, so that JAX's one-time set-up is charged to no cluster."""
    with jax.default_device(device), failing_on(device, "run a first small program"):
        jax.jit(lambda x: jax.numpy.tanh(x @ x).sum())(
            np.ones((2, 2), np.float32)
        ).block_until_ready()


def _devices(platform: str) -> list[Device]:
    try:
        return list(jax.local_devices(backend=platform))
    except (RuntimeError, AssertionError):
        return []
