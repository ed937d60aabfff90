"""What is written on each card, and so how large it is. No analysis can change a card's size."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...graph import FunctionRef, Graph, Node
from ...graph.wording import counted
from ..dialects import Dialect
from ..svg.markup import shorten, text_width
from .excerpt import Excerpt
from .groups import Hierarchy
from .members import THROUGH, Group
from .outline import Item, Link, Outline

TITLE_SIZE, SMALL_SIZE = 12.6, 10
"""For measuring. Titles are set at 12 pixels, but bold."""
TEXT_LEFT, MARGIN = 35, 9
HEAD_HEIGHT, FOLDED_HEAD_HEIGHT, ROW_HEIGHT = 38, 48, 15
HEADING_HEIGHT = 30

_NARROWEST, _NARROWEST_FOLDED, _WIDEST = 128, 176, 250
_WIDEST_BLOCK = 360
_FEWEST_REPEATS = 3
_MOST_ROWS, _MOST_CHIPS = 5, 2
_PLAIN_KINDS = ("value", "other", "shape", "layout", "math")


class Row(NamedTuple):
    """A line at the foot of a card: an inlined constant, a function or a hub's chip."""

    label: str
    value: str
    node: str | None = None
    function: str | None = None
    chip: Link | None = None


@dataclass(frozen=True, slots=True)
class CardLabel:
    title: str
    note: str
    width: float
    head: float
    """The height without the rows."""
    rows: Sequence[Row] = ()
    likeness: str = ""

    @property
    def height(self) -> float:
        return self.head + (ROW_HEIGHT * len(self.rows) + 5 if self.rows else 0)


def faces_of(outline: Outline) -> Mapping[Item, CardLabel]:
    faces = {}
    for item in outline.items:
        content = item.content
        if isinstance(content, str):
            faces[item] = _node_face(item, content, outline.hierarchy.excerpt)
        elif item.children:
            faces[item] = _heading(content, _likeness(item, content, outline.hierarchy))
        else:
            faces[item] = _folded_face(item, content, outline.hierarchy)
    return faces


def _node_face(item: Item, name: str, excerpt: Excerpt) -> CardLabel:
    union, dialect = excerpt.union, excerpt.union.dialect
    versions = [side[name] for side in (union.after, union.before) if name in side]
    operands = dict.fromkeys(ref.node for node in versions for ref in node.inputs)
    constants = [source for source in operands if source in excerpt.inlined]
    rows = [
        *_function_rows(versions[0], union.side_of(name)),
        *(Row(*dialect.operand_row(union.graph, c, versions), node=c) for c in constants),
    ]
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS - 1 :] = [Row(f"and {len(rows) - _MOST_ROWS + 1} more", "")]
    rows += _chip_rows(item)
    op_width = min(max(text_width(node.op, TITLE_SIZE) for node in versions), 200)
    room = _WIDEST - TEXT_LEFT - MARGIN - op_width
    short_name = dialect.short_name(versions[0], _scope_around(item))
    note = shorten(short_name, SMALL_SIZE, min(room, 110), keep_end=True)
    width = op_width + (text_width(note, SMALL_SIZE) + 6 if note else 0)
    type_width = max(text_width(dialect.written_type(node), SMALL_SIZE) for node in versions)
    width = TEXT_LEFT + max(width, min(type_width, _WIDEST - TEXT_LEFT)) + MARGIN
    return _with_rows(CardLabel(versions[0].op, note, max(width, _NARROWEST), HEAD_HEIGHT), rows)


def _scope_around(item: Item) -> str:
    return item.parent.group.scope if item.parent and item.parent.group else ""


def _likeness(item: Item, group: Group, hierarchy: Hierarchy) -> str:
    """The parts of a series are counted with those beside it."""
    boxes = (box.group for box in item.lineage() if box is not item and box.group)
    around = next((box for box in boxes if box.kind != "series"), None)
    return str(hierarchy.likenesses(around).get(group, "")) if around else ""


def _repeats_inside(group: Group, hierarchy: Hierarchy) -> str:
    """If most of a group is children that are alike, how many those are."""
    if not hierarchy.is_large or group.kind not in ("scope", "block"):
        return ""
    if hierarchy.flow.products(group) < _FEWEST_REPEATS:  # It spares splitting an optimizer.
        return ""
    alike = hierarchy.likenesses(group)
    most = max((likeness.among for likeness in alike.values()), default=0)
    one = next((part for part, likeness in alike.items() if likeness.among == most), None)
    is_most = one and most >= _FEWEST_REPEATS and 2 * most * len(one.members) > len(group.members)
    return f"{most} alike inside" if is_most else ""


def _title(group: Group, room: float) -> str:
    """A title of two parts keeps the start of each."""
    joint = THROUGH if THROUGH in group.title else "/"
    first, _, last = group.title.rpartition(joint)
    if not first or text_width(group.title, TITLE_SIZE) <= room:
        return shorten(group.title, TITLE_SIZE, room, keep_end=True)
    room -= text_width(joint, TITLE_SIZE)
    last = shorten(last, TITLE_SIZE, max(room / 2, room - text_width(first, TITLE_SIZE)))
    first = shorten(first, TITLE_SIZE, room - text_width(last, TITLE_SIZE))
    return (first.removesuffix("…") if joint == THROUGH else first) + joint + last


def _function_rows(node: Node, graph: Graph) -> Iterator[Row]:
    if node.op in graph.functions:
        yield Row("calls", node.op, function=node.op)
    for attr, value in sorted(node.attrs.items()) if graph.functions else ():
        for ref in value if isinstance(value, tuple) else (value,):
            if isinstance(ref, FunctionRef) and ref.name in graph.functions:
                yield Row(attr.removesuffix("_branch"), ref.name, function=ref.name)


def _chip_rows(item: Item) -> list[Row]:
    rows = []
    for link in item.chips[:_MOST_CHIPS]:
        arrow, hub = ("from", link.source) if link.target is item else ("to", link.target)
        title = hub.content if isinstance(hub.content, str) else hub.content.title
        rows.append(Row(arrow, title, chip=link))
    if len(item.chips) > _MOST_CHIPS:
        rows.append(Row(f"and {len(item.chips) - _MOST_CHIPS} more links", ""))
    return rows


def _folded_face(item: Item, group: Group, hierarchy: Hierarchy) -> CardLabel:
    title = _title(
        group, (_WIDEST_BLOCK if group.kind == "block" else _WIDEST) - TEXT_LEFT - MARGIN
    )
    width = max(TEXT_LEFT + text_width(title, TITLE_SIZE) + MARGIN, _NARROWEST_FOLDED)
    dialect, nodes = hierarchy.excerpt.union.dialect, hierarchy.excerpt.union.graph.nodes
    essence = hierarchy.flow.essence(group) if hierarchy.is_large else ()
    counts = Counter([nodes[name].op for name in essence]) or hierarchy.ops(group)
    ops = [op for op, _ in counts.most_common()]
    telling = min(ops, key=lambda op: _dullness(op, dialect), default="")
    note = f"{counted(hierarchy.size(group), dialect.noun)} · {group.note or telling}"
    width = max(width, min(TEXT_LEFT + text_width(note, SMALL_SIZE) + MARGIN, 210))
    note = shorten(note, SMALL_SIZE, width - TEXT_LEFT - MARGIN + 1)
    if likeness := _likeness(item, group, hierarchy) or _repeats_inside(group, hierarchy):
        both = text_width(note, SMALL_SIZE) + text_width(likeness, SMALL_SIZE)
        width = max(width, TEXT_LEFT + both + 2 * MARGIN)
    face = CardLabel(title, note, width, FOLDED_HEAD_HEIGHT, likeness=likeness)
    return _with_rows(face, _chip_rows(item))


def _dullness(op: str, dialect: Dialect) -> tuple[bool, bool, bool]:
    kind = dialect.kind_of(op).name
    return kind != "matrix", kind in (*_PLAIN_KINDS, "control"), op in dialect.constant_ops


def _heading(group: Group, likeness: str) -> CardLabel:
    title, note = _title(group, _WIDEST), group.note or likeness
    width = text_width(title, TITLE_SIZE) + text_width(note, SMALL_SIZE) + 20
    return CardLabel(title, note, width, HEADING_HEIGHT)


def _with_rows(face: CardLabel, rows: Sequence[Row]) -> CardLabel:
    fitted, width = [], face.width
    for row in rows:
        label = shorten(row.label, SMALL_SIZE, 110)
        beside = text_width(label, SMALL_SIZE) + 2 * MARGIN + 10
        room = max(face.width, 200) - beside
        value = shorten(row.value, SMALL_SIZE, room, keep_end=row.node is None)
        fitted.append(row._replace(label=label, value=value))
        width = max(width, beside + text_width(value, SMALL_SIZE))
    return CardLabel(face.title, face.note, round(width), face.head, fitted, face.likeness)
