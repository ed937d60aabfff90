"""The ops that do floating-point arithmetic, as opposed to moving or choosing values."""

from ..graph import DType, Node
from ..graph.ports import output_ports
from .elementwise import ELEMENTWISE

_EXACT = frozenset(
    {
        *("Abs", "Neg", "Sign", "Ceil", "Floor", "Round", "Rint", "Maximum", "Minimum"),
        *("Select", "SelectV2", "ClipByValue", "Relu", "Relu6", "ReluGrad", "Relu6Grad"),
        *("Cast", "Bitcast", "Real", "Imag", "Conj", "Complex", "NextAfter"),
    }
)
_SUMMING = (
    *("MatMul", "Conv", "Einsum", "Cross", "AddN", "AccumulateN", "BiasAdd", "Sum", "Prod", "Mean"),
    *("Cum", "EuclideanNorm", "Softmax", "L2Loss", "BatchNorm", "LRN", "AvgPool", "PoolGrad"),
    *("Pool3DGrad", "FFT", "Bilinear", "Bicubic", "ResizeArea", "CropAndResize", "NeighborGrad"),
    *("ScatterNd", "ScatterAdd", "ScatterSub", "SqrtN", "Bincount", "MirrorPadGrad", "LinSpace"),
    *("Cholesky", "MatrixInverse", "Determinant", "Solve"),
)
"""Parts of the names of the ops whose every result comes from many values."""


def accumulates(op: str) -> bool:
    """Whether its result depends on the order in which it takes its terms."""
    return any(part in op for part in _SUMMING)


def rounds(node: Node) -> bool:
    if node.facts is None:
        return False
    if not (accumulates(node.op) or (node.op in ELEMENTWISE and node.op not in _EXACT)):
        return False
    dtypes = (port.dtype for port in output_ports(node)[:1])
    return any(
        dtype and (dtype.is_floating or dtype in (DType.COMPLEX64, DType.COMPLEX128))
        for dtype in dtypes
    )
