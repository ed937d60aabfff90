"""Chooses the groups that are open: the user's, and enough others to show the architecture."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator

from ...graph.ordering import post_order
from .groups import Hierarchy
from .members import Group, Member
from .repeats import unnumbered

MOST_ITEMS = 2500
"""The most items in view. No group opens past this many, whoever asks."""
OPEN_UP_TO = 32
"""The most that a large graph opens to by itself, if it has an outline with no more."""
_SCREEN = 1150
"""In pixels of the picture: what a laptop's canvas holds, at a zoom that can still be read."""
_CARD, _FOLDED, _BOX = 65, 75, 45
"""About how much each adds to the length of the picture."""
_LEAST_SHARE, _MAIN_SHARE = 0.2, 0.6


def open_groups(
    hierarchy: Hierarchy, opened: Collection[str], closed: Collection[str]
) -> frozenset[Group]:
    """The groups that the user opened, and those that open by themselves and were not closed."""
    automatic = _architecture(hierarchy) if hierarchy.is_large else set()
    automatic.update(group for key in opened for group in hierarchy.groups_leading_to(key))
    chosen, work, shown = set(), [hierarchy.root], 0
    for group in work:
        chosen.add(group)
        shown += len(hierarchy.children(group))
        if shown > MOST_ITEMS:
            break
        for child in _inner_groups(hierarchy, group):
            is_due = child.kind != "fold" and (
                not hierarchy.is_large or child in automatic or _is_all_of(hierarchy, group, child)
            )
            if child.key not in closed and (child.key in opened or is_due):
                work.append(child)
    return frozenset(chosen)


def _architecture(hierarchy: Hierarchy) -> set[Group]:
    """The groups on the way into the model, as far as all stays on one screen."""
    flow, root = hierarchy.flow, hierarchy.root
    has_products = flow.products(root) > 1

    def work(group: Group) -> int:
        return flow.products(group) if has_products else len(flow.essence(group))

    total, chosen, parent = work(root) or 1, {root}, root
    while group := _main_part(hierarchy, parent, lambda group: work(group) / total):
        trial = {*chosen, group}
        items = sum(len(hierarchy.children(each)) for each in trial)
        fits = items <= OPEN_UP_TO and _length(hierarchy, root, trial) <= _SCREEN
        if not (fits or (work(group) / total > _MAIN_SHARE and _says_little(hierarchy, chosen))):
            break
        chosen, parent = trial, group
    return chosen


def _main_part(
    hierarchy: Hierarchy, parent: Group, share: Callable[[Group], float]
) -> Group | None:
    """The first child with much of the work, so a forward pass and not its gradients.

    One of a numbered or like set is passed over, since the set says more than its inside would.
    """
    groups = list(_inner_groups(hierarchy, parent))
    titles = Counter(unnumbered(group.title) for group in groups)
    earlier = 0.0
    for group in groups:
        least = _MAIN_SHARE if titles[unnumbered(group.title)] > 2 else _LEAST_SHARE
        may_open = group.kind not in ("fold", "series", "plumbing")
        if may_open and group not in hierarchy.likenesses(parent) and share(group) >= least:
            return group
        earlier += share(group)
        if earlier >= _LEAST_SHARE:
            break
    return None


def _says_little(hierarchy: Hierarchy, opened: Collection[Group]) -> bool:
    """Whether there is hardly more to see than one card for the whole model."""
    groups = (child for group in opened for child in _inner_groups(hierarchy, group))
    return sum(g not in opened and g.kind not in ("plumbing", "ends") for g in groups) < 3


def _length(hierarchy: Hierarchy, child: Member, opened: Collection[Group]) -> int:
    """An estimate, from the longest path through it."""
    if isinstance(child, str) or child not in opened:
        return _CARD if isinstance(child, str) else _FOLDED
    children, reads = hierarchy.children(child), hierarchy.reads(child)
    ends = [0] * len(children)
    for index in post_order(range(len(children)), reads.__getitem__):
        start = max((ends[source] for source in reads[index]), default=0)
        ends[index] = start + _length(hierarchy, children[index], opened)
    return max(ends, default=0) + (0 if child is hierarchy.root else _BOX)


def _is_all_of(hierarchy: Hierarchy, group: Group, child: Group) -> bool:
    """Whether opening the group would show just this card, and plumbing."""
    others = (other for other in hierarchy.children(group) if other is not child)
    return child.kind != "plumbing" and all(
        isinstance(other, Group) and other.kind == "plumbing" for other in others
    )


def _inner_groups(hierarchy: Hierarchy, group: Group) -> Iterator[Group]:
    return (child for child in hierarchy.children(group) if isinstance(child, Group))
