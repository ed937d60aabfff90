"""The kinds of op that the picture tells apart, each by its colour and by its icon."""

from typing import NamedTuple


class OpKind(NamedTuple):
    """A dialect says which of its ops are of which kind."""

    name: str
    label: str
    icon: str
    """A stroked path in a 20 by 20 box."""


KINDS = (
    OpKind("input", "Inputs", "M10 5v7M7 9.5l3 3 3-3M6 15h8"),
    OpKind("value", "Constants and variables", "M6 6.5h8M6 10h8M6 13.5h8"),
    OpKind("control", "Control flow and calls", "M10 5l5 5-5 5-5-5z"),
    OpKind("matrix", "Matrix products and convolutions", "M6.5 6.5l7 7M13.5 6.5l-7 7"),
    OpKind("activation", "Activations and normalisation", "M5 13.5h4.5l5.5-7.5"),
    OpKind("reduce", "Reductions and pooling", "M13.5 6h-7l4 4-4 4h7"),
    OpKind("shape", "Shapes and sizes", "M8 5.5H6v9h2M12 5.5h2v9h-2"),
    OpKind("layout", "Slicing and rearranging", "M5.5 5.5h9v9h-9zM10 5.5v9M5.5 10h9"),
    OpKind("math", "Elementwise arithmetic", "M10 5.5v9M5.5 10h9"),
    OpKind("other", "Others", "M6 10h8M11 7l3 3-3 3"),
)
