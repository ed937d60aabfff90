"""Charts of a module along XLA's passes."""

from collections.abc import Callable, Sequence

import plotly.graph_objects as go

from ...analysis.hlo.census import Census
from ...passes.hlo import XlaStage
from .runs import LATEST, blank_figure, plain_text


def census_chart(
    stages: Sequence[XlaStage], measure: Callable[[Census], int], current: int, unit: str = ""
) -> go.Figure:
    """One figure after each stage. A point's `x` is its stage's index."""
    values = [measure(stage.census) for stage in stages]
    figure = blank_figure(120).add_scatter(
        x=list(range(len(stages))),
        y=values,
        mode="lines",
        line={"shape": "hv", "color": LATEST, "width": 2},
        hovertext=[
            f"{plain_text(stage.title)}<br>{value:,} {unit}"
            for stage, value in zip(stages, values, strict=True)
        ],
        hoverinfo="text",
    )
    if current >= 0:
        mark = {"color": LATEST, "size": 9}
        figure.add_scatter(x=[current], y=[values[current]], marker=mark, hoverinfo="skip")
    figure.update_xaxes(showticklabels=False, range=[-0.5, len(stages) - 0.5])
    figure.update_yaxes(rangemode="tozero", tickformat="~s", ticksuffix=unit[:1].upper(), nticks=4)
    return figure.update_layout(showlegend=False, hovermode="x", margin_t=6)
