"""Which device runs the clusters, and the weights that stay on it."""

from collections.abc import Sequence, Set
from typing import Any, TypeAlias

import jax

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
    """As `choose_device` reads it, then the model of an accelerator: `gpu:0 (NVIDIA H100)`."""
    name = f"{device.platform}:{_devices(device.platform).index(device)}"
    return name if device.platform == "cpu" else f"{name} ({device.device_kind})"


class Resident:
    """Host arrays that never change, each copied to the device once."""

    def __init__(self, device: Device, lasting: Set[int]) -> None:
        self._device, self._lasting = device, lasting
        self._copies: dict[int, jax.Array] = {}
        """By `id`."""
        self._originals: list[NDArray] = []
        """They are held so that their `id` is not given to another array."""

    def __call__(self, array: NDArray) -> jax.Array:
        if id(array) not in self._copies:
            with jax.enable_x64(True):
                self.pair(array, jax.device_put(array, self._device))
        return self._copies[id(array)]

    def pair(self, array: NDArray, copy: jax.Array) -> None:
        self._originals.append(array)
        self._copies[id(array)] = copy

    def among(self, values: Sequence[Any]) -> Sequence[Any]:
        """The values, with the device's copy in the place of each that lasts."""
        values = tuple(map(self._copies.get, map(id, values), values))
        if self._lasting.isdisjoint(map(id, values)):
            return values
        return [self(x) if id(x) in self._lasting else x for x in values]


def _devices(platform: str) -> list[Device]:
    try:
        return list(jax.local_devices(backend=platform))
    except RuntimeError:
        return []
