"""Traces a `tf.function` as TensorFlow would for its calls, and leaves the function untouched."""

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...graph import DType, JitscopeError, NDArray, TensorType
from ...graph.node import SourceLine
from ...graph.workload import ArgumentShift
from ...probe.arguments import static
from .patches import Copies, unknown_sizes_read


class Call(NamedTuple):
    args: Sequence[Any]
    kwargs: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class BoundCall:
    """One call of one concrete function."""

    concrete: Any
    feeds: dict[str, NDArray]
    variables: dict[str, Any]
    """The variables that it passes. Like the feeds, they are by placeholder."""
    leaves: dict[str, Any]
    """The parts of its arguments, by label."""

    @property
    def labels(self) -> dict[str, str]:
        """By placeholder: the argument behind it, as in `batch['tokens']`."""
        import tensorflow as tf

        args, kwargs = self.concrete.structured_input_signature
        labels = [
            label
            for label, spec in _leaves(self.concrete, Call(args, kwargs)).items()
            if isinstance(spec, tf.TypeSpec)
            for _ in tf.nest.flatten(spec, expand_composites=True)
        ]
        names = placeholders(self.concrete)
        return dict(zip(names, labels, strict=True)) if len(names) == len(labels) else {}

    def shifts_from(self, earlier: "BoundCall") -> tuple[ArgumentShift, ...]:
        old, new = ({n: _described(x) for n, x in c.leaves.items()} for c in (earlier, self))
        pairs = ((label, old.get(label, "absent"), new.get(label, "absent")) for label in old | new)
        return tuple(_shift(*pair) for pair in pairs if pair[1] != pair[2])


class Tracer:
    """Traces copies of a function, and of those that it calls."""

    def __init__(self, function: Any) -> None:
        self._copies = Copies()
        self._function = self._copies.of(function)

    @property
    def count(self) -> int:
        """How often the Python function has run. A trace that makes variables runs it twice."""
        return int(self._function.experimental_get_tracing_count())

    def follow(self, call: Call) -> BoundCall:
        """The call, on the trace that TensorFlow would make or choose for it."""
        call = self._canonical(call)
        return self.bind(self.trace(call), call)

    def without_calls(self) -> Any:
        if self._function.input_signature is None and self._function._function_type.parameters:
            raise JitscopeError(
                "This tf.function has no input_signature, so its graph depends on its arguments. "
                "Give a workload, or pass function.get_concrete_function(...)."
            )
        return self.trace(Call((), {}))

    def generalize(self, calls: Sequence[Call]) -> tuple[Any, list[SourceLine]]:
        """One trace for all the calls, and the lines that read a size that it leaves unknown."""
        import tensorflow as tf

        if self._function.input_signature is not None:
            return self.without_calls(), []
        canonical = [tuple(self._canonical(call)) for call in calls]
        try:
            general = Call(*tf.nest.map_structure(_common, *canonical))
        except (TypeError, ValueError):
            raise _several_graphs("The calls differ in the structure of an argument") from None
        with unknown_sizes_read() as lines:
            return self.trace(general, " for sizes that vary, as one graph needs"), lines

    def bind(self, concrete: Any, call: Call) -> BoundCall:
        import tensorflow as tf

        call, kind = self._canonical(call), concrete.function_type
        tensors = kind.unpack_inputs(kind.bind(*call.args, **call.kwargs))
        leaves = _leaves(concrete, call)
        passed = {id(x.handle): x for x in leaves.values() if isinstance(x, tf.Variable)}
        feeds, variables = {}, {}
        for name, tensor in zip(placeholders(concrete), tensors, strict=True):
            if id(tensor) in passed:
                variables[name] = passed[id(tensor)]
            elif tensor.dtype.is_numpy_compatible:
                feeds[name] = np.asarray(tensor, object if tensor.dtype == tf.string else None)
            else:
                raise JitscopeError(
                    f"The argument '{name}' is an iterator, a dataset or another resource, which "
                    "jitscope would use up. Give the function that takes one batch, and batches."
                )
        return BoundCall(concrete, feeds, variables, leaves)

    def _canonical(self, call: Call) -> Call:
        """With its defaults filled in, and converted as an `input_signature` says."""
        utilities = sys.modules["tensorflow.python.eager.polymorphic_function.function_type_utils"]
        function = self._function
        with _failing("A call does not fit the function"):
            bound = utilities.canonicalize_function_inputs(
                tuple(call.args),
                dict(call.kwargs),
                function._function_type,
                function._default_values,
            )
        return Call(bound.args, bound.kwargs)

    def trace(self, call: Call, purpose: str = "") -> Any:
        with self._copies.standing_in(), _failing(f"TensorFlow cannot trace the function{purpose}"):
            return self._function.get_concrete_function(*call.args, **call.kwargs)


@contextlib.contextmanager
def _failing(what: str) -> Iterator[None]:
    """The user's own code runs inside, and may raise anything."""
    try:
        yield
    except Exception as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        raise JitscopeError(f"{what}: {lines[-1] if lines else repr(error)}") from error


def placeholders(concrete: Any) -> list[str]:
    """Those of its arguments, which come before those of what it captures."""
    count = len(concrete.inputs) - len(concrete.captured_inputs)
    return [tensor.op.name for tensor in concrete.inputs[:count]]


def in_placeholder_order(kind: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of a function of this type. Keyword-only parameters come last, by name."""
    named = sorted(name for name, p in kind.parameters.items() if p.kind is p.KEYWORD_ONLY)
    return {name: given[name] for name in (*(name for name in given if name not in named), *named)}


def labelled_leaves(arguments: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each leaf, after its name as the user would write it, as in `batch['tokens']`."""
    nest = sys.modules["tensorflow.python.util.nest"]
    for name, argument in arguments.items():
        for path, leaf in nest.flatten_with_tuple_paths(argument):
            yield name + "".join(f"[{step!r}]" for step in path), leaf


def _leaves(concrete: Any, call: Call) -> dict[str, Any]:
    kind = concrete.function_type
    given = kind.bind(*call.args, **call.kwargs).arguments
    return dict(labelled_leaves(in_placeholder_order(kind, given)))


def _spec(leaf: Any) -> Any:
    """What TensorFlow keys a trace on, unless the leaf is a Python value."""
    import tensorflow as tf

    if isinstance(leaf, np.ndarray | np.generic):
        return tf.TensorSpec(leaf.shape, tf.as_dtype(leaf.dtype))
    is_tensor = tf.is_tensor(leaf) or isinstance(leaf, tf.__internal__.CompositeTensor)
    return tf.type_spec_from_value(leaf) if is_tensor else None


def _described(leaf: Any) -> TensorType | str:
    spec = _spec(leaf)
    if spec is None:
        return str(static("", leaf)["value"])
    if not (hasattr(spec, "dtype") and hasattr(spec, "shape")):
        return repr(spec)
    return TensorType(DType.from_number(spec.dtype.as_datatype_enum), tuple(spec.shape))


def _shift(label: str, before: TensorType | str, after: TensorType | str) -> ArgumentShift:
    if isinstance(before, str) or isinstance(after, str):
        return ArgumentShift(label, "python", str(before), str(after))
    is_retyped = before.dtype != after.dtype
    return ArgumentShift(label, "dtype" if is_retyped else "shape", str(before), str(after))


def _common(first: Any, *others: Any) -> Any:
    """What stands for one leaf of every call."""
    import tensorflow as tf

    spec, specs = _spec(first), list(map(_spec, others))
    if spec is None or isinstance(first, tf.Variable):
        is_same = (
            x is first or (spec is None and _described(x) == _described(first)) for x in others
        )
        if not all(is_same):
            raise _several_graphs("The calls differ in a Python argument or a variable")
        return first
    general = None if None in specs else spec.most_specific_common_supertype(specs)
    if general is None or (hasattr(general, "shape") and general.shape.rank is None):
        raise _several_graphs("An argument changes its type or rank between calls")
    return general


def _several_graphs(fault: str) -> JitscopeError:
    return JitscopeError(
        f"{fault}, so no one graph takes them all. `explain` and `run` follow each trace. For "
        "anything else, pass that argument as a tensor of one type and rank."
    )
