"""Says what a cause is, and recognises the everyday ones."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...formats.recording import Recording
from ...graph import Node
from ...graph.wording import joined
from ..verdict import advice as graph_advice
from ..verdict.findings import Advice, FindingKind
from . import advice
from .causes import SharedCause, values_of
from .changes import ArgumentChange
from .graphs import graph_of

_NAMED = 3
_QUOTED = 6
_NOT_CURED = (advice.DROP_LAST_BATCH, advice.ONE_RANK)


class Words(NamedTuple):
    kind: FindingKind
    subject: str
    detail: str
    advice: Advice
    inputs: Sequence[str] = ()
    node: Node | None = None


def words_for(recording: Recording, cause: SharedCause) -> Words:
    words = _words_for(recording, cause)
    if cause.function.startswith(advice.STABILIZED):
        return words._replace(advice=advice.FEWER_BUCKETS)
    is_paddable = words.kind in ("shape", "value") and words.advice not in _NOT_CURED
    if is_paddable and _is_compiled_whole(cause):
        return words._replace(advice=graph_advice.after_stabilize(words.advice))
    return words


def _is_compiled_whole(cause: SharedCause) -> bool:
    """Whether it is a `jit_compile` function in Python, which no tape outside it records."""
    parts = {item.part for item in cause.history if item.event == "compilation"}
    return not cause.is_jax and parts == {""} and cause.history[0].function.defined is not None


def _words_for(recording: Recording, cause: SharedCause) -> Words:
    match cause.reason:
        case "new-function":
            return _new_function(cause)
        case "eager":
            ops = _named(dict.fromkeys(item.function.name.lstrip("_") for item in cause.history))
            detail = f"Outside jit, each op is compiled for each shape that it meets: here {ops}."
            library = cause.history[0].library
            subject = f"{library or 'JAX'} runs ops one by one on changing shapes"
            remedy = advice.COMPILE_THE_CALL if library else advice.COMPILE_OR_LEAVE
            return Words("eager", subject, detail, remedy)
        case "data":
            return _data(recording, cause)
        case "constant" | "value":
            return _value(recording, cause)
    change = next(iter(cause.changes.values()))
    values = list(dict.fromkeys(values_of(change, cause.history)))
    return (_size if change.aspect == "size" else _argument)(cause, change, values)


def _new_function(cause: SharedCause) -> Words:
    function = cause.history[0].function
    if function.is_eager:
        subject = f"The body of a {function.name} outside jit is a new function each time"
    else:
        subject = "The function, or the object that owns it, is made anew again and again"
    where = f" It is defined at {function.defined}." if function.is_users else ""
    detail = f"Each copy has a cache of its own.{where}"
    return Words("new-function", subject, detail, advice.MAKE_ONCE)


def _data(recording: Recording, cause: SharedCause) -> Words:
    graph = graph_of(recording, [item.occurrence for item in cause.items])
    sizing = graph.sized_by_data if graph else {}
    node, inputs = next(iter(sizing.values())), list(filter(None, sizing))
    ops = _few(dict.fromkeys(node.op for node in sizing.values()))
    subject = f"The data in {_named(inputs, 'or')} sets a size" if inputs else "Data sets a size"
    detail = f"The result of {ops} has as many rows as the values decide."
    return Words("data", subject, detail, graph_advice.MASK_ROWS, inputs, node)


def _value(recording: Recording, cause: SharedCause) -> Words:
    last = list(cause.items)[-1].occurrence
    hidden = [a.name for a in last.arguments if a.is_constant and a.value is None]
    inputs = list(cause.changes) or hidden
    graph = graph_of(recording, [last, *cause.history])
    node = graph.consumer_of(inputs[0]) if graph else None
    detail = f"{node.op if node else 'XLA'} needs it at compile time"
    if change := next(iter(cause.changes.values()), None):
        detail += f", and it was {_quoted(values_of(change, cause.history))}"
    subject = f"The value of {_named(inputs, 'and' if change else 'or')} changes"
    return Words(
        "value",
        subject,
        f"{detail}.",
        graph_advice.mask_extent(f"the size that `{inputs[0]}` gives"),
        inputs,
        node,
    )


def _size(cause: SharedCause, change: ArgumentChange, values: Sequence[object]) -> Words:
    sizes = [size for size in values if isinstance(size, int)]
    is_one_axis = len({other.axis for other in cause.changes.values()}) == 1
    where = f"Axis {change.axis} of {_named(cause.changes)}"
    if not is_one_axis:
        where = f"The size on {_few(f'axis {c.axis} of `{n}`' for n, c in cause.changes.items())}"
    steps = {after - before for before, after in itertools.pairwise(sizes)}
    if change.axis == 0 and len(sizes) == len(values) == 2 and sizes[1] < sizes[0]:
        subject = f"{where} is {sizes[0]} and then {sizes[1]}"
        return Words(
            "shape", subject, "That looks like a short last batch.", advice.DROP_LAST_BATCH
        )
    if len(sizes) > 3 and steps == {1}:
        subject = f"{where} grows by one at a time, from {sizes[0]} to {sizes[-1]}"
        return Words("shape", subject, "", advice.PREALLOCATE)
    axes = [f"axis {other.axis} of `{name}`" for name, other in cause.changes.items()]
    remedy = Advice(graph_advice.pad_axes([axes if len(axes) <= _QUOTED else ["these axes"]]))
    return Words("shape", f"{where} varies", f"It was {_quoted(values)}.", remedy)


def _argument(cause: SharedCause, change: ArgumentChange, values: Sequence[object]) -> Words:
    names, is_jax = _named(cause.changes), cause.is_jax
    was = f"It was {_quoted(values)}."
    match change.aspect:
        case "rank":
            return Words("shape", f"The rank of {names} varies", was, advice.ONE_RANK)
        case "dtype":
            if any(str(value).startswith("weak") for value in values):
                was += " A Python number is weakly typed, and an array is not."
            return Words("dtype", f"The type of {names} varies", was, graph_advice.ONE_TYPE)
        case "placement":
            subject = f"The device that {names} is committed to varies"
            return Words("dtype", subject, was, advice.ONE_PLACEMENT)
        case "structure":
            return Words("retrace", f"The structure of {names} varies", was, advice.ONE_STRUCTURE)
    is_object = " #" in str(values[-1]) and not str(values[-1]).startswith("a long")
    plain = advice.NOT_STATIC if is_jax else graph_advice.PASS_AS_TENSOR
    remedy = advice.ONE_OBJECT if is_object else plain
    subject = f"The {'static' if is_jax else 'Python'} argument {names} varies"
    return Words("retrace", subject, was, remedy)


def _few(names: Iterable[str], joint: str = "and", most: int = _NAMED) -> str:
    """`a`, `a and b`, `a, b, c and 4 more`."""
    items = list(names)
    if len(items) > most + 1:
        items[most:] = [f"{len(items) - most:,} more"]
    return joined(items, joint)


def _named(names: Iterable[str], joint: str = "and") -> str:
    return _few((f"`{name}`" for name in names), joint)


def _quoted(values: Iterable[object]) -> str:
    return _few(("absent" if v is None else str(v) for v in dict.fromkeys(values)), most=_QUOTED)
