"""Bounded tensors enter and leave functions as a buffer and one more scalar for each size."""

from .....analysis.shapes.inference import MAX_CALL_DEPTH
from .....graph.facts import WHILE_OPS
from .....graph.functions import callees
from .....ops.padding import Buffer, PadContext
from ..scope import Padder
from .bodies import dims_of, operands_of
from .branches import rewrite_branches
from .loops import rewrite_loop


class FunctionPadder(Padder):
    """A `Padder` that follows bounded tensors into functions."""

    def rewrite_functional(self, op: PadContext) -> tuple[Buffer | None, ...]:
        names = [callee.function for callee in callees(op.node)]
        is_recursive = any(site.function in names for site in self.sites)
        if is_recursive or len(self.sites) > MAX_CALL_DEPTH or not names:
            dims = dims_of(operands_of(self, op, op.node.inputs))
            dims += (dim for ref in op.node.inputs for dim in self.list_dims(ref))
            op.require_static(dims, "argument of a recursive call")
            return self.keep(op)
        return rewrite_loop(self, op) if op.node.op in WHILE_OPS else rewrite_branches(self, op)
