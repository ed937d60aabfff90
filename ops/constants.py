"""Where tensors come from, and the ops that only pass them on."""

from ..graph import NDArray, Shape, TensorType
from .arrays import guard_size
from .bounded.buffers import Buffer
from .bounded.context import PadContext, pads
from .context import Array, Known, NodeContext, OpContext
from .registry import evaluates, infers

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
def const_shape(op: NodeContext) -> Known:
    value = op.attr("value")
    return Known(value.type, value.array if value.size <= SMALL else None)


@infers("Placeholder", "PlaceholderV2", "PlaceholderWithDefault")
def placeholder_shape(op: NodeContext, default: Known | None = None) -> Shape:
    """A default says nothing of the shape, since a feed may replace it."""
    shape: Shape = op.attr("shape").shape
    return shape


@infers("_Arg")
def argument_shape(op: NodeContext) -> Known:
    declared = op.node.get("_output_shapes")
    return Known(TensorType(op.node.get("T"), declared[0].shape if declared else None))


@evaluates(*IDENTITY_OPS, ignores=["message", "sharding", "unspecified_dims"])
@evaluates(*IDENTITY_LIST_OPS)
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


@pads(*IDENTITY_OPS, interleaved=True)
def pad_identity(op: PadContext, x: Buffer) -> Buffer:
    return op.apply(x.dims, x)


@pads(*IDENTITY_LIST_OPS)
def pad_identities(op: PadContext, xs: list[Buffer]) -> list[Buffer]:
    node = op.repeat(xs)
    return [x.renamed(node.output(port)) for port, x in enumerate(xs)]
