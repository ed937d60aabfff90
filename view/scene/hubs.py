"""Replaces a hub's edges by chips on its neighbours.

Its long edges would cost more to lay out than all the rest, and hide the rest too.
"""

from collections import Counter
from collections.abc import Callable, Mapping

from ..diff.union import Union
from .outline import Item, Link, Outline

_MOST_LINES = {"node": 14, "group": 5, "control": 3, "weights": 1}
"""How many links of each sort may meet at one side of an item before they become chips."""


def turn_hubs_into_chips(outline: Outline) -> None:
    """A hub keeps the line to its nearest neighbour, and any card its only line in or out."""
    place, union = outline.hierarchy.place, outline.hierarchy.excerpt.union
    sorts = {link: _sort(link, union) for link in outline.links if link.kind != "back"}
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
