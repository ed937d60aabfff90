"""A live function and its calls, as its real traces or as one graph for all of them."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from ..diagnosis.proof.reference import Reference
from ..formats import Model, Selection, live, make_program
from ..formats.live.calls import BoundCall
from ..graph import JitscopeError, NDArray
from ..graph.workload import Traces
from ..runtime import RunOptions, run_traces
from ..runtime.workloads import NO_PASSES

_CANDIDATES = 50
"""How many of the latest traces are searched for the one nearest to a new one."""


def real_traces(
    function: Any,
    calls: Sequence[live.Call],
    selection: Selection,
    captures: live.Captures | None = None,
) -> Traces:
    tracer, captures = live.Tracer(function), captures or live.Captures()
    firsts: dict[Any, BoundCall] = {}
    groups: dict[tuple[Any, ...], list[BoundCall]] = {}
    order, shifts = [], {}
    for step, call in enumerate(map(tracer.follow, calls)):
        if firsts and call.concrete not in firsts:
            earlier = list(firsts.values())[: -_CANDIDATES - 1 : -1]
            shifts[step] = min(map(call.shifts_from, earlier), key=len)
        firsts.setdefault(call.concrete, call)
        key = (call.concrete, *map(id, call.variables.values()))
        groups.setdefault(key, []).append(call)
        order.append(list(groups).index(key))
    programs = (make_program(*_selected(own, selection, captures)) for own in groups.values())
    numbers = tuple(list(firsts).index(key[0]) for key in groups)
    return Traces(tuple(programs), tuple(order), numbers, tracer.count, shifts)


def one_graph(
    function: Any,
    calls: Sequence[live.Call],
    selection: Selection,
    captures: live.Captures | None = None,
) -> tuple[Model, Selection]:
    """A size that differs between the calls is left unknown.

    Python that reads such a size may then trace another program, so in that case the graph must
    give what the real traces give.
    """
    tracer, captures = live.Tracer(function), captures or live.Captures()
    concrete, reads = tracer.generalize(calls)
    model, chosen = _selected([tracer.bind(concrete, call) for call in calls], selection, captures)
    if not reads:
        return model, chosen
    real = run_traces(real_traces(function, calls, selection, captures), NO_PASSES, RunOptions())
    if not Reference(make_program(model, chosen)).judge(real.outputs).agrees:
        raise JitscopeError(
            f"{reads[0]} reads a size that varies, and one graph for all sizes would give other "
            "results. Use tf.shape there. `explain` and `run` follow each trace as it is."
        )
    note = f"{reads[0]} reads a size that varies. This graph was checked only on the given calls."
    return dataclasses.replace(model, notes=(note,)), chosen


def _selected(
    calls: Sequence[BoundCall], selection: Selection, captures: live.Captures
) -> tuple[Model, Selection]:
    """For calls of one concrete function, on the same variables."""
    first = calls[0]
    model = live.read_concrete_function(first.concrete, captures, first.variables)
    model = dataclasses.replace(model, labels=first.labels)
    feeds: dict[str, NDArray] = {
        f"{step}/{name}": value
        for step, call in enumerate(calls)
        for name, value in call.feeds.items()
    }
    if not feeds:
        return model, dataclasses.replace(selection, steps=len(calls))
    return model, dataclasses.replace(selection, feeds=feeds)
