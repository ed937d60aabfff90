"""What a rule is told about the node that it works on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeGuard, cast

import numpy as np
from numpy.typing import ArrayLike

from ...graph import (
    DType,
    Graph,
    JitscopeError,
    NDArray,
    Node,
    NotConstantError,
    Shape,
    TensorType,
    UnsupportedError,
)
from ...graph.ports import output_ports
from ..sizes.polynomials import Polynomial, Size

if TYPE_CHECKING:
    import jax

    Array: TypeAlias = NDArray | jax.Array
    """A NumPy array or, in compiled code, a JAX tracer. Its shape is always static."""
else:
    Array = NDArray  # A run on the host must not load JAX.

SymbolicShape: TypeAlias = tuple[Size | None, ...] | None
"""A `Shape` in which a size may also be an expression."""


class Tensor(Protocol):
    """An array wherever it is: on the host, on a device or, in a prediction, not computed yet."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __array__(self) -> NDArray: ...


class Opaque:
    """What a resource or variant edge carries on the host, such as a variable or a TensorList."""


Value: TypeAlias = Tensor | Opaque
"""What an edge carries on the host."""


class ArrayModule(Protocol):
    """`numpy`, `jax.numpy` or another module of functions on arrays."""

    fft: ArrayModule
    linalg: ArrayModule

    def __getattr__(self, name: str) -> Callable[..., Array]: ...


class NodeContext:
    """The node's attributes and errors. This is all that a shape rule gets."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def attr(self, name: str) -> Any:
        return self.node.attr(name)

    def choice(self, name: str, *handled: object) -> Any:
        """An attribute of which the rule handles only the given values."""
        value = self.attr(name)
        if value not in handled:
            options = ", ".join(map(repr, handled))
            raise self.unsupported(f"{name}={value!r} is not supported, only {options}")
        return value

    def output_dtype(self, port: int = 0) -> DType:
        dtype = output_ports(self.node)[port].dtype
        if dtype is None:
            raise self.error("its type attribute is missing")
        return dtype

    def describe(self, fault: str) -> str:
        return f"Node '{self.node.name}' ({self.node.op}): {fault}."

    def error(self, fault: str) -> JitscopeError:
        return JitscopeError(self.describe(fault), [self.node.name])

    def unsupported(self, fault: str) -> UnsupportedError:
        return UnsupportedError(self.describe(fault), [self.node.name])


class OpContext(NodeContext):
    """What a rule gets when it evaluates on the host. The compiler's has `jax.numpy` as `xp`."""

    xp = cast(ArrayModule, np)
    compiled = False
    index_dtype: np.dtype[Any] = np.dtype(np.int64)
    """For arithmetic on indices. It is int32 in compiled code whose graph has no 64-bit type."""

    def __init__(self, node: Node, library: Graph | None = None) -> None:
        super().__init__(node)
        self.library = library
        """The graph whose functions the node may name."""
        self._runs = 0

    def count_run(self) -> Any:
        """For a random op: how often the node has run before, as a uint32."""
        self._runs += 1
        return np.uint32(self._runs - 1)

    def function(self, name: str) -> Callable[..., Array]:
        """The function of `xp` that has this name."""
        return cast(Callable[..., Array], getattr(self.xp, name))

    def require(self, holds: ArrayLike, fault: str, *values: ArrayLike) -> None:
        """Fails the call unless all of `holds` is true. `values` fill the `{}` in `fault`.

        Compiled code cannot raise, so there the check becomes a flag that the host reads after
        the call, and the rule goes on.
        """
        if not np.asarray(holds).all():
            raise self.error(fault.format(*(np.asarray(value).tolist() for value in values)))

    def constant(self, value: Array, operand: str) -> NDArray:
        """The value of an operand that must be known while compiling."""
        if not is_static(value):
            fault = f"its operand '{operand}' must be a compile-time constant"
            raise NotConstantError(self.describe(fault), [self.node.name])
        return np.asarray(value)


def is_static(value: object) -> TypeGuard[NDArray]:
    """Whether a value is known now, and is not a tracer."""
    return isinstance(value, (np.ndarray, np.generic))


@dataclass(frozen=True, slots=True, eq=False)
class AbstractValue:
    """What is known of a tensor before it is computed.

    Symbols appear only downstream of an input that a caller gave some. A shape rule that reads
    `sizes` and `elements` hands them on; one that reads `shape` and `ints` sees them as unknown.
    """

    type: TensorType
    value: NDArray | None = None
    entries: tuple[Size | None, ...] | None = None
    """The flat elements of a small integer tensor that is known in part, such as a `Shape`."""
    symbols: SymbolicShape = None
    """The shape, if it holds a symbol."""

    @staticmethod
    def of(value: NDArray) -> AbstractValue:
        return AbstractValue(TensorType.of(value), value)

    @staticmethod
    def shaped(dtype: DType | None, sizes: SymbolicShape) -> AbstractValue:
        shape = numbers(sizes)
        return AbstractValue(TensorType(dtype, shape), symbols=None if shape == sizes else sizes)

    @property
    def shape(self) -> Shape:
        return self.type.shape

    @property
    def sizes(self) -> SymbolicShape:
        return self.symbols or self.shape

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def elements(self) -> SymbolicShape:
        """The flat elements, None where unknown; None if it is no vector and nothing is known."""
        if self.value is not None:
            return tuple(self.value.ravel().tolist())
        if self.entries is not None:
            return self.entries
        if self.shape == ():
            return (None,)
        length = self.shape[0] if self.shape and len(self.shape) == 1 else None
        return None if length is None else (None,) * length

    @property
    def ints(self) -> Shape:
        """The `elements`, with None for each symbol."""
        return numbers(self.elements)


def numbers(sizes: SymbolicShape) -> Shape:
    """The shape with None for each symbol."""
    return (
        None if sizes is None else tuple([None if isinstance(n, Polynomial) else n for n in sizes])
    )
