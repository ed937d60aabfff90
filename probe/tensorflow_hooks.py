"""Joins each miss in TensorFlow's log with the Python call that it happened in.

A call only notes that it is under way, and reads the log before it returns. So the arguments and
the stack are at hand for a miss, and a hit costs a few microseconds.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import json
import math
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import FrameType
from typing import Any

from . import arguments, tensorflow_log, tensorflow_traces, xla_dumps
from .c_stderr import Tap
from .functions import named
from .journal import Record, journal
from .places import calling_place, frames_from
from .tensorflow_graphs import save_graph
from .tensorflow_log import Miss
from .tensorflow_traces import FRAMEWORK, Traced, traces

_GRAPH_NAME = re.compile(r"(?:__inference_)?(?:__(forward|backward)_)?(.*?)(?:_\d+)*")
_OPERAND_TYPE = re.compile(r"(\w+)\[([<=\d,]*)\]")
_XLA_TYPES = {"pred": "bool", "bf": "bfloat", "f": "float", "s": "int", "u": "uint", "c": "complex"}
_CLOCK_SLACK_S = 0.002
"""The log's clock is not Python's, and its lines can be out of order by about this much."""
_TOO_LATE = (
    "TensorFlow's compilations were not seen, only its traces: its log can be turned on only "
    "while it loads. Import it inside the first `with jitscope.watch()`, or use `jitscope watch`."
)
_ON_WINDOWS = "On Windows, TensorFlow's compilations are not seen, only its traces."
_SILENT = "This TensorFlow does not log as 2.22 does, so its compilations were not seen."


@dataclass
class _Call:
    name: str
    tensors: Sequence[Any]
    frame: FrameType
    started: float


_tap: Tap | None = None
_calls: dict[int, list[_Call]] = {}
"""By thread: the calls that are under way, outermost first."""
_owners: dict[str, str] = {}
"""By cluster: the name of the graph that it is part of."""
_forward: dict[str, Record] = {}
"""By a function's name: its latest forward pass, which the next backward pass belongs to."""
_repeats: dict[str, tuple[Record, int, int]] = {}
"""By signature: a fallback, how many like it have been written, and how many have not."""


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """TensorFlow reads its logging variables as it loads, and the program never sees them."""
    global _tap
    users, added = dict(os.environ), {}
    if sys.platform != "win32":  # There, C's `stderr` is no variable that could be replaced.
        with journal.guarding("TensorFlow's log", counts=True):
            _tap = Tap(tensorflow_log.Sieve(users, _missed))
            added = tensorflow_log.environment(users)
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
        os.environ.update({name: users[name] for name in added if name in users})
        if _tap:
            _tap.drain()


def attach() -> None:
    version = getattr(sys.modules["tensorflow"], "__version__", "")
    journal.state("framework", name=FRAMEWORK, version=version)
    with journal.guarding("TensorFlow's traces"):
        tensorflow_traces.attach()
    if _tap is None:
        journal.unseen(_ON_WINDOWS if sys.platform == "win32" else _TOO_LATE, counts=True)
        return
    journal.before_closing.append(_flush)
    atexit.register(_flush)
    os.register_at_fork(after_in_child=_repeats.clear)
    with journal.guarding("The calls of TensorFlow's functions"):
        context = sys.modules["tensorflow.python.eager.context"].Context
        context.call_function = _noting(context.call_function, _function_call)
        session = sys.modules["tensorflow.python.client.session"].BaseSession
        session._do_run = _noting(session._do_run, _session_call)


def _noting(method: Any, read: Callable[..., tuple[str, Sequence[Any]]]) -> Any:
    @functools.wraps(method)
    def noted(*args: Any, **kwargs: Any) -> Any:
        try:
            call = _Call(*read(*args, **kwargs), sys._getframe(1), time.time())
        except Exception:
            journal.unseen("The calls of TensorFlow's functions could not be read.")
            return method(*args, **kwargs)
        under_way = _calls.setdefault(threading.get_native_id(), [])
        under_way.append(call)
        try:
            result = method(*args, **kwargs)
        finally:
            assert _tap
            _tap.drain()
            under_way.pop()
        traced = traces.get(call.name)
        if traced and traced.must_compile and not traced.has_compiled:
            journal.unseen(_SILENT, counts=True)
        return result

    return noted


def _function_call(_: Any, name: bytes, tensor_inputs: Any, *rest: Any, **more: Any) -> Any:
    return name.decode(), tensor_inputs


def _session_call(
    session: Any, handle: Any, targets: Any, fetches: Any, feeds: Any, *_: Any
) -> Any:
    """A session makes a graph for each set of feeds and fetches."""
    fed = [ref.deref().name for ref in feeds]
    fetched = [item.name for item in (*fetches, *targets)]
    name = f"{id(session)} {fed} {fetched}"
    if name not in traces:
        title = f"Session.run({', '.join(fetched[:3])}{', …' * (len(fetched) > 3)})"
        function = named(title, journal.new_id(), FRAMEWORK)
        traces[name] = Traced(function["id"], function, dict(enumerate(fed)))
    return name, list(feeds.values())


def _missed(miss: Miss) -> None:
    """A compilation whose details cannot be read still counts."""
    if miss.name in traces:
        traces[miss.name].has_compiled = True
    if not journal.is_open:
        return
    record = {"function": named(miss.name, miss.name, FRAMEWORK), "arguments": []}
    with journal.guarding("The arguments of a TensorFlow function"):
        record = _described(miss)
    if miss.seconds is None:
        _fell_back(record | {"is_megamorphic": miss.is_megamorphic}, miss.time)
    else:
        module = xla_dumps.claim(miss.name)
        journal.write("compilation", time=miss.time, seconds=miss.seconds, module=module, **record)


def _described(miss: Miss) -> Record:
    call = _call_behind(miss)
    is_cluster = miss.name.startswith("cluster_")
    traced, part = _trace_behind(call.name if call and is_cluster else miss.name, call)
    record: Record = {"function": traced.function, "trace": traced.id, "part": part}
    if part == "backward pass":
        record |= _forward.get(traced.function["name"], {"arguments": []})
    elif call and (is_cluster or call.name == miss.name):
        record["arguments"] = [*traced.statics, *_given_tensors(traced, call, miss, is_cluster)]
    elif not is_cluster and miss.operands is not None:
        record["arguments"] = [*traced.statics, *_logged_tensors(traced, miss.operands)]
    else:
        record["arguments"] = traced.statics
    if part == "forward pass":
        _forward[_short_name(call.name if call else miss.name)] = {
            key: record[key] for key in ("function", "trace", "arguments")
        }
    if is_cluster:
        record["part"] = traced.clusters.setdefault(miss.name, f"cluster {len(traced.clusters)}")
        record["operands"] = [_parsed(text)[1] for text in (miss.operands or {}).values()]
    if miss.seconds is not None:
        with journal.guarding("The graph of a TensorFlow function"):
            save_graph(traced)
    if call is None and traced.place:  # As when a dataset's own thread calls it.
        return record | {"place": traced.place}
    place = calling_place(call.frame if call else None, traced.function.get("defined"))
    return record | {"place": place}


def _call_behind(miss: Miss) -> _Call | None:
    """The call on the thread that logged. A pool's thread is working for the one call that fits."""
    logged = miss.time + (miss.seconds or 0) + _CLOCK_SLACK_S
    latest = ((thread, call) for thread, calls in list(_calls.items()) for call in calls[-1:])
    innermost = {thread: call for thread, call in latest if call.started <= logged}
    call = innermost.get(miss.thread or 0)
    if call is None:
        owner = _owners.get(miss.name)
        fitting = [call for call in innermost.values() if owner in (None, call.name)]
        call = fitting[0] if len(fitting) == 1 else None
    if call and miss.name.startswith("cluster_"):
        _owners[miss.name] = call.name
    return call


def _short_name(name: str) -> str:
    match = _GRAPH_NAME.fullmatch(name)
    return match[2] if match else name


def _trace_behind(name: str, call: _Call | None) -> tuple[Traced, str]:
    """The trace, and which part of it the graph is. A gradient or a loaded function has none."""
    match = _GRAPH_NAME.fullmatch(name)
    part = f"{match[1]} pass" if match and match[1] else ""
    if part == "forward pass" and call and call.name == name:
        frames = (f for f in frames_from(call.frame) if f.f_code.co_name == "_call_flat")
        name = next((f.f_locals["self"].name.decode() for f in frames), name)
    if name not in traces:
        function = named(_short_name(name), journal.new_id(), FRAMEWORK)
        traces[name] = Traced(function["id"], function, _input_names(name))
    return traces[name], part


def _input_names(name: str) -> dict[int, str]:
    """The names in the graph's own definition, without the variables."""
    import tensorflow as tf

    context = sys.modules["tensorflow.python.eager.context"].context()
    if not context.has_function(name):
        return {}
    inputs = enumerate(context.get_function_def(name).signature.input_arg)
    return {n: arg.name for n, arg in inputs if arg.type != tf.resource.as_datatype_enum}


def _logged_tensors(traced: Traced, operands: dict[int, str]) -> Iterator[Record]:
    """The tensor arguments of a function that another one called. The log lists no constant."""
    for number, name in traced.inputs.items():
        dtype, shape = _parsed(operands.get(number, ""))
        yield arguments.tensor(name, dtype, shape, is_constant=number not in operands)


def _given_tensors(traced: Traced, call: _Call, miss: Miss, is_cluster: bool) -> Iterator[Record]:
    """The tensor arguments of a call that Python made.

    A value is kept only if XLA may have needed it. The log lists no constant, so those are the
    arguments that it lacks. It does not name a cluster's, so there any small integer may be one.
    """
    for number, name in traced.inputs.items():
        is_constant = not is_cluster and miss.operands is not None and number not in miss.operands
        given = call.tensors[number]
        record = arguments.tensor(name, given.dtype.name, list(given.shape))
        if is_cluster and miss.has_constants and re.match("u?int|bool", given.dtype.name):
            is_constant = math.prod(given.shape) <= arguments.SMALL
        if is_constant and given.dtype.name not in ("resource", "variant"):
            array = sys.modules["numpy"].asarray(given)
            record |= {"is_constant": True, "value": arguments.constant_text(array)}
        yield record


def _parsed(text: str) -> tuple[str, list[int] | None]:
    """The type and the shape in XLA's `f32[8,3]`."""
    match = _OPERAND_TYPE.match(text)
    if not match:
        return "", None
    dtype = re.sub(r"^[a-z]+", lambda kind: _XLA_TYPES.get(kind[0], kind[0]), match[1])
    return dtype, [int(size) for size in re.findall(r"\d+", match[2])]


def _fell_back(record: Record, when: float) -> None:
    """Repeats are written ever more rarely, so that a recording does not grow with the steps."""
    key = json.dumps(record)
    _, written, waiting = _repeats.get(key, (record, 0, 0))
    record = record | {"time": when}
    if waiting + 1 >= written:
        journal.write("fallback", calls=waiting + 1, **record)
        _repeats[key] = record, written + waiting + 1, 0
    else:
        _repeats[key] = record, written, waiting + 1


def _flush() -> None:
    assert _tap
    _tap.drain()
    for record, _, waiting in list(_repeats.values()):
        if waiting:
            journal.write("fallback", calls=waiting, **record)
    _repeats.clear()
