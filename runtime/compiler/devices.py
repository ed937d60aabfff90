"""Which device runs the clusters, and the weights that stay on it."""

import functools
from collections.abc import Iterable, Set
from typing import Any, TypeAlias

import jax
import numpy as np

from ...graph import JitscopeError, NDArray

Device: TypeAlias = Any
_BEST_FIRST = ("tpu", "gpu", "cpu")


def choose_device(name: str | None) -> Device:
    """The device that `gpu` or `cpu:1` names; without a name, the best that JAX finds."""
    present = {
        f"{platform}:{number}": device
        for platform in _BEST_FIRST
        for number, device in enumerate(_devices(platform))
    }
    if not present:
        raise JitscopeError("JAX finds no device. Check JAX_PLATFORMS and JAX's installation.")
    if name is None:
        return next(iter(present.values()))
    wanted = name.strip().lower()
    found = present.get(wanted if ":" in wanted else f"{wanted}:0")
    if found is None:
        raise JitscopeError(
            f"There is no device '{name}'. Choose from {', '.join(present)}; "
            "a GPU or TPU also needs its own build of JAX."
        )
    return found


def describe_device(device: Device) -> str:
    """A device's name, then the model of an accelerator: `gpu:0 (NVIDIA H100)`."""
    name = f"{device.platform}:{_devices(device.platform).index(device)}"
    return name if device.platform == "cpu" else f"{name} ({device.device_kind})"


class DeviceCache:
    """The device's copies of the host arrays that never change, such as weights."""

    def __init__(self, device: Device, constants: Set[int]) -> None:
        """`constants` has the `id` of each host array that will come again."""
        self._device, self._constants = device, constants
        self._copies: dict[int, tuple[NDArray, jax.Array]] = {}
        """By `id`. The original is held too, so that no other array is given its `id`."""

    def __call__(self, array: NDArray) -> jax.Array:
        if id(array) not in self._copies:
            with jax.enable_x64(True):
                self._copies[id(array)] = array, jax.device_put(array, self._device)
        return self._copies[id(array)][1]

    def among(self, values: Iterable[Any]) -> list[Any]:
        """The values, with the device's copy in the place of each constant."""
        return [self(x) if id(x) in self._constants else x for x in values]


@functools.cache
def warm_up(device: Device) -> None:
    """Compiles and runs a trifle, so that JAX's one-time set-up is charged to no cluster."""
    with jax.default_device(device):
        jax.jit(lambda x: jax.numpy.tanh(x @ x).sum())(
            np.ones((2, 2), np.float32)
        ).block_until_ready()


def _devices(platform: str) -> list[Device]:
    try:
        return list(jax.local_devices(backend=platform))
    except RuntimeError:
        return []
