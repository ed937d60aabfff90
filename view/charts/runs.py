"""Plotly charts of runs. They have no background, so they suit the light and the dark theme."""

import html
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import plotly.graph_objects as go

from ...graph.wording import format_seconds
from ...runtime.events import Action
from ...runtime.results import RunResult, StepResult

NamedRuns = Mapping[str, RunResult]
"""By the name that the legend gives them. The last is the one that matters, and gets the colour."""

_FONT = "Inter, -apple-system, BlinkMacSystemFont, Segoe UI, Roboto, Arial, sans-serif"
_INK, _GRID = "#868e96", "rgba(134,142,150,0.18)"
_EARLIER, LATEST = "#adb5bd", "#228be6"

_MARKS: Mapping[Action, tuple[str, str, int]] = {
    "hit": ("circle", "#12a594", 7),
    "fallback": ("triangle-down", "#e0a100", 11),
    "megamorphic": ("x", "#e64980", 10),
    "compile": ("diamond", "#7c4dff", 12),
}
"""Symbol, colour and size. A step with several actions shows the last of them in this order."""

MAX_CLUSTERS = 12
"""The timeline shows so many of each run, those that miss the cache most often."""
_MAX_STEPS_WITH_HITS = 100
_MAX_LABEL = 18


def compilations_chart(runs: NamedRuns) -> go.Figure:
    figure = _bars(runs, lambda step: step.compilations, lambda s: f"{s.compilations} compiled")
    most = max((step.compilations for run in runs.values() for step in run.steps), default=0)
    return figure.update_yaxes(dtick=1 if most <= 4 else None, range=[0, max(most, 1) * 1.05])


def time_chart(runs: NamedRuns) -> go.Figure:
    def describe(step: StepResult) -> str:
        return f"{format_seconds(step.compile_s)} compiling, {format_seconds(step.run_s)} running"

    figure = _bars(runs, lambda step: 1e3 * (step.compile_s + step.run_s), describe)
    return figure.update_yaxes(ticksuffix=" ms")


def padding_chart(runs: NamedRuns) -> go.Figure:
    def share(step: StepResult) -> float:
        return step.padding_share or 0.0

    figure = _bars(runs, share, lambda step: f"{share(step):.0%} padding")
    return figure.update_yaxes(tickformat=".0%", range=[0, 1])


def _bars(
    runs: NamedRuns, height: Callable[[StepResult], float], describe: Callable[[StepResult], str]
) -> go.Figure:
    figure = _figure(runs, 130)
    for position, (name, run) in enumerate(runs.items(), start=1):
        figure.add_bar(
            name=plain_text(name),
            y=[height(step) for step in run.steps],
            hovertext=[f"Step {n}: {describe(step)}" for n, step in enumerate(run.steps)],
            hoverinfo="text",
            marker={"color": LATEST if position == len(runs) else _EARLIER, "line_width": 0},
        )
    return figure.update_layout(bargap=0.25, barcornerradius=2, showlegend=len(runs) > 1)


@dataclass(frozen=True)
class _Mark:
    action: Action
    row: int
    step: int
    description: str
    address: tuple[str, int, str]


def timeline_chart(runs: NamedRuns) -> go.Figure:
    """Steps by cluster. A mark's `customdata` is its run's name, its step and its cluster."""
    rows = [(name, cluster) for name, run in runs.items() for cluster in _busiest_clusters(run)]
    figure = _figure(runs, 64 + 28 * len(rows))
    marks = [mark for n, (name, c) in enumerate(rows) for mark in _marks(n, name, runs[name], c)]
    for action, (symbol, colour, size) in reversed(list(_MARKS.items())):
        if chosen := [mark for mark in marks if mark.action == action]:
            figure.add_scatter(
                name=action,
                mode="markers",
                x=[mark.step for mark in chosen],
                y=[mark.row for mark in chosen],
                customdata=[mark.address for mark in chosen],
                hovertext=[mark.description for mark in chosen],
                hoverinfo="text",
                marker={"symbol": symbol, "color": colour, "size": size},
            )
    labels = [
        plain_text(_shortened(cluster)) + (f"<br>{plain_text(name)}" if len(runs) > 1 else "")
        for name, cluster in rows
    ]
    figure.update_yaxes(
        tickvals=list(range(len(rows))),
        ticktext=labels,
        range=[len(rows) - 0.5, -0.5],
        tickfont_size=10,
    )
    return figure.update_layout(showlegend=True)


def _busiest_clusters(run: RunResult) -> list[str]:
    misses: Counter[str] = Counter()
    for step in run.steps:
        for name, calls in step.clusters.items():
            misses[name] += sum(n for action, n in calls.actions.items() if action != "hit")
    return [name for name, _ in misses.most_common(MAX_CLUSTERS)]


def _marks(row: int, name: str, run: RunResult, cluster: str) -> Iterator[_Mark]:
    for number, step in enumerate(run.steps):
        counts = step.clusters[cluster].actions if cluster in step.clusters else {}
        actions = [action for action in _MARKS if counts.get(action)]
        if actions and (actions != ["hit"] or len(run.steps) <= _MAX_STEPS_WITH_HITS):
            calls = ", ".join(f"{counts[action]} × {action}" for action in actions)
            description = f"Step {number}, {plain_text(cluster)}: {calls}"
            yield _Mark(actions[-1], row, number, description, (name, number, cluster))


def _figure(runs: NamedRuns, height: int) -> go.Figure:
    steps = max(len(run.steps) for run in runs.values())
    ticks = 1 if steps <= 12 else None
    return blank_figure(height).update_xaxes(range=[-0.5, steps - 0.5], dtick=ticks)


def blank_figure(height: int) -> go.Figure:
    """An empty figure, in the style that all the page's charts share."""
    axis = {"fixedrange": True, "zeroline": False, "automargin": True, "gridcolor": _GRID}
    layout = {
        "template": {},
        "height": height,
        "margin": {"l": 4, "r": 4, "t": 24, "b": 4},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": _FONT, "size": 11, "color": _INK},
        "hovermode": "closest",
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        "xaxis": axis | {"showgrid": False},
        "yaxis": axis,
    }
    return go.Figure(layout=layout)


def _shortened(name: str) -> str:
    return name if len(name) <= _MAX_LABEL else "…" + name[1 - _MAX_LABEL :]


def plain_text(name: str) -> str:
    """Plotly reads tags and links in its labels."""
    return html.escape(name, quote=False)
