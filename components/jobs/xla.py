"""Has the worker compile one cluster, for XLA's passes on it."""

from collections.abc import Sequence

from ...graph import JitscopeError
from ...graph.cancelling import stop_if_cancelled
from ...passes import Stage
from .runs import runs
from .tickets import Ticket, tickets

_POLL_S = 0.1


def through_xla(stages: Sequence[Stage], failure: JitscopeError | None) -> Sequence[Stage]:
    """XLA's stages after a cluster's compile-time ones. It waits for the worker."""
    from ...runtime.xla_passes import dump_cluster, stages_after

    if failure or not stages:
        raise failure or JitscopeError("This step compiles no cluster, so XLA runs no pass.")
    last = stages[-1]
    job = runs.worker.submit(dump_cluster, last.after, last.cluster, runs.device)
    tickets.add(Ticket("", "XLA's passes", "", job))
    try:
        while not (state := job.wait(_POLL_S)).finished:
            stop_if_cancelled()
    finally:
        job.cancel()
    if state.status != "done":
        raise state.error or JitscopeError("It was cancelled, to make way for another job.")
    return stages_after(last, state.result)
