"""What the rules of variables, TensorArrays and stacks share: state that outlives a node."""

import functools
import math
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ...graph import DType, NDArray, Node, Shape, TensorType
from ...graph.tensors import static_shape
from .arrays import guard_size
from .context import Array, Opaque, OpContext, Value
from .registry import Rule, evaluates
from .traits import Trait

Kernel: TypeAlias = Callable[[Sequence[Value]], list[Any]]
"""A function from one node's inputs to its outputs."""


def keeps_state(*ops: str) -> Callable[[Rule], Rule]:
    """Registers the host rule of ops that make, read or change a resource."""
    return evaluates(*ops, traits=Trait.STATE, host_only=True)


@dataclass(eq=False)
class Variable(Opaque):
    """What a resource handle or a reference edge carries."""

    name: str
    dtype: DType
    shape: Shape
    value: Array | None = None


@dataclass(eq=False)
class Table(Opaque):
    """A lookup table."""

    name: str
    key_dtype: DType
    value_dtype: DType
    entries: dict[object, object] | None = None
    """None until it is filled."""


class Variables:
    """A program's variables and tables, kept from step to step."""

    def __init__(self, saved: Mapping[str, NDArray] = {}) -> None:
        self.saved = saved
        self.tables: dict[str, Table] = {}
        self.assets: Mapping[str, bytes] = {}
        """The files that tables may be filled from, by name."""
        self._by_key: dict[tuple[str, str], Variable] = {}
        self._restored: set[str] = set()
        self.seeded: list[str] = []
        """The variables that were read with no saved or assigned value."""

    def __iter__(self) -> Iterator[Variable]:
        """The variables that a run has met so far."""
        return iter(self._by_key.values())

    def declared_by(self, node: Node) -> Variable:
        """Nodes with the same `shared_name` stand for one variable."""
        key = node.get("container", ""), node.get("shared_name") or node.name
        if key not in self._by_key:
            self._by_key[key] = Variable(node.name, node.attr("dtype"), node.attr("shape").shape)
        variable = self._by_key[key]
        if variable.value is None and node.name not in self._restored:
            variable.value = self.saved.get(node.name)
        self._restored.add(node.name)
        return variable

    def read(self, op: OpContext, variable: Variable) -> Array:
        if variable.value is None:
            shape = static_shape(variable.shape)
            if shape is None:
                raise op.error(
                    f"the variable '{variable.name}' has no saved value, and no full shape to make "
                    "one up from. Open the graph with its checkpoint"
                )
            guard_size(op, shape, variable.dtype)
            variable.value = _seeded(variable, shape)
            self.seeded.append(variable.name)
        return variable.value


def _seeded(variable: Variable, shape: tuple[int, ...]) -> NDArray:
    """Kernels keep activations in range; vectors are positive, since some are variances."""
    if not variable.dtype.is_floating:
        return np.full(shape, b"" if variable.dtype is DType.STRING else 0, variable.dtype.numpy)
    random = np.random.default_rng(zlib.crc32(variable.name.encode(errors="replace")))
    if len(shape) < 2:
        return random.uniform(0.5, 1.0, shape).astype(variable.dtype.numpy)
    spread = max(1, math.prod(shape[:-1])) ** -0.5
    return random.normal(0.0, spread, shape).astype(variable.dtype.numpy)


class StateContext(OpContext):
    """Operands arrive as they are: on a device, or not yet computed in a prediction.

    A rule may store one and read its `shape` and `dtype`. All else goes through `value` or
    `derive`, so that storing a tensor neither moves nor computes it.
    """

    def __init__(self, node: Node, variables: Variables, kernel: Callable[[Node], Kernel]) -> None:
        super().__init__(node)
        self.variables = variables
        self.kernel = functools.cache(kernel)
        """Gives the host's kernel for a simpler op."""

    def store(self, variable: Variable, value: Array | None) -> list[Variable]:
        """Sets a variable, and gives the op's outputs: the reference, or none for a resource."""
        variable.value = value
        return [variable] if self.node.facts and self.node.facts.outputs else []

    def value(self, operand: Array) -> NDArray:
        return np.asarray(operand)

    def derive(
        self, compute: Callable[..., NDArray], operands: Sequence[Array], result: TensorType
    ) -> Array:
        """`compute(*operands)`, which a prediction puts off."""
        return np.asarray(compute(*map(self.value, operands)))


def fits(shape: Sequence[int], declared: Shape) -> bool:
    """Whether a tensor's shape is one that a partly known shape allows."""
    return declared is None or (
        len(shape) == len(declared)
        and all(want in (None, size) for size, want in zip(shape, declared, strict=True))
    )
