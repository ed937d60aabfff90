"""The type, the shape and, where it is small, the value of every tensor of a graph."""

from .inference import Shapes, infer_shapes

__all__ = ["Shapes", "infer_shapes"]
