"""The module in one dumped file, which is parsed on demand and soon forgotten."""

import functools
import threading
import weakref
from collections import deque
from collections.abc import Callable

from ...analysis.hlo.census import Census
from ...formats.hlo import HloFile
from ...graph.hlo import HloGraph, flatten
from ...graph.hlo.flattening import FindOrigin

_RECENT: deque[HloGraph] = deque(maxlen=4)
"""The last graphs made. Any other lives only as long as something, such as a picture, holds it."""


class Fleeting:
    """A graph that is made again if it has been forgotten."""

    def __init__(self, make: Callable[[], HloGraph]) -> None:
        self._make, self._lock = make, threading.Lock()
        self.peek: Callable[[], HloGraph | None] = lambda: None
        """Gives the graph if it is in memory."""

    def __call__(self) -> HloGraph:
        with self._lock:
            graph = self.peek()
            if graph is None:
                graph = self._make()
                self.peek = weakref.ref(graph)
                _RECENT.append(graph)
            return graph


class Snapshot:
    def __init__(
        self, file: HloFile, find_origin: FindOrigin | None, known: HloGraph | None
    ) -> None:
        """`known` is its graph, if that has been read already."""
        self.file = file
        self.graph = Fleeting(
            lambda: flatten(file.parse(), find_origin) if known is None else known
        )

    @functools.cached_property
    def census(self) -> Census:
        graph = self.graph.peek()
        return Census.of(self.file.parse() if graph is None else graph.module)
