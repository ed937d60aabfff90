"""What comes out of a conditional or a loop, whose paths must agree on their results' shapes."""

from collections.abc import Sequence

import numpy as np

from ...graph import Node
from .records import Judgement, Obstacle, Refused
from .tensors import XlaList, XlaTensor, XlaValue, is_followed, same_extents


def after_branches(
    node: Node, results: Sequence[Sequence[XlaValue]], taken: int | None = None
) -> list[XlaValue]:
    """`taken` is the branch that a constant predicate chooses."""
    if len(results) == 1:
        return list(results[0])
    outputs = []
    for port, options in enumerate(zip(*results, strict=False)):
        joined = _either(node, port, options)
        outputs.append(joined if taken is None else _with_value_of(joined, options[taken]))
    return outputs


def _with_value_of(joined: XlaValue, chosen: XlaValue) -> XlaValue:
    if isinstance(joined, XlaTensor) and same_extents(joined, chosen):
        assert isinstance(chosen, XlaTensor)
        return chosen.replace(bounded=joined.bounded)
    return joined


def _either(node: Node, port: int, options: Sequence[XlaValue]) -> XlaValue:
    if not all(map(is_followed, options)):
        return XlaTensor(None)
    tensors = [x for x in options if isinstance(x, XlaTensor)]
    if len(tensors) < len(options):
        lists = [x for x in options if isinstance(x, XlaList)]
        elements = [x.element for x in lists if x.element]
        widest = max(lists, key=lambda x: x.capacity)
        return widest.holding(_either(node, port, elements)) if elements else widest
    first, *others = tensors
    if other := next((x for x in others if len(x.shape) != len(first.shape)), None):
        fault = (
            f"output {port} is {first} in one branch but {other} in another. Sizes may differ, but "
            f"rank {len(first.shape)} against {len(other.shape)} cannot be compiled"
        )
        raise Refused("branch-shape", fault, "Give both results one rank, by flattening them, say.")
    values = [x.value for x in tensors if x.value is not None]
    if len(values) == len(tensors) and all(np.array_equal(x, values[0]) for x in values):
        return first
    columns = list(zip(*(x.shape for x in tensors), strict=True))
    bounded = {axis: node.name for axis, sizes in enumerate(columns) if len(set(sizes)) > 1}
    for x in tensors:
        bounded |= x.bounded
    return XlaTensor(first.dtype, tuple(map(max, columns)), bounded)


def after_iteration(
    node: Node, state: Sequence[XlaValue], results: Sequence[XlaValue], judgement: Judgement
) -> list[XlaValue]:
    for index, (before, after) in enumerate(zip(state, results, strict=False)):
        if is_followed(before) and is_followed(after) and not same_extents(before, after):
            fault = (
                f"its variable {index} enters as {before} but becomes {after}, and XLA needs one "
                "shape, or one bound, for it in every iteration"
            )
            cure = "Give it its final size before the loop, and write each part into its place."
            judgement.obstacles.append(Obstacle.at(node, "loop-shape", fault, cure))
    return list(state)
