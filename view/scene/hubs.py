"""Replaces the edges of hubs, and in a large graph those of plumbing, by chips.

Such long edges would cost more to lay out than all the rest, and hide the rest too.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

from ...graph.node import CONTROL
from ..dialects.base import ASIDE
from ..diff.union import Union
from .outline import Item, Link, Outline
from .repeats import LONGEST_SERIES

_MOST_LINES = {"node": 14, "group": LONGEST_SERIES, "control": 3, "weights": 1}
"""How many links of each sort may meet at one side of an item before they become chips."""
_MOST_GATHERED = 4


def turn_hubs_into_chips(outline: Outline) -> None:
    """A hub keeps the line to its nearest neighbour, and any card its only line in or out."""
    place, union = outline.hierarchy.place, outline.hierarchy.excerpt.union
    if outline.hierarchy.is_large:
        _hush_plumbing(outline)
        _hush_returns(outline)
        _hush_gatherers(outline)
    lines = (link for link in outline.links if link.kind != "back" and not link.is_chip)
    sorts = {link: _sort(link, union) for link in lines}
    from_hubs = _crowded(sorts, lambda link: link.source)
    to_hubs = [link for link in _crowded(sorts, lambda k: k.target) if sorts[link] != "weights"]
    from_hubs.sort(key=lambda link: -place(link.target.content))
    to_hubs.sort(key=lambda link: place(link.source.content))
    nearest = {
        *{link.source: link for link in from_hubs}.values(),
        *{link.target: link for link in to_hubs}.values(),
    }

    leaving = Counter(link.source for link in sorts)
    entering = Counter(link.target for link in sorts)
    bearers = [(link, link.target) for link in from_hubs] + [(k, k.source) for k in to_hubs]
    for link, bearer in bearers:
        is_needed = link in nearest or entering[link.target] == 1 or leaving[link.source] == 1
        if not (is_needed or link.is_chip):
            link.is_chip = True
            bearer.chips.append(link)
            leaving[link.source] -= 1
            entering[link.target] -= 1


def _hush_plumbing(outline: Outline) -> None:
    """Plumbing that is folded away has no lines. A node's own card names it in a chip."""
    roles = outline.hierarchy.flow.roles

    def hides(item: Item, name: str) -> bool:
        kind = item.group.kind if item.group else None
        # Whatever passes between clusters is worth seeing.
        return kind == "plumbing" or (kind not in (None, "cluster") and roles.get(name) in ASIDE)

    for link in outline.links:
        source, target = link.source, link.target
        wires = [wire for wire in link.wires if link.kind != "data" or wire.port != CONTROL]
        is_hidden = all(hides(source, w.source) or hides(target, w.target) for w in wires)
        if is_hidden and link.kind != "back":
            link.is_chip = True
            if link.kind == "data" and not target.group:
                target.chips.append(link)
            elif not source.group and roles.get(wires[0].source) in ASIDE:
                source.chips.append(link)


def _hush_returns(outline: Outline) -> None:
    """Of two groups that read each other, the later stays below, as a gradient below its layer."""
    place = outline.hierarchy.place
    lines = {(k.source, k.target): k for k in outline.links if k.kind != "back" and not k.is_chip}
    for (source, target), link in lines.items():
        is_mutual = source.group and target.group and (target, source) in lines
        if is_mutual and place(source.content) > place(target.content):
            link.is_chip = True
            target.chips.append(link)


def _hush_gatherers(outline: Outline) -> None:
    """A backward pass reads every layer. It keeps the line from the last, and lists the others."""
    entering = defaultdict(list)
    for link in outline.links:
        if link.kind != "back" and not link.is_chip:
            entering[link.target].append(link)
    leaving = Counter(link.source for links in entering.values() for link in links)
    for target, links in entering.items():
        if target.group and len(links) > _MOST_GATHERED:
            links.sort(key=lambda link: outline.hierarchy.place(link.source.content))
            for link in links[:-1]:
                if leaving[link.source] > 1:
                    link.is_chip = True
                    target.chips.append(link)
                    leaving[link.source] -= 1


def _crowded(sorts: Mapping[Link, str | None], end: Callable[[Link], Item]) -> list[Link]:
    """The links that meet too many others, in all or of their own sort, at that end."""
    in_all = Counter(map(end, sorts))
    alike = Counter((end(link), sort) for link, sort in sorts.items())
    return [
        link
        for link, sort in sorts.items()
        if in_all[end(link)] > _MOST_LINES["group" if end(link).group else "node"]
        or (sort and alike[end(link), sort] > _MOST_LINES[sort])
    ]


def _sort(link: Link, union: Union) -> str | None:
    if link.kind == "control":
        return "control"
    weights = (union.dialect.is_weight(union.graph, wire.source) for wire in link.wires)
    return "weights" if link.source.group and all(weights) else None
