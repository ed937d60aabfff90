"""A pass before and after, with the weights taken out."""

import numpy as np

from ...analysis.shapes import infer_shapes
from ...graph import Constant, DType, Graph, Node
from ...passes import Stage
from ..picture import render_svg
from ..scene.subject import Subject
from ..state import ViewState

_SMALL = 8
"""An integer constant of up to this many values is a shape, an axis or an index."""


def before_and_after(stage: Stage) -> str:
    before, after = without_weights(stage.before), without_weights(stage.after)
    shapes = {before: infer_shapes(stage.before), after: infer_shapes(stage.after)}
    subject = Subject.of(stage).replace(before=before, after=after, shapes=shapes.__getitem__)
    return render_svg(subject, ViewState(mode="split"))


def without_weights(graph: Graph) -> Graph:
    """The top level alone is drawn, so the library may stay as it is."""
    holders = (n for n in graph if any(isinstance(v, Constant) for v in n.attrs.values()))
    return graph.edited(map(_blanked, holders))


def _blanked(node: Node) -> Node:
    """A card shows only the type of a large constant, but the values of a small one."""
    attrs = dict(node.attrs)
    for name, value in node.attrs.items():
        if isinstance(value, Constant) and value.size > _SMALL:
            attrs[name] = Constant(value.dtype, value.shape, np.empty(0, value.stored.dtype))
        elif isinstance(value, Constant) and not (
            value.dtype.is_integer or value.dtype is DType.BOOL
        ):
            del attrs[name]
    return node.replace(attrs=attrs)
