"""Which axes of a workload's inputs vary, and which of them vary together."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import networkx as nx

from ...graph.workload import Traces


class InputAxis(NamedTuple):
    label: str
    axis: int

    def __str__(self) -> str:
        return f"axis {self.axis} of '{self.label}'"


class VaryingAxes:
    def __init__(self, traces: Traces) -> None:
        sizes: dict[tuple[InputAxis, str], dict[int, int]] = defaultdict(dict)
        for step, (number, feeds) in enumerate(traces.steps):
            for name, value in feeds.items():
                label = traces.programs[number].labels.get(name, name)
                for axis, size in enumerate(value.shape):
                    sizes[InputAxis(label, axis), name][step] = size
        equal: dict[tuple[int, ...], dict[InputAxis, None]] = defaultdict(dict)
        for (place, _), by_step in sizes.items():
            if len(set(by_step.values())) > 1:
                equal[tuple(by_step.values())][place] = None
        self._groups = {seen: list(axes) for seen, axes in equal.items()}
        self._families: Any = nx.utils.UnionFind()
        for seen, axes in self._groups.items():
            pattern = tuple(map(seen.index, seen))  # Sizes that change in step with each other.
            self._families.union(pattern, *(axis.label for axis in axes))

    def family(self, label: str) -> object:
        """Equal for inputs that vary together."""
        return self._families[label]

    def groups(self, labels: Collection[str]) -> list[Sequence[InputAxis]]:
        """The axes that have equal sizes in every call, for each size of these inputs."""
        return [axes for axes in self._groups.values() if any(a.label in labels for a in axes)]
