"""Padding rules for TensorLists, such as those of a recurrent layer and its gradient.

A list is as long as its length's bound, and holds buffers. A loop still runs only the real steps.
"""

from collections.abc import Sequence

from ...graph import DType, TensorRef
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.buffers import ONE
from ..padding.indices import checked_indices
from ..padding.masks import common, conformed
from ..sizes.polynomials import Interval, Size, SizeSource, is_fixed
from ..sizes.symbolic import fixed


def _as_list(ref: TensorRef, length: Dimension, element: Sequence[Dimension]) -> Buffer:
    kept = [length, *element] if any(dim.is_bounded for dim in element) else [length]
    dims = tuple(dim if dim.is_bounded else ONE for dim in kept)
    return Buffer(ref, DType.VARIANT, () if dims == (ONE,) else dims)


def _length(items: Buffer) -> Dimension:
    return items.dims[0] if items.dims else ONE


def _declared(op: PadContext, element_shape: Buffer) -> tuple[TensorRef, list[Dimension]]:
    """An `element_shape` with an extent for each bounded size, and the axes that it declares."""
    if not element_shape.rank or op.operands.is_constant(element_shape):
        return element_shape.ref, []
    dims = [
        Dimension.static(size) if is_fixed(size) else op.dimension(size, "element_shape")
        for size in op.sizes(element_shape)
    ]
    return op.emit.cast(op.emit.vector([dim.extent for dim in dims]), element_shape.dtype), dims


def _read(op: PadContext, ref: TensorRef, items: Buffer, *leading: Dimension) -> Buffer:
    """What was read from a list, behind the given axes. Shape inference has the static sizes."""
    shape, element = op.operands.inferred(op.node)[ref.port].shape, items.dims[1:]
    if op.emit.build.dtype(ref) is DType.VARIANT:
        op.require_static(element, "list of lists")
        return op.result(ref, ())
    if shape is None and not element:
        raise op.unsupported("the rank of its list's elements is unknown. Set an element_shape")
    listed = [*leading, *(element or [ONE] * (len(shape or ()) - len(leading)))]
    dims = []
    for axis, (dim, size) in enumerate(zip(listed, shape or [None] * len(listed), strict=True)):
        read = fixed(SizeSource("dimension", ref, axis, (len(listed),)))
        dims.append(dim if dim.is_bounded else Dimension.static(read if size is None else size))
    return op.result(ref, dims)


def _written(op: PadContext, items: Buffer, item: Buffer) -> Buffer:
    """An item in a buffer like those that the list holds."""
    if item.is_list:
        op.require_static(item.dims, "list of lists")
    if not items.dims[1:]:
        return item
    pairs = zip(items.dims[1:], item.dims, strict=True)
    return conformed(op, item, [held if held.is_bounded else own for held, own in pairs])


@pads("TensorListReserve", run_time=["element_shape", "num_elements"])
@pads("EmptyTensorList", run_time=["element_shape", "max_num_elements"])
def pad_new_list(op: PadContext, element_shape: Buffer, count: Buffer) -> Buffer:
    shape, element = _declared(op, element_shape)
    if op.operands.is_constant(count):
        return _as_list(op.repeat(shape, count).output(), ONE, element)
    length = op.dimension(op.sizes(count)[0], "length")
    return _as_list(op.repeat(shape, op.emit.scalar(length.extent)).output(), length, element)


@pads("TensorListFromTensor", run_time=["element_shape"])
def pad_from_tensor(op: PadContext, x: Buffer, element_shape: Buffer) -> Buffer:
    shape = op.emit.vector(x.extents[1:])
    return _as_list(op.repeat(x, shape).output(), x.dims[0], x.dims[1:])


@pads("TensorListStack", lists=True)
def pad_stack(op: PadContext, items: Buffer, element_shape: Buffer) -> Buffer:
    if (count := op.attr("num_elements")) >= 0 and _length(items).is_bounded:
        common(op, [Dimension.static(count), _length(items)])
        count = -1
    node = op.repeat(items, _declared(op, element_shape)[0], num_elements=count)
    return _read(op, node.output(), items, _length(items))


@pads("TensorListGetItem", lists=True)
def pad_get_item(op: PadContext, items: Buffer, index: Buffer, element_shape: Buffer) -> Buffer:
    index = checked_indices(op, index, [_length(items)], range(0))
    return _read(op, op.repeat(items, index, _declared(op, element_shape)[0]).output(), items)


@pads("TensorListGather", lists=True)
def pad_gather(op: PadContext, items: Buffer, indices: Buffer, element_shape: Buffer) -> Buffer:
    indices = checked_indices(op, indices, [_length(items)], range(1))
    node = op.repeat(items, indices, _declared(op, element_shape)[0])
    return _read(op, node.output(), items, *indices.dims)


@pads("TensorListSetItem", lists=True)
def pad_set_item(op: PadContext, items: Buffer, index: Buffer, item: Buffer) -> Buffer:
    index, item = checked_indices(op, index, [_length(items)], range(0)), _written(op, items, item)
    return _as_list(op.repeat(items, index, item).output(), _length(items), item.dims)


@pads("TensorListPushBack", lists=True)
def pad_push_back(op: PadContext, items: Buffer, item: Buffer) -> Buffer:
    item = _written(op, items, item)
    return _as_list(op.repeat(items, item).output(), _length(items), item.dims)


@pads("TensorListPopBack", lists=True)
def pad_pop_back(op: PadContext, items: Buffer, element_shape: Buffer) -> list[Buffer]:
    node = op.repeat(items, _declared(op, element_shape)[0])
    return [items.renamed(node.output(0)), _read(op, node.output(1), items)]


@pads("TensorListLength", lists=True)
def pad_length(op: PadContext, items: Buffer) -> Buffer:
    if _length(items).is_bounded:
        return op.integers([_length(items).size])
    return op.integers([fixed(SizeSource("element", op.repeat(items).output(), 0, ()))])


@pads("TensorListElementShape", lists=True)
def pad_element_shape(op: PadContext, items: Buffer) -> Buffer:
    shape, element = op.operands.contents(items), items.dims[1:]
    if shape is None and not element:
        raise op.unsupported("the rank of its list's elements is unknown. Set an element_shape")
    rank = len(element or shape or ())
    whole = op.repeat(items).output()
    sizes: list[Size] = []
    for at, (dim, size) in enumerate(
        zip(element or [ONE] * rank, shape or [None] * rank, strict=True)
    ):
        read = fixed(SizeSource("element", whole, at, (rank,)), Interval(-1))
        sizes.append(dim.size if dim.is_bounded else read if size is None else size)
    return op.integers(sizes, rank)


def summed_lists(op: PadContext, lists: Sequence[Buffer]) -> Buffer:
    """`AddN`, as in the gradient of a list that is read twice."""
    dims = max((items.dims for items in lists), key=len)
    if any(items.dims != dims[: items.rank] or not items.dims for items in lists):
        op.require_static(dims, "list that is added to one of other sizes")
    return op.apply(dims, list(lists))
