"""Lays a view out whole where dot can do that quickly, and otherwise one box at a time."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from .dot import run_dot, straight_line
from .geometry import Arc, Box, Placement, Rect, Route
from .narrowing import clear_box_sides

MOST_CARDS_WHOLE = 300
MOST_SKIPPED_RANKS = 2200
"""dot's time follows the ranks that edges skip, far more than the number of cards."""
DEADLINE_SECONDS = 4.0


def arrange(root: Box, arcs: Sequence[Arc], sideways: bool = False) -> Placement:
    """Places everything inside `root`. Laid out by box, edges stop at the boxes' borders."""
    if not root.children:
        return Placement()
    cards = [box.id for box in root.walk() if not box.children]
    if len(cards) <= MOST_CARDS_WHOLE:
        for tried in ([*arcs, *clear_box_sides(root, arcs)], arcs):
            if _skipped_ranks(cards, tried) <= MOST_SKIPPED_RANKS:
                whole = run_dot(root, tried, sideways, DEADLINE_SECONDS)
                return whole or _by_box(root, arcs, sideways)
    return _by_box(root, arcs, sideways)


def _skipped_ranks(cards: Sequence[int], arcs: Sequence[Arc]) -> int:
    """An estimate, from the longest path to each card. A cycle is entered at its first card."""
    followers = defaultdict(list)
    waiting = dict.fromkeys(cards, 0)
    for arc in arcs:
        followers[arc.source].append(arc.target)
        waiting[arc.target] += 1
    has_input = {card for card, count in waiting.items() if count}
    ranks = dict.fromkeys(cards, 0)
    ready = [card for card in cards if card not in has_input]
    while waiting:
        card = ready.pop() if ready else next(iter(waiting))
        del waiting[card]
        for follower in followers[card]:
            if follower in waiting:
                ranks[follower] = max(ranks[follower], ranks[card] + 1)
                waiting[follower] -= 1
                if not waiting[follower]:
                    ready.append(follower)
    # dot pulls a card with no input down to its first reader.
    for card in ranks.keys() - has_input:
        ranks[card] = min((ranks[follower] for follower in followers[card]), default=1) - 1
    return sum(max(abs(ranks[arc.target] - ranks[arc.source]) - 1, 0) for arc in arcs)


def _by_box(root: Box, arcs: Sequence[Arc], sideways: bool) -> Placement:
    boxes = [box for box in root.walk() if box.children]
    bundles = _between_siblings(root, arcs)
    inside: dict[int, Placement] = {}
    sizes: dict[int, Box] = {}
    for box in reversed(boxes):
        flat = box._replace(children=tuple(sizes.get(child.id, child) for child in box.children))
        placed = inside[box.id] = _flat(flat, list(bundles[box.id]), sideways)
        extent = Rect.around(placed.rects.values())
        turns = [point for route in placed.routes for point in route.points]
        width = max([extent.right, box.width, *(x for x, _ in turns)])
        height = max([extent.bottom, *(y for _, y in turns)])
        sizes[box.id] = Box(box.id, width + 2 * box.padding, height + box.height + 2 * box.padding)

    whole = Placement()
    for box in boxes:
        corner = whole.rects.get(box.id, Rect(0, 0, 0, 0))
        dx, dy = corner.x + box.padding, corner.y + box.padding + box.height
        whole.rects.update((i, rect.moved(dx, dy)) for i, rect in inside[box.id].rects.items())
        for (arc,), points in inside[box.id].routes:
            whole.routes.append(Route(tuple(bundles[box.id][arc]), points).moved(dx, dy))
    return whole


def _between_siblings(root: Box, arcs: Sequence[Arc]) -> Mapping[int, Mapping[Arc, list[Arc]]]:
    """By box: the arcs between its children, each with the arcs between cards that it carries."""
    paths: dict[int, tuple[int, ...]] = {root.id: (root.id,)}
    for box in root.walk():
        paths.update((child.id, (*paths[box.id], child.id)) for child in box.children)
    bundles: dict[int, dict[Arc, list[Arc]]] = defaultdict(lambda: defaultdict(list))
    for arc in arcs:
        source, target = paths[arc.source], paths[arc.target]
        fork = next(depth for depth, box in enumerate(source) if box != target[depth])
        bundles[source[fork - 1]][Arc(source[fork], target[fork], arc.is_drawn)].append(arc)
    return bundles


def _flat(box: Box, arcs: Sequence[Arc], sideways: bool) -> Placement:
    is_easy = _skipped_ranks([card.id for card in box.children], arcs) <= MOST_SKIPPED_RANKS
    return (
        (is_easy and run_dot(box, arcs, sideways, DEADLINE_SECONDS))
        or run_dot(box, arcs, sideways, DEADLINE_SECONDS, hasty=True)
        or _grid(box.children, arcs)
    )


def _grid(cards: Sequence[Box], arcs: Sequence[Arc]) -> Placement:
    """The last resort, which needs no Graphviz."""
    placement, gap, top = Placement(), 30, 0.0
    columns = math.ceil(math.sqrt(len(cards) / 3))
    for start in range(0, len(cards), columns):
        row, left = cards[start : start + columns], 0.0
        for card in row:
            placement.rects[card.id] = Rect(left, top, card.width, card.height)
            left += card.width + gap
        top += max(card.height for card in row) + gap
    placement.routes = [Route((a,), straight_line(a, placement)) for a in arcs if a.is_drawn]
    return placement
