"""The ops of `tf.random.Generator`, whose state is a variable: a 128-bit counter, then a key."""

from ...graph import Builder, DType, TensorRef
from ..core import AbstractValue, NodeContext, SymbolicShape, Trait, infers, mark
from ..core.decompositions import accesses
from ..core.dims import as_shape
from .distributions import THREEFRY

_COUNTERS_PER_VALUE = 256
_DRAWS = {
    "StatefulStandardNormalV2": "StatelessRandomNormalV2",
    "StatefulTruncatedNormal": "StatelessTruncatedNormalV2",
    "StatefulUniform": "StatelessRandomUniformV2",
    "StatefulUniformFullInt": "StatelessRandomUniformFullIntV2",
    "StatefulUniformInt": "StatelessRandomUniformIntV2",
}
mark(Trait.RANDOM, *_DRAWS)


def _words(build: Builder, state: TensorRef, first: int, count: int) -> TensorRef:
    return build.op("Bitcast", build.op("Slice", state, [first], [count]), type=DType.UINT64)


@accesses("RngSkip", writes=True)
def skip(
    build: Builder, op: NodeContext, state: TensorRef, algorithm: TensorRef, delta: TensorRef
) -> TensorRef:
    """ThreeFry's counter has one word, so nothing carries over from it."""
    step = build.op("Mul", build.op("Cast", delta, DstT=DType.UINT64), _COUNTERS_PER_VALUE)
    low = build.op("AddV2", _words(build, state, 0, 1), step)
    overflows = build.op("Less", low, step)
    carries = build.op("LogicalAnd", overflows, build.op("NotEqual", algorithm, THREEFRY))
    high = build.op(
        "AddV2", _words(build, state, 1, 1), build.op("Cast", carries, DstT=DType.UINT64)
    )
    words = build.op("ConcatV2", [low, high, _words(build, state, 2, -1)], 0)
    return build.op("Bitcast", words, type=DType.INT64)


@accesses("RngReadAndSkip", writes=True)
def read_and_skip(
    build: Builder, op: NodeContext, state: TensorRef, *operands: TensorRef
) -> list[TensorRef]:
    return [skip(build, op, state, *operands), state]


@infers("RngReadAndSkip")
def state_shape(op: NodeContext, *_: AbstractValue) -> SymbolicShape:
    return (3,)


@accesses(*_DRAWS, writes=True)
def draw(
    build: Builder,
    op: NodeContext,
    state: TensorRef,
    algorithm: TensorRef,
    shape: TensorRef,
    *ends: TensorRef,
) -> list[TensorRef]:
    key, counter = _words(build, state, 2, 1), _words(build, state, 0, 2)
    narrow = build.op("Cast", algorithm, DstT=DType.INT32)
    values = build.op(
        _DRAWS[op.node.op], shape, key, counter, narrow, *ends, dtype=op.attr("dtype")
    )
    return [skip(build, op, state, algorithm, build.op("Size", values)), values]


@infers(*_DRAWS)
def draw_shape(op: NodeContext, *operands: AbstractValue) -> SymbolicShape:
    return as_shape(operands[2])
