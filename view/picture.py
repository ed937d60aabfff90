"""From a subject and a view state to SVG."""

from collections.abc import Iterable
from importlib import resources
from typing import Literal

from ..graph import Graph
from ..passes import Stage
from .dialects import dialect_of
from .dialects.unwrapping import unwrapped
from .diff.union import unite
from .layout import Rect
from .scene.drawing import BORDER, Drawing, lay_out
from .scene.excerpt import excerpt
from .scene.groups import Hierarchy, hierarchy
from .scene.members import Group
from .scene.opening import open_groups
from .scene.subject import Subject
from .state import Mode, ViewState
from .svg.cards import classes, draw_box, draw_card
from .svg.edges import draw_edges, draw_shortcuts
from .svg.marks import Marks
from .svg.markup import element, number, text

_NAMESPACE = "http://www.w3.org/2000/svg"
_MOST_REVEALED = 400
"""Revealing stops opening groups once they have added this many items."""
_LABEL_HEIGHT = 30
_DEFAULT_STATE = ViewState()


def render_svg(
    source: Subject | Stage | Graph,
    state: ViewState = _DEFAULT_STATE,
    theme: Literal["light", "dark", "light dark"] = "light",
) -> str:
    """A picture that needs no other file. `light dark` follows the reader's system."""
    subject = (source if isinstance(source, Subject) else Subject.of(source)).inside(
        state.functions
    )
    marks = {mode: marked(subject, state, mode, analysed=True) for mode in pane_modes(state)}
    width, height = Rect.around(Rect(0, 0, *m.drawing.bounds[2:]) for m in marks.values())[2:]
    panes = [(mode, paint(pane)) for mode, pane in marks.items()]
    if len(panes) > 1:
        panes = [(mode, _labelled(svg, mode)) for mode, svg in panes]
        height += _LABEL_HEIGHT
    styles = resources.files(__package__.rpartition(".")[0]) / "assets" / "canvas" / "picture.css"
    return element(
        "svg",
        element("style", f"<![CDATA[{styles.read_text('utf-8')}]]>"),
        element("rect", width="100%", height="100%", css="paper"),
        *(
            element("g", svg, css=f"mode-{mode}", transform=f"translate({number(index * width)})")
            for index, (mode, svg) in enumerate(panes)
        ),
        xmlns=_NAMESPACE,
        width=width * len(panes),
        height=height,
        viewBox=f"0 0 {number(width * len(panes))} {number(height)}",
        css="palette",
        style=f"color-scheme: {theme}",
    )


def _labelled(svg: str, mode: Mode) -> str:
    label = text(mode.capitalize(), BORDER, _LABEL_HEIGHT, "pane-label")
    return label + element("g", svg, transform=f"translate(0 {_LABEL_HEIGHT})")


def pane_modes(state: ViewState) -> tuple[Mode, ...]:
    return ("before", "after") if state.mode == "split" else (state.mode,)


def arrangement(subject: Subject, state: ViewState) -> Hierarchy:
    before, after = subject.before, subject.after
    is_apart = not dialect_of(after).shares_layout
    if is_apart:  # One name for both sides lets a card slide from one to the other.
        before = unite(before, after, subject.by_structure).before
    if state.mode in ("before", "after") and (state.compact or is_apart):
        before = after = before if state.mode == "before" else after
    union = unite(before, after, subject.by_structure and not is_apart)
    centres = state.focus_on if state.focus else ()
    side = {"before": union.before, "after": union.after}.get(state.mode) if centres else None
    part = excerpt(union, state.focus, centres, state.hidden, side)
    return hierarchy(part, state.grouping, subject.folds)


def _unwrapped(subject: Subject, state: ViewState) -> Subject:
    """With the model in the place of its call, unless the call itself is what matters here.

    Not side by side, which is how a report draws: it blanks the weights of the top level only.
    """
    if state.focus or state.grouping != "auto" or state.mode == "split" or subject.by_structure:
        return subject
    if subject.flow or subject.folds or subject.types:
        return subject
    before, after = unwrapped(subject.before), unwrapped(subject.after)
    if before is None or after is None or after.call.name in subject.tags:
        return subject
    is_same = (before.call.name, before.call.sources) == (
        after.call.name,
        after.call.sources,
    ) and before.function(before.callee).body is after.function(after.callee).body
    return subject.replace(before=before, after=after) if is_same else subject


def draw(subject: Subject, state: ViewState) -> Drawing:
    groups = arrangement(_unwrapped(subject, state), state)
    return lay_out(groups, _open_in(groups, state), state.direction == "right")


def _open_in(groups: Hierarchy, state: ViewState) -> frozenset[Group]:
    """The node in focus is in view, unless the user has folded a group around it."""
    around = (groups.groups_around(name) for name in state.focus_on if state.focus)
    opened = {*state.opened, *(group.key for way in around for group in way)}
    return open_groups(groups, opened, set(state.closed))


def marked(subject: Subject, state: ViewState, mode: Mode, analysed: bool) -> Marks:
    """One pane. Side by side, the two have one layout if their dialect allows it."""
    shared = state.mode == "split" and dialect_of(subject.after).shares_layout
    drawing = draw(subject, state if shared else state.replace(mode=mode))
    return Marks(drawing, subject, state.replace(mode=mode), analysed)


def revealing(subject: Subject, state: ViewState, names: Iterable[str]) -> ViewState:
    """The state with the groups around these nodes open, as far as that stays readable."""
    groups = arrangement(_unwrapped(subject, state), state)
    already = _open_in(groups, state)
    keys: dict[str, None] = {}
    added = 0
    for name in names:
        for group in groups.groups_around(name):
            if group not in already and group.key not in keys:
                added += len(groups.children(group))
                keys[group.key] = None
        if added > _MOST_REVEALED:
            break
    return state.replace(
        opened=tuple(dict.fromkeys((*state.opened, *keys))),
        closed=tuple(key for key in state.closed if key not in keys),
    )


def paint(marks: Marks) -> str:
    """One pane. An ancestor's class, such as `mode-before`, says which side of it shows."""
    drawing = marks.drawing
    items = drawing.outline.items[1:]
    boxes = [draw_box(item, item.group, marks) for item in items if item.group and item.children]
    bounds = drawing.bounds
    return element(
        "svg",
        element("g", *(ground for ground, _ in boxes)),
        element("g", *draw_edges(marks)),
        element("g", *(heading for _, heading in boxes)),
        element("g", *(draw_card(item, marks) for item in items if not item.children), css="cards"),
        element("g", *draw_shortcuts(marks)),
        width=bounds.width,
        height=bounds.height,
        viewBox=" ".join(map(number, bounds)),
        css=classes(
            "picture",
            overlay_const=marks.overlay == "must-be-const" and marks.analysed,
            has_lit=marks.lit_items,
        ),
    )


def paint_overview(marks: Marks) -> str:
    """The minimap: a plain rectangle for each item, coloured where something is to be seen."""
    drawing = marks.drawing
    rects = []
    for item, rect in drawing.rects.items():
        css = classes(
            "box" if item.children else "card",
            item.group.kind if item.group else None,
            changed=not item.children and item in drawing.changes,
            lit=item in marks.lit_items or item is marks.selected_item,
        )
        rects.append(element("rect", css=css, **rect._asdict()))
    viewbox = " ".join(map(number, drawing.bounds))
    return element("svg", *rects, viewBox=viewbox, preserveAspectRatio="none")
