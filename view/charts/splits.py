"""Plotly charts of space-to-batch: the pieces of one axis, and a sweep over their number."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import plotly.graph_objects as go

from ...graph.wording import format_seconds
from ...passes.xla.space_to_batch.geometry import Cut
from .runs import blank_figure

if TYPE_CHECKING:
    from ...diagnosis.sweep import Sweep, SweepPoint

_OWN, _HALO, _PADDING = "own cells", "halo", "padding"
_BLUE, _AMBER, _GREY = "#228be6", "#f59f00", "#adb5bd"
_MARKERS: Mapping[str, Mapping[str, object]] = {
    _OWN: {"color": _BLUE},
    _HALO: {"color": _AMBER},
    _PADDING: {"color": _GREY, "pattern": {"shape": "/", "size": 4, "solidity": 0.5}},
}
_ROW_HEIGHT, _MOST_ROWS = 18, 20
"""More pieces than this share the same height."""


class Stretch(NamedTuple):
    """Cells of one kind that a piece holds, by their positions in the whole tensor."""

    piece: int
    kind: str
    cells: range


def stretches(cut: Cut) -> Iterator[Stretch]:
    """A position outside the tensor is padding, whether the piece owns it or borrows it."""
    length = cut.slide.length
    for piece in range(cut.count):
        own = range(piece * cut.piece - cut.front, (piece + 1) * cut.piece - cut.front)
        first, last = own.start - cut.left, own.stop + cut.right
        ends = {first, own.start, own.stop, last, *(n for n in (0, length) if first < n < last)}
        for start, stop in itertools.pairwise(sorted(ends)):
            kind = _OWN if start in own else _HALO
            yield Stretch(piece, kind if 0 <= start < length else _PADDING, range(start, stop))


def pieces_chart(cut: Cut) -> go.Figure:
    """One row a piece, each at the place in the whole axis that it was cut from."""
    figure = blank_figure(76 + _ROW_HEIGHT * min(cut.count, _MOST_ROWS))
    found = list(stretches(cut))
    for kind, marker in _MARKERS.items():
        if chosen := [stretch for stretch in found if stretch.kind == kind]:
            figure.add_bar(
                name=kind,
                orientation="h",
                width=0.75,
                y=[stretch.piece for stretch in chosen],
                base=[stretch.cells.start for stretch in chosen],
                x=[len(stretch.cells) for stretch in chosen],
                hovertext=list(map(_describe, chosen)),
                hoverinfo="text",
                marker={**marker, "line_width": 0},
            )
    for edge in (0, cut.slide.length):
        figure.add_vline(edge, line={"color": _GREY, "width": 1, "dash": "dot"})
    figure.update_xaxes(title={"text": f"position along the {cut.slide.name}", "standoff": 4})
    figure.update_yaxes(
        title={"text": "piece", "standoff": 4},
        range=[cut.count - 0.5, -0.5],
        dtick=1 if cut.count <= _MOST_ROWS else None,
        showgrid=False,
    )
    return figure.update_layout(barmode="overlay", showlegend=True)


def _describe(stretch: Stretch) -> str:
    return f"Piece {stretch.piece}, {stretch.kind}: {stretch.cells[0]} to {stretch.cells[-1]}"


def sweep_chart(sweep: Sweep) -> go.Figure:
    """Time and work side by side, each as a multiple of the plain graph's."""
    points = sweep.points[1:]
    names = [str(point.splits) for point in points]
    series = {
        "measured time": ([sweep.slowdown(point) for point in points], _BLUE),
        "work": ([point.work for point in points], _AMBER),
    }
    figure = blank_figure(220)
    for name, (ratios, colour) in series.items():
        figure.add_bar(
            name=name,
            x=names,
            y=ratios,
            texttemplate="%{y:.2f}",
            textposition="outside",
            cliponaxis=False,
            hovertext=list(map(_describe_point, points)),
            hoverinfo="text",
            marker={"color": colour, "line_width": 0},
        )
    figure.add_hline(1, layer="below", line={"color": _GREY, "width": 1, "dash": "dot"})
    figure.update_xaxes(type="category", title={"text": "number_of_splits", "standoff": 4})
    highest = max(ratio for ratios, _ in series.values() for ratio in ratios)
    figure.update_yaxes(ticksuffix="×", range=[0, highest * 1.15])
    return figure.update_layout(bargap=0.25, barcornerradius=2, showlegend=True)


def _describe_point(point: SweepPoint) -> str:
    return f"{point.splits} splits: {format_seconds(point.seconds)}, {point.work - 1:.0%} more work"
