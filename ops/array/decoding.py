"""Shape rules of the ops that decode a model's input. jitscope runs none of them."""

from ...graph import Shape
from ..core import AbstractValue, NodeContext, dims, infers

_IMAGES = ("DecodeJpeg", "DecodeAndCropJpeg", "DecodePng", "DecodeBmp", "DecodeImage")


@infers(*_IMAGES)
def image_shape(op: NodeContext, *_: AbstractValue) -> Shape:
    is_still = not op.node.get("expand_animations")
    return (None, None, op.attr("channels") or None) if is_still else None


@infers("DecodeRaw")
def raw_shape(op: NodeContext, texts: AbstractValue) -> Shape:
    return dims.concatenate(texts.shape, (None,))


@infers("ParseExampleV2")
def example_shapes(op: NodeContext, examples: AbstractValue, *_: object) -> list[Shape]:
    """Those of the sparse features' three parts, of the dense ones, and of the ragged ones."""
    sparse, ragged = op.attr("num_sparse"), len(op.attr("ragged_value_types"))
    rank = None if examples.rank is None else examples.rank + 1
    dense = [dims.concatenate(examples.shape, item.shape) for item in op.attr("dense_shapes")]
    splits = (dims.add([dims.product(examples.shape), 1]),) if examples.shape else (None,)
    parts: list[Shape] = [(None, rank), (None,), (rank,)]
    shapes = [shape for shape in parts for _ in range(sparse)]
    return [*shapes, *dense, *[(None,)] * ragged, *[splits] * ragged]


@infers("IteratorGetNext", "IteratorGetNextSync")
def element_shapes(op: NodeContext, iterator: AbstractValue) -> list[Shape]:
    return [item.shape for item in op.attr("output_shapes")]
