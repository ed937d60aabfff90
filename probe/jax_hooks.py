"""Records JAX's traces and compilations, from its own monitoring events.

A listener is told only a name and a time. It runs on the caller's stack, though, where a frame of
`jit` holds the function and its arguments. Calls that hit the cache cost nothing.
"""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
import threading
import time
from collections.abc import Iterator
from types import FrameType
from typing import Any

from . import arguments, xla_dumps
from .functions import describe_function, named, unwrapped
from .journal import Record, journal
from .places import calling_place, frames_from, is_users

_TRACED = "/jax/core/compile/jaxpr_trace_duration"
_LOWERED = "/jax/core/compile/jaxpr_to_mlir_module_duration"
_COMPILED = "/jax/core/compile/backend_compile_duration"
_READ_FROM_DISK = "/jax/compilation_cache/cache_retrieval_time_sec"
_TRACING_FRAMES = ("_trace_for_jit", "_infer_params_impl")
_CALLING_FRAMES = ("cache_miss",)
_PMAP = "jax._src.pmap"
_AUTODIFF = "jax._src.interpreters.ad"

importing = contextlib.nullcontext


class _Pending(threading.local):
    """What this thread has done on its way to the next compilation."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.from_disk = False
        self.trace: Record = {}
        self.latest: dict[str, Record] = {}
        """By JAX's name for it: each function, with the arguments that it last got."""


_pending = _Pending()


def attach() -> None:
    with journal.guarding("JAX's compilations", counts=True):
        import jax.monitoring

        journal.state("framework", name="JAX", version=jax.__version__)
        jax.monitoring.register_event_duration_secs_listener(_listen)
        if _COMPILED not in vars(sys.modules["jax._src.dispatch"]).values():
            raise LookupError(_COMPILED)


def _listen(event: str, duration_secs: float, **details: Any) -> None:
    if not journal.is_open:
        return
    name = str(details.get("fun_name", "a function"))
    if event == _READ_FROM_DISK:
        _pending.from_disk = True
    elif event == _LOWERED:
        _pending.seconds += duration_secs
    elif event == _TRACED:
        with journal.guarding("A trace of JAX's"):
            _traced(name, duration_secs, sys._getframe())
    elif event == _COMPILED:
        with journal.guarding("A compilation of JAX's", counts=True):
            _compiled(re.sub(r"^\w+\((.*)\)$", r"\1", name), duration_secs, sys._getframe())


def _traced(name: str, seconds: float, frame: FrameType) -> None:
    """An op that runs by itself is traced too, which counts as part of its compilation."""
    if sum(f.f_code.co_name in _TRACING_FRAMES for f in frames_from(frame)) > 1:
        return  # The outer trace's time covers it.
    call = _call_at(frame, _TRACING_FRAMES, name)
    if call is None:
        journal.unseen("The arguments of JAX's functions could not be read.")
        call = {"function": named(name, name, "JAX"), "arguments": []}
    if call["function"].get("is_eager"):
        _pending.seconds += seconds
        return
    _pending.trace = {"id": journal.new_id(), "function": call["function"]["id"]}
    _write("trace", call, seconds, frame, trace=_pending.trace["id"])


def _compiled(name: str, seconds: float, frame: FrameType) -> None:
    """With no call on the stack, it is a backward pass or `lower(...).compile()`."""
    call, part = _call_at(frame, _CALLING_FRAMES, name), ""
    if call is None:
        unknown = {"function": named(name, name, "JAX") | {"is_eager": True}, "arguments": []}
        call = _pending.latest.get(name, unknown)
        is_backward = any("backward_pass" in f.f_code.co_name for f in frames_from(frame))
        part = "backward pass" if is_backward else ""
    elif any(f.f_globals.get("__name__") == _AUTODIFF for f in frames_from(frame)):
        part = "forward pass"
    trace, _pending.trace = _pending.trace, {}
    seconds, _pending.seconds = seconds + _pending.seconds, 0.0
    from_disk, _pending.from_disk = _pending.from_disk, False
    own = trace["id"] if trace.get("function") == call["function"]["id"] else None
    details = {"trace": own, "part": part, "from_disk": from_disk, "library": _library(frame)}
    _write("compilation", call, seconds, frame, module=xla_dumps.claim(name), **details)


def _library(frame: FrameType) -> str:
    """The package that called JAX, if the user's own code did not."""
    for caller in frames_from(frame):
        package = str(caller.f_globals.get("__name__")).partition(".")[0]
        if is_users(caller.f_code.co_filename):
            break
        if package not in ("jax", "contextlib", __name__.partition(".")[0]):
            return package
    return ""


def _write(event: str, call: Record, seconds: float, frame: FrameType, **fields: Any) -> None:
    place = calling_place(frame, call["function"].get("defined"))
    journal.write(event, time=time.time() - seconds, seconds=seconds, place=place, **call, **fields)


def _call_at(frame: FrameType, names: tuple[str, ...], name: str) -> Record | None:
    """The function and the arguments in the nearest of these frames, if it is about `name`."""
    found = next((f for f in frames_from(frame) if f.f_code.co_name in names), None)
    with journal.guarding("The arguments of a JAX function"):
        held = found.f_locals if found else {}
        if "fun" in held and _name_of(held["fun"]) == name:
            info = held.get("jit_info") or held["ji"]
            statics = (*info.static_argnums, *info.static_argnames)
            call = _pmapped(frame, held["fun"]) or (
                held["fun"],
                statics,
                held["args"],
                held["kwargs"],
            )
            described = list(_arguments(*call))
            _pending.latest[name] = {"function": _function(call[0]), "arguments": described}
            return _pending.latest[name]
    return None


def _pmapped(frame: FrameType, function: Any) -> tuple[Any, Any, Any, Any] | None:
    """The user's own call, if this is the function that `pmap` has wrapped around it."""
    if getattr(function, "__module__", None) != _PMAP:
        return None
    own = (f.f_locals for f in frames_from(frame) if f.f_globals.get("__name__") == _PMAP)
    held = next(held for held in own if "infer_params" in held)
    given = inspect.getclosurevars(held["infer_params"]).nonlocals
    mapped = given["fun"] if "fun" in given else given["wrapped_fun"].f  # Older JAX wraps it.
    return mapped, given["static_broadcasted_tuple"], held["args"], held["kwargs"]


def _name_of(function: Any) -> str:
    return str(sys.modules["jax._src.util"].fun_name(function))


def _function(function: Any) -> Record:
    inner = unwrapped(function)
    if str(getattr(inner, "__module__", "")).partition(".")[0] == "jax":
        name = _name_of(function)
        return named(name, name, "JAX") | {"is_eager": True}
    return describe_function(function, f"jax {arguments.number_of(function)}", "JAX")


def _arguments(function: Any, statics: Any, args: Any, kwargs: Any) -> Iterator[Record]:
    import jax

    for name, key, value in arguments.named_arguments(function, args, kwargs):
        if key in statics or (isinstance(key, int) and key - len(args) in statics):
            yield arguments.static(name, value)
            continue
        leaves, tree = jax.tree_util.tree_flatten_with_path(value)
        if not leaves or leaves[0][0]:
            yield arguments.structure(name, str(tree).removeprefix("PyTreeDef(")[:-1])
        for path, leaf in leaves:
            yield _tensor(name + jax.tree_util.keystr(path), leaf)


def _tensor(name: str, leaf: Any) -> Record:
    import jax

    kind = sys.modules["jax._src.core"].shaped_abstractify(leaf)
    is_placed = not isinstance(leaf, jax.core.Tracer) and getattr(leaf, "committed", False)
    placement = _placement(leaf.sharding) if is_placed else ""
    weak = bool(getattr(kind, "weak_type", False))
    return arguments.tensor(name, str(kind.dtype), kind.shape, weak=weak, placement=placement)


def _placement(sharding: Any) -> str:
    devices = sorted(f"{device.platform}:{device.id}" for device in sharding.device_set)
    where = devices[0] if len(devices) == 1 else f"{len(devices)} devices"
    return f"{where} {getattr(sharding, 'spec', '')}".strip()
