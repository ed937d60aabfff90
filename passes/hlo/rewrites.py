"""What one of XLA's passes did to each instruction, worked out from its before and after."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...analysis.comparing import compare_nodes
from ...analysis.hlo.pairing import Pairing
from ...graph.hlo import HloGraph, HloNode
from ...graph.hlo.flattening import INSIDE
from ...graph.wording import counted, joined
from ..base import Decision

_NAMED = 6
_LONGEST_LINE = 300


@dataclass(frozen=True)
class HloRewrite:
    """One pass's changes, by aligned name. It holds no graph, so it can be kept for every pass."""

    added: Mapping[str, str]
    removed: Mapping[str, str]
    changed: Mapping[str, str]
    """Each by name, with a sentence."""
    filled: Mapping[str, Sequence[str]]
    """For each fusion or call, the instructions that came into it."""

    @staticmethod
    def between(before: HloGraph, after: HloGraph, pairing: Pairing) -> "HloRewrite":
        """`before` is aligned already."""
        old, new = before.nodes, after.nodes
        replaced = {pairing.shadowed.get(name, name): by for name, by in pairing.replaced.items()}
        added, changed, filled = {}, {}, defaultdict(list)
        for name, node in new.items():
            earlier = old.get(name)
            if earlier is None:
                source = pairing.copied.get(name)
                added[name] = f"a duplicate of {source}" if source else f"a new {_describe(node)}"
            elif lines := list(_changes(earlier, node, before, after)):
                changed[name] = "; ".join(lines)[:_LONGEST_LINE]
            around = str(node.get(INSIDE, ""))
            if around and new[around].is_box and (earlier is None or earlier.get(INSIDE) != around):
                filled[around].append(name)
        removed = {
            name: f"{_describe(node)}, "
            + (f"replaced by {replaced[name]}" if name in replaced else "removed")
            for name, node in old.items()
            if name not in new
        }
        return HloRewrite(added, removed, changed, dict(filled))

    def decisions(self) -> Iterator[Decision]:
        """A box speaks for the instructions that moved into it."""
        told = {*self.filled, *(name for names in self.filled.values() for name in names)}
        for box, members in self.filled.items():
            names = [*members[:_NAMED], *["more"] * (len(members) > _NAMED)]
            reason = f"takes in {counted(len(members), 'instruction')}: {joined(names)}"
            yield Decision(box, reason, True, read=tuple(members))
        for name, reason in self.removed.items():
            yield Decision(name, reason, True, removed=(name,))
        for name, reason in self.added.items():
            if name not in told:
                yield Decision(name, reason, True, added=(name,))
        for name, reason in self.changed.items():
            if name not in told:
                yield Decision(name, reason, True, read=(name,))


def _describe(node: HloNode) -> str:
    return f"{node.op} of {node.instruction.shape}"[:_LONGEST_LINE].removesuffix(" of ")


def _changes(old: HloNode, new: HloNode, before: HloGraph, after: HloGraph) -> Iterator[str]:
    if not (change := compare_nodes(old, new)):
        return
    was, now = old.get(INSIDE), new.get(INSIDE)
    if was != now:
        has_left = not now or (was and any(box.caller == now for box in old.boxes))
        box = before[was] if has_left else after[now]
        yield f"moved {'out of' if has_left else 'into'} the {box.op} {box.name}"
    yield from (str(field) for field in (*change.inputs, *change.attrs) if field.name != INSIDE)
