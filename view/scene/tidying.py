"""Clears a group of a large graph of the small things that would hide its layers."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from ...graph.ordering import post_order
from ..dialects.base import ASIDE
from .flow import Flow
from .members import Group, Member, members_of

_MOST_INPUTS = 3
_SMALLEST_LAYER = _SHORTEST_RUN = 3
_MOST_LOOSE = 0.3
"""With more of its work in loose cards, those are what a group is about."""
_LEAST_NAMED = 0.15
"""The share of a plumbing card that a role needs to be in its title."""


def without_plumbing(
    flow: Flow, group: Group, children: Sequence[Member]
) -> tuple[list[Member], list[Member]]:
    """The children that are the model; then its inputs, its outputs and one group of plumbing."""
    sorts: dict[str | None, list[Member]] = defaultdict(list)
    for child in children:
        role = flow.role(child) if isinstance(child, str) or child.kind == "scope" else None
        sorts["plumbing" if role in ASIDE else role].append(child)
    model, inputs, outputs, plumbing = (sorts[s] for s in (None, "inputs", "outputs", "plumbing"))
    if not model:
        return list(children), []
    idle = _idle(flow, model, inputs, outputs)
    plumbing += idle
    model, outputs = ([child for child in some if child not in idle] for some in (model, outputs))
    if len(inputs) > _MOST_INPUTS:
        inputs = [group.gather("ends", f"inputs:{group.key}", "Inputs", inputs)]
    elif len(inputs) > 1:
        inputs = flow.by_first_use(inputs, model)  # Their lines then need not cross.
    if len(outputs) > 1:
        outputs = [group.gather("ends", f"outputs:{group.key}", "Outputs", outputs)]
    if plumbing:
        title = _plumbing_title(flow, plumbing)
        plumbing = [group.gather("plumbing", f"plumbing:{group.key}", title, plumbing)]
    return model, [*inputs, *outputs, *plumbing]


def adopting_strays(flow: Flow, children: Sequence[Member]) -> list[Member]:
    """A card on a way out of a scope and back into it, as a gradient's `AddN` is, joins it."""
    loose = _loose(flow, children)
    reads = flow.reads(children) if loose else []
    ordered = [i for i in post_order(sorted(loose), reads.__getitem__) if i in loose]
    # Sets of layers are bit masks: those just above each loose child, and those just below.
    above, below = dict.fromkeys(ordered, 0), dict.fromkeys(ordered, 0)
    for reader in ordered:
        for source in reads[reader]:
            above[reader] |= above.get(source, 1 << source)
    for reader in (*(i for i in range(len(reads)) if i not in loose), *reversed(ordered)):
        for source in reads[reader].keys() & loose:
            below[source] |= below.get(reader, 1 << reader)
    tidy = dict(enumerate(children))
    for stray in ordered:
        place = (above[stray] & below[stray]).bit_length() - 1
        if isinstance(home := tidy.get(place), Group) and home.kind == "scope":
            members = [*home.members, *members_of(tidy.pop(stray))]
            tidy[place] = dataclasses.replace(home, members=members)
    return list(tidy.values())


def with_loose_runs(flow: Flow, group: Group, children: Sequence[Member]) -> list[Member]:
    """The children, which are in order, with each chain of cards between layers made a run."""
    loose = _loose(flow, children)
    reads = flow.reads(children) if loose else []
    after = [0] * len(children)  # Cards that come after the same layers have none between them.
    for reader, sources in enumerate(reads):
        for source in sources:
            after[reader] |= after[source] | (0 if source in loose else 1 << source)
    pairs = ((s, r) for r in loose for s in reads[r] if s in loose and after[s] == after[r])
    tidy = dict(enumerate(children))
    for run in _joined(loose, pairs):
        if len(run) >= _SHORTEST_RUN:
            tidy[run[0]] = group.run([tidy.pop(index) for index in run])
    return [tidy[index] for index in sorted(tidy)]


def _loose(flow: Flow, children: Sequence[Member]) -> set[int]:
    """The cards and the tiny scopes, if layers do most of the work."""

    def is_loose(child: Member, size: int) -> bool:
        if isinstance(child, str):
            return not (flow.dialect.loop_role(flow.graph, child) or flow.products(child))
        return child.kind == "scope" and size < _SMALLEST_LAYER and not flow.products(child)

    sizes = [len(flow.essence(child)) for child in children]
    if sum(size for size in sizes if size < _SMALLEST_LAYER) > sum(sizes) * _MOST_LOOSE:
        return set()
    return {index for index, child in enumerate(children) if is_loose(child, sizes[index])}


def _idle(
    flow: Flow, model: Sequence[Member], inputs: Sequence[Member], outputs: Sequence[Member]
) -> Collection[Member]:
    """The loose children that no data joins to a layer or an input, such as a step counter."""
    everything = [*model, *outputs, *inputs]
    loose = _loose(flow, model)
    if len(loose) in (0, len(model)):
        return ()
    loose.update(range(len(model), len(model) + len(outputs)))
    reads = flow.reads(everything)
    pairs = ((source, reader) for reader, sources in enumerate(reads) for source in sources)
    parts = _joined(range(len(everything)), pairs)
    apart = ([everything[index] for index in part] for part in parts if loose.issuperset(part))
    return dict.fromkeys(child for part in apart if flow.is_closed(part) for child in part)


def _joined(items: Collection[int], pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The connected parts, each sorted."""
    parts = {item: [item] for item in items}
    for one, other in pairs:
        larger, smaller = sorted((parts[one], parts[other]), key=len, reverse=True)
        if larger is not smaller:
            larger += smaller
            parts.update(dict.fromkeys(smaller, larger))
    return [sorted(part) for item, part in parts.items() if part[0] == item]


def _plumbing_title(flow: Flow, parts: Sequence[Member]) -> str:
    names = (name for part in parts for name in members_of(part))
    roles: Mapping[str, int] = Counter(flow.roles.get(name, "housekeeping") for name in names)
    named = [role for role, count in roles.items() if count >= _LEAST_NAMED * sum(roles.values())]
    named.sort(key=lambda role: -roles[role])
    return "Shape arithmetic" if named == ["shapes"] else ", ".join(named[:2]).capitalize()
