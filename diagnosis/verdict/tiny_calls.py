"""Finds the host loops that call clusters too small to be worth a call."""

import math
from collections import Counter

from ...graph import Graph
from ...graph.wording import counted, listed
from ...runtime.results import RunResult
from . import advice
from .findings import Finding

_FEW_ELEMENTS = 256
"""Arithmetic on no more than this takes far less time than a call of XLA does."""
_MANY_CALLS = 50
"""How many tiny calls in one step make a finding."""


def tiny_calls(result: RunResult, graph: Graph) -> list[Finding]:
    """One finding, or none, for the clusters that a step keeps calling on next to nothing."""
    tiny = {
        name
        for name, uses in result.signatures.items()
        if all(
            sum(math.prod(entry.shape) for entry in use.entries) <= _FEW_ELEMENTS for use in uses
        )
    }
    calls = (
        Counter({n: c.calls for n, c in step.clusters.items() if n in tiny and c.calls > 1})
        for step in result.steps
    )
    worst = max(calls, key=Counter.total)
    if worst.total() < _MANY_CALLS:
        return []
    names = [name for name, _ in worst.most_common()]
    member = next(iter(graph.clusters.get(names[0], ())), names[0])
    message = (
        f"A loop on the host makes {counted(worst.total(), 'tiny call')} in one step, to "
        f"{listed(names)}. Each takes at most {_FEW_ELEMENTS} elements, so calling XLA costs more "
        "than the arithmetic that it speeds up."
    )
    return [Finding("tiny-calls", message, (), member, (member,), advice.COMPILE_LOOP, names[0])]
