"""The stages of one dumped module. Each reads its files only when its graphs are asked for."""

import functools
from collections.abc import Iterator

from ...analysis.hlo.census import Census
from ...analysis.hlo.pairing import Pairing, pair_instructions
from ...formats import Model
from ...formats.hlo import DumpedModule, DumpStep
from ...graph.cancelling import stop_if_cancelled
from ...graph.hlo import HloGraph
from ...graph.hlo.flattening import FindOrigin
from ..base import Decision, Kind, PassResult, Stage
from .rewrites import HloRewrite
from .snapshots import Fleeting, Snapshot
from .summaries import summary_of

_SMALL_BYTES = 100_000
_NO_PAIRS = Pairing({}, {}, {}, {})
_NO_REWRITE = HloRewrite({}, {}, {}, {})
_UNSEEN = "Only the order, the header, metadata or a computation on scalars has changed."


class XlaStage(Stage):
    """Its `before` has each instruction under the name that it has afterwards."""

    def __init__(self, step: DumpStep, old: Snapshot, new: Snapshot, cluster: str | None) -> None:
        fields = {"name": step.name, "kind": Kind.XLA, "summary": summary_of(step)}
        vars(self).update(fields, cluster=cluster)
        self._step, self._old, self._new = step, old, new
        self._aligned = Fleeting(self._align)

    def __repr__(self) -> str:
        return f"XlaStage({self.name!r})"

    @property
    def before(self) -> HloGraph:
        return self._aligned() if self.changed else self.after

    @property
    def after(self) -> HloGraph:
        return self._new.graph()

    @property
    def result(self) -> PassResult:
        graph = self.after
        return PassResult(graph, self.decisions, tuple(filter(None, [graph.module.fault])))

    @property
    def pipelines(self) -> tuple[str, ...]:
        return self._step.pipelines

    @property
    def title(self) -> str:
        """Its name, after its pass's if it is a step inside one."""
        return f"{self.pipelines[-1]} ({self.name})" if self._step.kind == "part" else self.name

    @property
    def is_at_hand(self) -> bool:
        return self._new.file.size < _SMALL_BYTES

    @property
    def census(self) -> Census:
        return self._new.census

    @functools.cached_property
    def changed(self) -> bool:
        return self._old is not self._new

    @functools.cached_property
    def pairing(self) -> Pairing:
        return pair_instructions(self._old.graph(), self.after) if self.changed else _NO_PAIRS

    @functools.cached_property
    def rewrite(self) -> HloRewrite:
        if not self.changed:
            return _NO_REWRITE
        return HloRewrite.between(self.before, self.after, self.pairing)

    @functools.cached_property
    def decisions(self) -> tuple[Decision, ...]:
        found = tuple(self.rewrite.decisions())
        return found or ((Decision("The module", _UNSEEN),) if self.changed else ())

    @functools.cached_property
    def added(self) -> tuple[str, ...]:
        return tuple(self.rewrite.added)

    @functools.cached_property
    def removed(self) -> tuple[str, ...]:
        return tuple(self.rewrite.removed)

    def _align(self) -> HloGraph:
        return self._old.graph().renamed(self.pairing.alignment)


def xla_stages(
    module: DumpedModule,
    first: HloGraph | None = None,
    cluster: str | None = None,
    find_origin: FindOrigin | None = None,
) -> Iterator[XlaStage]:
    """The module as it came in, then each pass. `first` is that first graph, if it has been read.

    Where a pipeline begins or ends, XLA writes the module again: a stage only if it differs.
    """
    start, *steps = module.steps
    old = Snapshot(start.file, find_origin, first)
    yield XlaStage(start, old, old, cluster)
    for step in steps:
        stop_if_cancelled()
        new = old if step.file.is_same(old.file) else Snapshot(step.file, find_origin, None)
        if new is not old or step.kind != "border":
            yield XlaStage(step, old, new, cluster)
        old = new


def dumped_stages(model: Model) -> Iterator[XlaStage]:
    """The stages of a model that is HLO. A lone file has one."""
    assert isinstance(model.graph, HloGraph) and model.module
    return xla_stages(model.module, model.graph)
