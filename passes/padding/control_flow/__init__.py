"""Bounded tensors enter and leave functions as a buffer and one more scalar for each size."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....graph.facts import WHILE_OPS
from ....ops.bounded.buffers import Buffer
from ....ops.bounded.context import PadContext
from ...analysis.calls import callees
from ...analysis.shapes.inference import MAX_CALL_DEPTH
from .bodies import Body, Call, dims_of, operands_of
from .branches import rewrite_branches
from .loops import rewrite_loop

if TYPE_CHECKING:
    from ..scope import Scope

__all__ = ["Body", "Call", "rewrite"]


def rewrite(scope: Scope, op: PadContext) -> tuple[Buffer | None, ...]:
    names = [callee.function for callee in callees(op.node)]
    is_recursive = any(site.function in names for site in scope.sites)
    if is_recursive or len(scope.sites) > MAX_CALL_DEPTH or not names:
        op.require_static(
            dims_of(operands_of(scope, op, op.node.inputs)), "argument of a recursive call"
        )
        return scope.keep(op)
    return rewrite_loop(scope, op) if op.node.op in WHILE_OPS else rewrite_branches(scope, op)
