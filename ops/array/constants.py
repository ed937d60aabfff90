"""Where tensors come from, and the ops that only pass them on."""

from ...graph import NDArray, Shape, TensorType
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, evaluates, infers
from ..core.arrays import guard_size
from ..padding import Buffer, PadContext, pads

SMALL = 256
"""The most elements that a value may have for shape inference to carry it."""

IDENTITY_OPS = (
    "Identity",
    "RefIdentity",
    "StopGradient",
    "PreventGradient",
    "Snapshot",
    "DeepCopy",
    "GuaranteeConst",
    "DebugGradientIdentity",
    "XlaSharding",
)
IDENTITY_LIST_OPS = ("IdentityN", "XlaOptimizationBarrier")


@evaluates("Const", "HostConst")
def const(op: OpContext) -> NDArray:
    value = op.attr("value")
    if value.size > len(value.stored):
        guard_size(op, value.shape)
    array: NDArray = value.array
    return array


@infers("Const", "HostConst")
def const_shape(op: NodeContext) -> AbstractValue:
    value = op.attr("value")
    return AbstractValue(value.type, value.array if value.size <= SMALL else None)


@infers("Placeholder", "PlaceholderV2", "PlaceholderWithDefault")
def placeholder_shape(op: NodeContext, default: AbstractValue | None = None) -> Shape:
    """A default says nothing of the shape, since a feed may replace it."""
    shape: Shape = op.attr("shape").shape
    return shape


@infers("_Arg")
def argument_shape(op: NodeContext) -> AbstractValue:
    declared = op.node.get("_output_shapes")
    return AbstractValue(TensorType(op.node.get("T"), declared[0].shape if declared else None))


@evaluates(
    *IDENTITY_OPS, traits=Trait.FORWARDS, ignores=["message", "sharding", "unspecified_dims"]
)
@evaluates(*IDENTITY_LIST_OPS, traits=Trait.FORWARDS)
@evaluates("PlaceholderWithDefault", ignores=["shape"])
@infers(*IDENTITY_OPS, *IDENTITY_LIST_OPS)
def identity(op: NodeContext, x: Array) -> Array:
    return x


@evaluates("Print", ignores=["message", "first_n", "summarize"])
@infers("Print")
def identity_without_printing(op: NodeContext, x: Array, data: list[Array]) -> Array:
    """Standard output belongs to the report."""
    return x


@evaluates("NoOp", "ControlTrigger")
@evaluates("PrintV2", ignores=["output_stream", "end"])
@infers("NoOp", "ControlTrigger", "PrintV2", "Assert")
def nothing(op: NodeContext, *operands: Array) -> list[Array]:
    return []


@pads(*IDENTITY_OPS, interleaved=True, lists=True)
def pad_identity(op: PadContext, x: Buffer) -> Buffer:
    return op.apply(x.dims, x)


@pads(*IDENTITY_LIST_OPS, lists=True)
def pad_identities(op: PadContext, xs: list[Buffer]) -> list[Buffer]:
    node = op.repeat(xs)
    return [x.renamed(node.output(port)) for port, x in enumerate(xs)]
