"""The kinds of op that the picture tells apart, each by its colour and by its icon."""

import functools
import re
from typing import NamedTuple


class OpKind(NamedTuple):
    name: str
    label: str
    icon: str
    """A stroked path in a 20 by 20 box."""
    pattern: str
    """Matches its op types from their start. The first kind that matches wins."""


KINDS = (
    OpKind(
        "input",
        "Inputs",
        "M10 5v7M7 9.5l3 3 3-3M6 15h8",
        r"Placeholder|_Arg|_Retval|_(Host)?(Recv|Send)|Iterator|.*(Dataset|Queue|Reader)|Parse",
    ),
    OpKind(
        "value",
        "Constants and variables",
        "M6 6.5h8M6 10h8M6 13.5h8",
        r"(Host)?Const$|.*Var(iable|Handle|Is)|Assign|(Resource)?(Sparse)?Apply|Save|Restore"
        r"|TensorArray|TensorList|EmptyTensorList|Stack|.*Table",
    ),
    OpKind(
        "control",
        "Control flow and calls",
        "M10 5l5 5-5 5-5-5z",
        r"(Ref)?(Enter|Exit|Merge|Switch|NextIteration)$|_SwitchN|LoopCond|ControlTrigger"
        r"|(Stateless)?(While|If|Case)$|.*PartitionedCall|_?Xla(Compile|Run|Launch|Merge)",
    ),
    OpKind(
        "matrix",
        "Matrix products and convolutions",
        "M6.5 6.5l7 7M13.5 6.5l-7 7",
        r".*MatMul|Einsum|.*Conv[23]?[Dd]|Conv$|.*(LSTM|GRU|RNN)|.*FFT",
    ),
    OpKind(
        "activation",
        "Activations and normalisation",
        "M5 13.5h4.5l5.5-7.5",
        r"(Leaky)?Relu|[ES]e?lu|Tanh|Sigmoid|.*Soft(max|plus|sign)|.*BatchNorm|LRN",
    ),
    OpKind(
        "reduce",
        "Reductions and pooling",
        "M13.5 6h-7l4 4-4 4h7",
        r"(Sum|Mean|Prod|Max|Min|All|Any|AddN|L2Loss)$|Arg(Max|Min)|Cum|.*Pool|.*Segment|TopK",
    ),
    OpKind(
        "shape",
        "Shapes and sizes",
        "M8 5.5H6v9h2M12 5.5h2v9h-2",
        r"(ShapeN?|Size|Rank|Range|Fill|Broadcast\w*Args|ConcatOffset|Where|Unique\w*)$|Xla\w*Dyn",
    ),
    OpKind(
        "layout",
        "Slicing and rearranging",
        "M5.5 5.5h9v9h-9zM10 5.5v9M5.5 10h9",
        r"Reshape|Transpose|ExpandDims|Squeeze|.*Slice|Concat|Pack|Unpack|Split|Tile|(Mirror)?Pad"
        r"|.*Gather|.*Scatter|Reverse|Roll|BroadcastTo|.*(ToBatch|ToSpace|ToDepth)|OneHot|Resize"
        r"|Dynamic(Stitch|Partition)",
    ),
    OpKind(
        "math",
        "Elementwise arithmetic",
        "M10 5.5v9M5.5 10h9",
        r"(Add|BiasAdd|Sub|Mul|\w*Div|\w*Mod|Neg|Abs|Sign|Exp|Log|Pow|Square|R?[Ss]qrt|Reciprocal"
        r"|Erf|A?([Ss]in|[Cc]os|[Tt]an)|Floor|Ceil|Round|Rint|M(ax|in)imum|Clip|Less|Greater"
        r"|(Not)?Equal|Select|Cast|Bit|Is(Nan|Inf|Finite)|(Zeros|Ones)Like|(Deq|Q)uantize)",
    ),
    OpKind("other", "Others", "M6 10h8M11 7l3 3-3 3", r""),
)


@functools.lru_cache(4096)
def kind_of(op: str) -> OpKind:
    return next(kind for kind in KINDS if re.match(kind.pattern, op))
