"""Op traits: the properties that analyses ask about, stated once beside each op's rule."""

import enum
from collections import defaultdict
from collections.abc import Set

from ...graph import DType, Node
from ...graph.attributes import KEPT_CHECK
from ...graph.ports import output_ports


class Trait(enum.Flag):
    NONE = 0
    ELEMENTWISE = enum.auto()
    """Each output element depends only on the same position of every operand, once broadcast."""
    FORWARDS = enum.auto()
    """Each output is the input of the same number."""
    MOVES = enum.auto()
    """Each output element is a copy of an operand's element, or zero."""
    MEASURES = enum.auto()
    """The result is a tensor's shape, size or rank."""
    IGNORES_VALUES = enum.auto()
    """The result follows from the operand's shape and type."""
    SIZED_BY_DATA = enum.auto()
    """An output's size depends on the values of an operand that need not be constant."""
    RANDOM = enum.auto()
    """Each run draws new values."""
    SEEDED = enum.auto()
    """Its values follow from a seed and from its shape."""
    CONTRACTS = enum.auto()
    """A matrix product or a convolution: the work that is the reason to compile."""
    ACCUMULATES = enum.auto()
    """Each result comes from many values, so its rounding depends on their order."""
    EXACT = enum.auto()
    """An elementwise op that only chooses or relabels values."""
    STATE = enum.auto()
    """It makes, reads or changes a resource. Its rule takes a `StateContext`."""
    LIST = enum.auto()
    """It makes, reads or changes a TensorList."""
    XLA_ONLY = enum.auto()
    """TensorFlow has no ordinary kernel for it."""
    NEEDS_JAX = enum.auto()
    """Its rule calls JAX on the host too, so analyses and predictions avoid running it."""
    NEEDS_64_BITS = enum.auto()
    """Its rule is wrong without 64-bit types, though its operands may have none."""
    UNCHECKED = enum.auto()
    """XLA makes none of its checks: it drops an assertion, and clamps an index."""


_OPS: dict[Trait, set[str]] = defaultdict(set)


def mark(traits: Trait, *ops: str) -> None:
    """Gives ops traits. `evaluates` does this too; call it for some of a rule's ops, or for ops
    that have no rule."""
    for trait in traits:
        _OPS[trait].update(ops)


def ops_with(trait: Trait) -> Set[str]:
    return _OPS[trait]


def has_trait(op: str, traits: Trait) -> bool:
    """Whether the op has any of the traits."""
    return any(op in _OPS[trait] for trait in traits)


def rounds(node: Node) -> bool:
    """Whether a node does floating-point arithmetic, as opposed to moving or choosing values."""
    computes = has_trait(node.op, Trait.ELEMENTWISE | Trait.ACCUMULATES)
    if not computes or has_trait(node.op, Trait.EXACT):
        return False
    dtype = output_ports(node)[0].dtype
    return bool(dtype and (dtype.is_floating or dtype in (DType.COMPLEX64, DType.COMPLEX128)))


def is_dropped(node: Node) -> bool:
    """Whether XLA makes none of a node's checks. Those that a rewrite has added must stay."""
    return has_trait(node.op, Trait.UNCHECKED) and not node.get(KEPT_CHECK)
