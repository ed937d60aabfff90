"""While, If and Case as `lax.while_loop` and `lax.switch`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ...analysis.invariance import is_loop_invariant
from ...graph.facts import CASE_OPS, IF_OPS, WHILE_OPS
from ...graph.functions import callees
from ...ops import Array
from ...ops.core.context import is_static
from ...passes.xla.constant_arguments import RUN_TIME_INPUTS, chosen_branch
from .checks import is_sound, no_failure
from .layouts import Layout, in_layout, joined, layout_of
from .lowering import Lowering, Runs, TracedBody, TracingContext

T = TypeVar("T")
_Outcome: TypeAlias = tuple[list[Any], Array, Runs]
"""What leaves a body or a branch: its values, the record of a failed check, and the runs."""


class _Widened(Exception):
    """A list turned out to need more than the loop or branch that was traced so far gives it."""


def _while(op: TracingContext, inputs: list[Any]) -> list[Any]:
    """Lowers a While. Only the variables that change are carried, so the others stay constant."""
    scope, cond, body = op.scope, op.attr("cond").name, op.attr("body").name
    given = _arguments(op, inputs)
    carried = [i for i in range(len(given)) if not is_loop_invariant(scope.graph, body, i)]
    layouts = [layout_of(given[index]) for index in carried]
    has_checks = {}

    def run(function: str, state: Sequence[Any], runs: Runs) -> TracedBody:
        inner = scope.call(op.node, function, _overlaid(given, carried, state), runs)
        has_checks[function] = inner.has_checks
        return inner

    def goes_on(carry: _Outcome) -> Array:
        state, failure, runs = carry
        inner = run(cond, state, runs)
        return _truth(inner.results[0]) & is_sound(failure) & is_sound(inner.failure())

    def step(carry: _Outcome) -> _Outcome:
        state, _, runs = carry
        inner = run(body, state, runs and run(cond, state, runs).runs)
        results = inner.results
        state = [results[index] for index in carried]
        fault = "loop variable {} enters as {} but becomes {}, and XLA needs one shape for it"
        if _widen(op, layouts, state, carried, fault):
            raise _Widened
        return list(map(in_layout, state, layouts)), inner.failure(), inner.runs

    def loop() -> Any:
        start = (scope.on_device(given[index]) for index in carried)
        carry: _Outcome = list(map(in_layout, start, layouts)), no_failure(), scope.runs
        return lax.while_loop(goes_on, step, carry)

    state, failure, runs = _until_settled(loop)
    if has_checks[body]:
        scope.add_failure(failure)
    if has_checks[cond] or runs:
        # A condition returns only its verdict, so all else comes from asking it once more.
        last = run(cond, state, runs)
        scope.runs = last.runs
        if last.has_checks:
            scope.add_failure(last.failure())
    return _overlaid(inputs, carried, state)


def _conditional(op: TracingContext, inputs: list[Any]) -> list[Any]:
    scope, branches = op.scope, [callee.function for callee in callees(op.node)]
    selector, *given = _arguments(op, inputs)
    if op.node.op in IF_OPS:
        selector = _truth(selector)
    if is_static(selector):
        inner = scope.call(op.node, chosen_branch(op.node, selector), given, scope.runs)
        scope.runs = inner.runs
        if inner.has_checks:
            scope.add_failure(inner.failure())
        return [inner[ref] for ref in inner.graph.outputs]

    layouts: list[Layout] = []
    has_checks = {}

    def branch(function: str) -> _Outcome:
        inner = scope.call(op.node, function, given, scope.runs)
        has_checks[function] = inner.has_checks
        results = inner.results
        if not layouts:
            layouts.extend(map(layout_of, results))
        fault = "output {} is {} in one branch but {} in another"
        if _widen(op, layouts, results, range(len(results)), fault):
            raise _Widened
        return list(map(in_layout, results, layouts)), inner.failure(), inner.runs

    def switch() -> Any:
        traced = [functools.partial(branch, function) for function in branches]
        if op.node.op in IF_OPS:
            return lax.cond(selector, *traced)
        # `lax.switch` sends a negative index to the first branch, TensorFlow to the last.
        index = selector.reshape(())
        return lax.switch(jnp.where(index < 0, len(traced) - 1, index), traced)

    results, failure, scope.runs = _until_settled(switch)
    if any(has_checks.values()):
        scope.add_failure(failure)
    return list(results)


def _arguments(op: TracingContext, inputs: Sequence[Any]) -> list[Any]:
    """The inputs, with those that TensorFlow would not let in as constants made run-time values."""
    hidden = op.node.get(RUN_TIME_INPUTS, ())
    return [
        lax.optimization_barrier(value) if slot in hidden else value  # type: ignore[no-untyped-call]
        for slot, value in enumerate(inputs)
    ]


def _overlaid(values: Sequence[Any], indices: Sequence[int], news: Sequence[Any]) -> list[Any]:
    replaced = dict(zip(indices, news, strict=True))
    return [replaced.get(index, value) for index, value in enumerate(values)]


def _truth(value: Array) -> Array:
    """A condition as a boolean: a scalar is true unless zero, any other tensor unless empty."""
    if value.ndim:
        return np.asarray(value.size > 0)
    return value.astype(bool) if isinstance(value, jax.Array) else np.asarray(bool(value.item()))


def _widen(
    op: TracingContext,
    layouts: list[Layout],
    values: Sequence[Any],
    numbers: Sequence[int],
    fault: str,
) -> bool:
    """Makes each layout hold its value too. Says whether one had to change."""
    before = list(layouts)
    for position, (number, found) in enumerate(zip(numbers, map(layout_of, values), strict=True)):
        both = joined(layouts[position], found)
        if both is None:
            raise op.error(fault.format(number, layouts[position], found))
        layouts[position] = both
    return layouts != before


def _until_settled(attempt: Callable[[], T]) -> T:
    """A layout widens at most twice, so this ends."""
    while True:
        try:
            return attempt()
        except _Widened:
            continue


LOWERINGS: dict[str, Lowering] = {
    **dict.fromkeys(WHILE_OPS, _while),
    **dict.fromkeys(IF_OPS | CASE_OPS, _conditional),
}
