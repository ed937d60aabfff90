"""The SVG of cards and boxes. Their colours are all in `assets/canvas/picture.css`."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator

from ..dialects import Dialect
from ..dialects.unwrapping import UnwrappedGraph
from ..diff.union import DiffStatus
from ..kinds import KINDS
from ..layout import Rect
from ..scene.labels import MARGIN, ROW_HEIGHT, SMALL_SIZE, TEXT_LEFT, TITLE_SIZE, CardLabel, Row
from ..scene.members import Group
from ..scene.outline import Item
from .marks import Marks
from .markup import element, escape, number, shorten, text, text_width

_SIGNS: dict[DiffStatus, str] = {"added": "+", "removed": "−", "changed": "~"}
_CONST_SIGN = "◆"
_BADGE_OVERHANG = 40
_CLOSED_ICON, _OPEN_ICON = "M8 6l4 4-4 4", "M11 13.5l3.5 3.5 3.5-3.5"

Badge = tuple[str, str]
"""Its text and its class."""


def draw_card(item: Item, marks: Marks) -> str:
    if isinstance(item.content, str):
        return _node_card(item, item.content, marks)
    return _folded_card(item, item.content, marks)


def classes(*names: str | None, **flags: object) -> str:
    chosen = (name.replace("_", "-") for name, is_on in flags.items() if is_on)
    return " ".join(filter(None, (*names, *chosen)))


def _tile(icon: str, css: str) -> str:
    parts = element("rect", width=20, height=20, rx=6), element("path", d=icon)
    return element("g", *parts, css=classes("tile", css), transform=_at(MARGIN, 9))


def _at(x: float, y: float) -> str:
    return f"translate({number(x)} {number(y)})"


def _node_card(item: Item, name: str, marks: Marks) -> str:
    face, rect = marks.drawing.faces[item], marks.drawing.rects[item]
    graph = marks.graph_of(name)
    node, kind = graph[name], marks.dialect.kind_of(graph[name].op)
    status = marks.drawing.union.statuses.get(name, "")
    tag = marks.subject.tags.get(name)
    outputs = marks.outputs_of(name)
    badges = [
        (_SIGNS.get(status, ""), f"change {status}"),
        (_CONST_SIGN if marks.is_const(name) else "", "const"),
        (_cluster_left(name, marks) if status == "changed" else "", "change changed"),
        (shorten(tag or "", SMALL_SIZE, rect.width), "marker"),
        ("output" if any(ref.node == name for ref in graph.outputs) else "", "plain"),
    ]
    title = escape(shorten(node.op, TITLE_SIZE, 200))
    note = element("tspan", escape(face.note), dx=6, css="note") if face.note else ""
    return element(
        "g",
        element("title", escape("\n".join(filter(None, (name, outputs, node.cluster))))),
        element("rect", width=rect.width, height=rect.height, rx=8, css="body"),
        _stripe(item, rect) if node.cluster else "",
        _tile(kind.icon, ""),
        element("text", title, note, x=TEXT_LEFT, y=17 if outputs else 23.5, css="title"),
        text(shorten(outputs, SMALL_SIZE, rect.width - TEXT_LEFT - 3), TEXT_LEFT, 30, "note"),
        *_rows(face, marks),
        *_badges(badges, rect),
        css=classes(
            "card",
            f"kind-{kind.name}",
            status,
            _heat(marks, marks.measured.get(node.cluster or "")),
            tagged=tag,
            const=marks.is_const(name),
            holds_const=marks.const_counts[item],
            selected=name == marks.state.selected,
            lit=item in marks.lit_items,
            chosen=node.cluster and node.cluster == marks.state.cluster,
        ),
        transform=_at(rect.x, rect.y),
        data_node=name,
        **_in_function(name, marks),
    )


def _in_function(name: str, marks: Marks) -> dict[str, str]:
    """Where a click must lead, for a node whose function is drawn in the place of its call."""
    graph = marks.drawing.union.graph
    if isinstance(graph, UnwrappedGraph) and name in graph.inner:
        return {"data_function": graph.callee, "data_inner": graph.inner[name]}
    return {}


def _stripe(item: Item, rect: Rect) -> str:
    """Says that a card is clustered, where no box around it does."""
    if any(box.group and box.group.kind == "cluster" for box in item.lineage()):
        return ""
    return element("path", d=f"M1.5 9v{number(rect.height - 18)}", css="stripe")


def _cluster_left(name: str, marks: Marks) -> str:
    union = marks.drawing.union
    old, new = union.before[name].cluster, union.after[name].cluster
    return shorten(f"left {old}", SMALL_SIZE, 90) if old and not new else ""


def _folded_card(item: Item, group: Group, marks: Marks) -> str:
    face, rect = marks.drawing.faces[item], marks.drawing.rects[item]
    changes = marks.drawing.changes.get(item, Counter())
    consts, measured = marks.const_counts[item], marks.measured_cards.get(item)
    badges = [
        *((f"{sign}{changes[s]:,}", f"change {s}") for s, sign in _SIGNS.items() if changes[s]),
        (f"{_CONST_SIGN} {consts:,}" if consts else "", "const"),
        (marks.figure(measured) if measured else "", "figure"),
    ]
    clusters = marks.drawing.cluster_counts[item]
    stripe = _stripe(item, rect) if clusters else ""
    if stripe and not (measured or changes):
        badges.append((f"{clusters} cluster{'s' * (clusters != 1)}", "clusters"))
    return element(
        "g",
        element("title", escape(_describe(group))),
        element("rect", x=4, y=4, width=rect.width - 8, height=rect.height, rx=8, css="body under"),
        element("rect", width=rect.width, height=rect.height, rx=8, css="body"),
        stripe,
        _tile(_CLOSED_ICON, "opener"),
        text(face.title, TEXT_LEFT, 17, "title"),
        text(face.note, TEXT_LEFT, 30, "note"),
        text(face.likeness, rect.width - MARGIN, 30, "note alike"),
        _mixture(
            marks.dialect, tuple(marks.drawing.outline.hierarchy.ops(group).items()), rect.width
        ),
        *_rows(face, marks),
        *_badges(badges, rect),
        css=classes(
            "card folded",
            group.kind,
            _group_status(item, group, marks),
            _heat(marks, measured),
            holds_const=consts,
            selected=item is marks.selected_item,
            lit=item in marks.lit_items,
            chosen=item in marks.drawing.cluster_cards.get(marks.state.cluster or "", ()),
        ),
        transform=_at(rect.x, rect.y),
        style=_room(face.title, rect.width - TEXT_LEFT - MARGIN, 28),
        data_group=group.key,
        data_cluster=_cluster_of(group),
    )


@functools.lru_cache(512)
def _mixture(dialect: Dialect, ops: tuple[tuple[str, int], ...], width: float) -> str:
    """A bar that shows each kind's share of the ops inside."""
    shares: Counter[str] = Counter()
    for op, count in ops:
        shares[dialect.kind_of(op).name] += count
    bar, left, scale = "", float(MARGIN), (width - 2 * MARGIN) / shares.total()
    for kind in KINDS:
        if length := shares[kind.name] * scale:
            css = f"share kind-{kind.name}"
            bar += element("rect", x=left, y=38, width=length, height=3, css=css)
            left += length
    return bar


def draw_box(item: Item, group: Group, marks: Marks) -> tuple[str, str]:
    """An open group's ground, which lies under the edges, and its heading, which lies over them."""
    face, rect = marks.drawing.faces[item], marks.drawing.rects[item]
    cluster = _cluster_of(group)
    measured = marks.measured.get(cluster or "")
    css = classes(
        group.kind,
        _group_status(item, group, marks),
        _heat(marks, measured),
        odd=len(list(item.lineage())) % 2,
        chosen=cluster and cluster == marks.state.cluster,
    )
    shared = {"transform": _at(rect.x, rect.y), "data_cluster": cluster}
    body = element("rect", width=rect.width, height=rect.height, rx=11, css="body")
    note = element("tspan", escape(face.note), dx=7, css="note") if face.note else ""
    heading = element(
        "g",
        element("title", escape(_describe(group))),
        element("rect", x=5, y=6, width=min(face.width + 4, rect.width - 10), height=18, rx=6),
        element("path", d=_OPEN_ICON),
        element("text", escape(face.title), note, x=24, y=19, css="title"),
        *_badges([("" if measured is None else marks.figure(measured), "figure")], rect),
        css=f"heading {css}",
        style=_room(face.title, rect.width - 20, 90),
        data_folds=group.key,
        **shared,
    )
    own = {"data_group": group.key, "data_caller": group.node or None}
    css = classes("box", css, selected=group.node and group.node == marks.state.selected)
    return element("g", body, css=css, **own, **shared), heading


def _room(title: str, width: float, largest: float) -> str:
    """How large the title may be set when the picture is seen from afar."""
    return f"--room: {min(width / (text_width(title, 1.05) or 1), largest):.0f}px"


def _describe(group: Group) -> str:
    if group.kind == "scope":
        return group.key.removesuffix("/")
    if group.kind == "plumbing":
        return f"{group.title}: its edges are drawn once it is open"
    return group.title if group.parts else f"{group.note or group.kind} {group.title}"


def _cluster_of(group: Group) -> str | None:
    return group.title if group.kind == "cluster" else None


def _group_status(item: Item, group: Group, marks: Marks) -> str:
    """Added or removed if all inside it is. A box around old nodes is only `new` or `gone`."""
    union = marks.drawing.union
    changes = marks.drawing.changes.get(item, Counter())
    for status in ("added", "removed"):
        if changes[status] and changes[status] == marks.drawing.outline.hierarchy.size(group):
            return status
    if group.node:
        return {"added": "new", "removed": "gone"}.get(union.statuses.get(group.node, ""), "")
    is_new = group.kind == "cluster" and group.title not in union.before.clusters
    return "new" if is_new else ""


def _heat(marks: Marks, value: float | None) -> str:
    heat = marks.heat(value)
    return "" if heat is None else f"hot heat-{heat}"


def _rows(face: CardLabel, marks: Marks) -> Iterator[str]:
    if face.rows:
        yield element("path", d=f"M0 {number(face.head)}h{number(face.width)}", css="rule")
    for index, row in enumerate(face.rows):
        yield _row(row, face.head + 2.5 + index * ROW_HEIGHT, face.width, marks)


def _row(row: Row, top: float, width: float, marks: Marks) -> str:
    node, group = row.node, None
    status = marks.drawing.union.statuses.get(node or "", "")
    if link := row.chip:
        hub = (link.source if row.label == "from" else link.target).content
        node, group = (hub, None) if isinstance(hub, str) else (None, hub.key)
        status = link.status
    full_name = node or row.function or group
    leads_to = {"data_function": row.function or "", **_in_function(node or "", marks)}
    return element(
        "g",
        element("title", escape(full_name)) if full_name else "",
        element("rect", x=4, width=width - 8, height=ROW_HEIGHT - 1, rx=7 if row.chip else 4),
        text(row.label, MARGIN, 10.5, "note"),
        text(row.value, width - MARGIN, 10.5, "operand"),
        css=classes(
            "row",
            status,
            chip=row.chip,
            call=row.function,
            const=row.node and marks.is_const(row.node),
            selected=row.node and marks.state.selected in _inlined_in(row.node, marks),
            lit=row.node in marks.lit,
        ),
        transform=_at(0, top),
        data_node=row.node,
        data_hub=node if row.chip else None,
        **leads_to,
    )


def _inlined_in(name: str, marks: Marks) -> list[str]:
    """A frozen variable's row stands for its `read` and for the constant behind it."""
    node = marks.drawing.union.graph[name]
    return [name, *(ref.node for ref in node.inputs)]


def _badges(badges: Iterable[Badge], rect: Rect) -> Iterator[str]:
    """Pills astride the top border, from the right."""
    right = rect.width - 6
    for label, css in badges:
        if label:
            width = max(text_width(label, SMALL_SIZE - 0.5) + 9, 15)
            if right < width - _BADGE_OVERHANG:
                return
            right -= width
            pill = element("rect", width=width, height=14, rx=7)
            words = element("text", escape(label), x=width / 2, y=10.3)
            yield element("g", pill, words, css=f"badge {css}", transform=_at(right, -9))
            right -= 3
