"""Shows what space-to-batch made of a node: why, its pieces and the axes of its result."""

from dash import html
from dash.development.base_component import Component

from ....passes.xla.space_to_batch.geometry import SPACE_NAMES, Cut
from ....passes.xla.space_to_batch.records import SplitRecord
from ....passes.xla.space_to_batch.split import Split
from ....view.charts.splits import pieces_chart
from ...widgets.elements import Child, chart, facts, hint, section
from .inspection import Inspection


def split_record(record: SplitRecord, _: Inspection) -> Component:
    parts: list[Child] = [html.P(f"It {record.reason}.")]
    for cut in record.cuts:
        parts += [chart(pieces_chart(cut), f"pieces-{cut.slide.axis}"), _numbers(cut)]
    if record.cuts:
        parts.append(hint(f"It computes {record.work - 1:.0%} more outputs than are needed."))
    axes = section("Axes of its pieces", _axes(record.result)) if record.result else None
    return html.Div([section("Space to batch", *parts), axes])


def _numbers(cut: Cut) -> Component:
    slide = cut.slide
    dilations = [("dilation", slide.dilation), ("base dilation", slide.base)]
    window = [f"{slide.taps} wide", f"stride {slide.stride}", f"padding {slide.low}/{slide.high}"]
    window += [f"{name} {size}" for name, size in dilations if size > 1]
    return facts(
        [
            ("Window", ", ".join(window)),
            ("Reads", f"{cut.count} × ({cut.left} + {cut.piece} + {cut.right}) of {slide.length}"),
            ("Writes", f"{cut.count} × {cut.output_piece} for {slide.output}"),
        ]
    )


def _axes(held: Split) -> Component:
    x = held.transposed()

    def size(axis: int) -> str:
        if axis == x.batch:
            return f"{x.shape[axis]} × {x.pieces_a_sample} pieces"
        whole = str(x.shape[axis])
        return f"{x.pieces[axis]} a piece, of {whole}" if axis in x.pieces else whole

    def name(axis: int) -> str:
        return (
            f"{x.axis_name(axis)} (space)" if x.labels[axis] in SPACE_NAMES else x.axis_name(axis)
        )

    return facts((f"{label}: {name(axis)}", size(axis)) for axis, label in enumerate(x.labels))
