"""What `jitscope passes` says of XLA's own passes."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..formats import Model
from ..graph import JitscopeError
from ..graph.node import SourceLine
from ..graph.wording import counted, joined
from ..passes import Stage
from ..passes.hlo import XlaStage
from ..passes.hlo.following import (
    Appearance,
    Lifeline,
    appearances,
    first_stage_with,
    follow,
    say_first,
)
from .terminal import say


def dump_notes(model: Model) -> list[str]:
    if not (model.dump and model.module):
        return [
            *model.notes,
            "This is one module. For XLA's passes, open the folder that it dumped.",
        ]
    which = f"This is {model.module.id}, of {model.module.function}. --module chooses another."
    return [*model.notes, *[which] * (len(model.dump.modules) > 1)]


def counts_of(stage: XlaStage) -> dict[str, Any]:
    census = stage.census
    return {
        "pipelines": stage.pipelines,
        "summary": stage.summary,
        "opcodes": census.opcodes,
        "instructions": census.instructions,
        "fusions": census.fusions,
        "bytes": census.bytes,
        "renamed": stage.pairing.renamed,
    }


def outcome_of(stage: XlaStage) -> str:
    size = counted(stage.census.instructions, "instruction")
    if not stage.changed:
        return "no change" if stage.pipelines else size
    changed = len(stage.rewrite.changed)
    return (
        f"{len(stage.added):,} added, {len(stage.removed):,} removed, {changed:,} changed; {size}"
    )


@dataclass(frozen=True)
class _Followed:
    stages: Sequence[XlaStage]
    name: str
    source: SourceLine | None
    lifeline: Lifeline


@dataclass(frozen=True)
class Inquiry:
    """The answers to `--follow` and `--first`, for each module among the stages."""

    followed: Sequence[_Followed]
    query: str
    found: Sequence[tuple[Sequence[XlaStage], Sequence[Appearance]]]

    @staticmethod
    def of(stages: Sequence[Stage], name: str | None, query: str | None) -> "Inquiry":
        own = (stage for stage in stages if isinstance(stage, XlaStage))
        modules = [list(group) for _, group in itertools.groupby(own, lambda stage: stage.cluster)]
        if (name or query) and not modules:
            raise JitscopeError(
                "--follow and --first need XLA's passes. Give a dump, or add --xla."
            )
        followed = list(filter(None, (_follow(m, name.lstrip("%")) for m in modules if name)))
        if name and not followed:
            raise JitscopeError(f"No stage has an instruction named '{name}'.")
        return Inquiry(
            followed, query or "", [(m, appearances(m, query)) for m in modules if query]
        )

    def as_json(self) -> dict[str, Any]:
        follows = [
            {
                "cluster": item.stages[0].cluster,
                "source": item.source and item.source._asdict(),
                "passes": [_with_pass(item.stages, touch) for touch in item.lifeline.touches],
                "became": item.lifeline.became,
            }
            for item in self.followed
        ]
        firsts = [
            {"cluster": stages[0].cluster, "passes": [_with_pass(stages, step) for step in found]}
            for stages, found in self.found
        ]
        return {key: value for key, value in (("follow", follows), ("first", firsts)) if value}

    def tell(self) -> None:
        for item in self.followed:
            where = f", from {item.source}" if item.source else ""
            say(f"{_cluster(item.stages)}{item.name}{where}", bold=True)
            for touch in item.lifeline.touches:
                title = item.stages[touch.stage].title
                say(f"{touch.stage}. {title}: {touch.name}: {touch.reason}", 2)
            became = joined(item.lifeline.became)
            say(f"In the end it is {became}." if became else "In the end it is gone.", 2)
        for stages, found in self.found:
            say(_cluster(stages) + say_first(stages, self.query, found), bold=True)
            for step in found:
                say(
                    f"{step.stage}. {stages[step.stage].title}: {step.before:,} → {step.after:,}", 2
                )


def _follow(stages: Sequence[XlaStage], name: str) -> _Followed | None:
    if (index := first_stage_with(stages, name)) is None:
        return None
    source = stages[index].after[name].origin.source
    return _Followed(stages, name, source, follow(stages, index, name))


def _with_pass(stages: Sequence[XlaStage], record: Any) -> dict[str, Any]:
    """Its `stage` counts from the module's first."""
    return {"pass": stages[record.stage].name, **record._asdict()}


def _cluster(stages: Sequence[XlaStage]) -> str:
    return f"{stages[0].cluster}: " if stages[0].cluster else ""
