"""Pairs the instructions before a pass with those after it.

A name that stays is a pair, but fusion and inlining copy instructions under new names. A copy
computes the same value from the same values, so numbering the values finds it. Metadata is only
a hint, since many instructions share one `op_name` and some have none.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from ...graph.hlo import HloGraph, HloNode
from ...graph.hlo.shapes import without_layout
from ...graph.hlo.vocabulary import CALLING_ATTRIBUTES

_CANDIDATES = 32
"""How many instructions of one value are looked through for the likeliest."""


@dataclass(frozen=True)
class Pairing:
    """An instruction that is in none of these has kept its name, or is simply new or gone."""

    renamed: Mapping[str, str]
    """New names by old name."""
    copied: Mapping[str, str]
    """For each further copy of an instruction, the old name of that one."""
    replaced: Mapping[str, str]
    """For an instruction that is gone, what its readers read now."""
    shadowed: Mapping[str, str]
    """For one that is gone and whose name another has taken, a name to draw it under."""

    @property
    def alignment(self) -> dict[str, str]:
        """The renaming after which one name means one instruction on both sides."""
        return {**self.renamed, **self.shadowed}


def pair_instructions(before: HloGraph, after: HloGraph) -> Pairing:
    kept = {name for name, node in after.nodes.items() if _is_kept(before.nodes.get(name), node)}
    sources = _Values(before, after, kept).sources()
    successors = {name: name for name in kept}
    copied = {}
    for name in (name for name in after.nodes if name in sources and name not in kept):
        if successors.setdefault(sources[name], name) != name:
            copied[name] = sources[name]
    replaced = {}
    for old, new in _replacements(before, after, successors):
        if new not in sources and before.nodes[old].op == after.nodes[new].op:
            successors[old], sources[new] = new, old
        else:
            replaced[old] = new
    gone = (name for name in before.nodes if name not in successors)
    return Pairing(
        {old: new for old, new in successors.items() if old != new},
        copied,
        replaced,
        {name: f"{name} (before)" for name in gone if name in after.nodes},
    )


def _is_kept(old: HloNode | None, new: HloNode) -> bool:
    """Over several passes, XLA may give a freed name to another instruction."""
    if old is None or old.op != new.op:
        return False
    was, now = old.instruction.op_name, new.instruction.op_name
    return now.endswith(was) or not now or old.inputs == new.inputs


class _Values:
    """Numbers the values of both graphs. A number is the first old instruction that has it."""

    def __init__(self, before: HloGraph, after: HloGraph, kept: set[str]) -> None:
        self._before, self._after, self._kept = before.nodes, after.nodes, kept
        self._old: dict[str, str] = {}
        self._new: dict[str, str] = {}
        self._lost: dict[str, list[HloNode]] = defaultdict(list)
        self._hinted: dict[Hashable, list[str]] = defaultdict(list)
        self._guessed: dict[str, str] = {}
        if len(kept) < len(after):
            self._number()

    def _number(self) -> None:
        numbers: dict[Hashable, str] = {}
        for name, node in self._before.items():
            self._old[name] = numbers.setdefault(_value(node, self._old), name)
            if name not in self._kept:
                self._lost[self._old[name]].append(node)
                for hint in _hints(node, self._old):
                    self._hinted[hint].append(name)
        for name, node in self._after.items():
            if name in self._kept:
                self._new[name] = self._old[name]
            elif number := numbers.get(_value(node, self._new)):
                self._new[name] = number
            elif guess := self._guess(node):
                self._new[name], self._guessed[name] = self._old[guess], guess

    def _guess(self, node: HloNode) -> str | None:
        """The one lost instruction that it resembles, though its operands or attributes differ."""
        candidates = (self._hinted.get(hint, ()) for hint in _hints(node, self._new))
        return next((names[0] for names in candidates if len(names) == 1), None)

    def sources(self) -> dict[str, str]:
        """The old instruction behind each new one. Of several with one value, a reader knows."""
        sources = {name: name for name in self._kept}
        for name, node in reversed(list(self._after.items())):
            if name in self._new and name not in sources:
                sources[name] = self._guessed.get(name) or self._likeliest(node)
            if name in sources:
                for new, old in zip(node.inputs, self._before[sources[name]].inputs, strict=False):
                    if self._new.get(new.node) == self._old.get(old.node, ""):
                        sources.setdefault(new.node, old.node)
        return sources

    def _likeliest(self, node: HloNode) -> str:
        lost, op_name = self._lost[self._new[node.name]], node.instruction.op_name
        if not lost:
            return self._new[node.name]
        places = range(len(lost) - 1, max(len(lost) - _CANDIDATES, 0) - 1, -1)
        place = next((i for i in places if lost[i].instruction.op_name == op_name), -1)
        return (lost.pop(place) if len(lost) > 1 else lost[0]).name


def _value(node: HloNode, numbers: Mapping[str, str]) -> Hashable:
    """A computation may be cloned under another name, so those that it calls do not count."""
    item = node.instruction
    attributes = [pair for pair in item.attributes.items() if pair[0] not in CALLING_ATTRIBUTES]
    operands = [numbers.get(ref.node) for ref in node.inputs]
    return node.op, without_layout(item.shape), item.literal, *attributes, *operands


def _hints(node: HloNode, numbers: Mapping[str, str]) -> Iterator[Hashable]:
    """What an instruction may keep when its value's number does not stay, the surest first."""
    if node.op == "parameter" and not node.inputs:
        yield node.instruction.literal
    if op_name := node.instruction.op_name:
        yield node.op, op_name, without_layout(node.instruction.shape)
        if node.inputs and node.inputs[0].node in numbers:
            yield node.op, op_name, numbers[node.inputs[0].node], 0
        yield node.op, op_name


def _replacements(
    before: HloGraph, after: HloGraph, successors: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Each lost instruction, with what stands in its place. `successors` may grow meanwhile."""
    seen: set[str] = set()

    def changed(old: Iterable[str], new: Iterable[str]) -> Iterator[tuple[str, str]]:
        was, now = list(old), list(new)
        moved = {successors.get(name) for name in was}
        for left, right in zip(was, now, strict=False) if len(was) == len(now) else ():
            if left not in successors and left not in seen and right not in moved:
                seen.add(left)
                yield left, right

    yield from changed(before.ends, after.ends)
    for name, node in reversed(list(before.nodes.items())):
        if name in successors:
            if node.inputs != (inputs := after.nodes[successors[name]].inputs):
                yield from changed((ref.node for ref in node.inputs), (ref.node for ref in inputs))
        elif node.is_box and node.inputs[0].node in successors:
            yield name, successors[node.inputs[0].node]
