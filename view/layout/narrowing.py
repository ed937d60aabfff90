"""Trades width for height. Left alone, dot puts all that it can in one long row."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from .geometry import Arc, Box

_ROW = 4
"""How many sources or sinks of one card stand side by side."""
_MOST_STEPS = 6
_SMALL_PART, _SMALL_BOX = 8, 24
_MOST_ARCS_A_SIDE, _MOST_ARCS = 48, 100
"""An undrawn arc costs dot as much as any other."""


def stack_loose_parts(root: Box, arcs: Sequence[Arc]) -> Iterator[Arc]:
    """Undrawn arcs that set small parts, which no edge joins to the rest, in columns."""
    parts: dict[int, list[int]] = {box.id: [box.id] for box in root.walk()}
    for source, target, _ in arcs:
        larger, smaller = sorted((parts[source], parts[target]), key=len, reverse=True)
        if larger is not smaller:
            larger += smaller
            parts.update(dict.fromkeys(smaller, larger))
    sources, targets = {arc.source for arc in arcs}, {arc.target for arc in arcs}

    for box in root.walk():
        cards = dict.fromkeys(card.id for card in box.children if not card.children)
        own = (parts[card] for card in cards if parts[card][0] == card)
        loose = [p for p in own if len(p) <= _SMALL_PART and all(card in cards for card in p)]
        columns = max(2, round(math.sqrt(len(loose) / 2.5)))
        for upper, lower in zip(loose, loose[columns:], strict=False):
            last = next((card for card in upper if card not in sources), upper[0])
            yield from (Arc(last, first, False) for first in lower if first not in targets)


def stagger_fans(arcs: Sequence[Arc]) -> Mapping[Arc, int]:
    """Least lengths, in ranks, that set a card's many sources or sinks on several rows."""
    leaving: dict[int, list[Arc]] = defaultdict(list)
    entering: dict[int, list[Arc]] = defaultdict(list)
    for arc in arcs:
        leaving[arc.source].append(arc)
        entering[arc.target].append(arc)
    fans: dict[tuple[str, int], list[list[Arc]]] = defaultdict(list)
    for card, own in leaving.items():
        if card not in entering:
            fans["into", own[0].target].append(own)
    for card, own in entering.items():
        if card not in leaving:
            fans["from", own[0].source].append(own)

    lengths: dict[Arc, int] = {}
    for fan in fans.values():
        steps = min(math.ceil((len(fan) - 1) / _ROW), _MOST_STEPS)
        for index, own in enumerate(fan if steps > 1 else ()):
            lengths.update(dict.fromkeys(own, 1 + index % steps))
    return lengths


def clear_box_sides(root: Box, arcs: Sequence[Arc]) -> list[Arc]:
    """Undrawn arcs that put what feeds a small box above it, and what it feeds below it.

    A card that both reads from the box and leads back into it has to stay alongside.
    """
    added: list[Arc] = []
    for box in root.walk():
        inside = dict.fromkeys(card.id for card in box.walk() if not card.children)
        if len(added) > _MOST_ARCS:
            break
        if box is root or not box.children or len(inside) > _SMALL_BOX:
            continue
        added += _above(inside, arcs, added)
        added += _flipped(_above(inside, _flipped(arcs), _flipped(added)))
    return added


def _above(inside: Collection[int], arcs: Sequence[Arc], added: Sequence[Arc]) -> list[Arc]:
    followers = defaultdict(list)
    for source, target, _ in (*arcs, *added):
        followers[source].append(target)
    downstream, work = set(inside), list(inside)
    while work:
        fresh = set(followers[work.pop()]) - downstream
        downstream |= fresh
        work += fresh
    feeders = {a.source for a in arcs if a.target in inside and a.source not in downstream}
    fed = {arc.target for arc in arcs if arc.source in inside}
    tops = [card for card in inside if card not in fed]
    if len(feeders) * len(tops) > _MOST_ARCS_A_SIDE:
        return []
    return [Arc(feeder, top, False) for feeder in sorted(feeders) for top in tops]


def _flipped(arcs: Sequence[Arc]) -> list[Arc]:
    return [Arc(target, source, is_drawn) for source, target, is_drawn in arcs]
