"""The immutable graph, its types and the facts about TensorFlow's ops."""

from .attributes import AttrValue, FunctionRef, ShapeAttr
from .builder import Builder
from .dtypes import DType
from .errors import JitscopeError, NotConstantError, UnsupportedError
from .graph import Function, Graph
from .node import Edge, Node, TensorRef
from .tensors import Constant, Dim, NDArray, Shape, TensorType
from .workload import Program, Workload

__all__ = [
    "AttrValue",
    "Builder",
    "Constant",
    "DType",
    "Dim",
    "Edge",
    "Function",
    "FunctionRef",
    "Graph",
    "JitscopeError",
    "NDArray",
    "Node",
    "NotConstantError",
    "Program",
    "Shape",
    "ShapeAttr",
    "TensorRef",
    "TensorType",
    "UnsupportedError",
    "Workload",
]
