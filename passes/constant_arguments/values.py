"""The values that shape inference folds."""

from types import SimpleNamespace

from ..analysis.shapes import infer_shapes

VALUE_BOUND, VALUE_DYNAMISM = "_value_bound", "_value_dynamism"


def infer_values(graph):
    shapes = infer_shapes(graph)
    return SimpleNamespace(of=lambda ref: SimpleNamespace(constant=shapes[ref].value, bound=None))
