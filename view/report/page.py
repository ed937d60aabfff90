"""Fills the report's template, which escapes everything but the pictures and the charts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import plotly.offline

from ...diagnosis import Proof
from ...diagnosis.report_data import ReportData
from ...passes import Decision, Stage
from ..charts.runs import compilations_chart, time_chart, timeline_chart
from ..templates import templates_in
from .pictures import before_and_after

_MOST_ITEMS = 40
_MOST_CLUSTERS = 3
_PICTURE_BUDGET = 4_000_000
"""The characters that pictures may take. With 5 MB of chart code, a report stays under 10."""
_QUOTES_CONSTANTS = "constant-arguments"
"""The pass whose reasons may hold the value of a weight."""


@dataclass(frozen=True)
class _Section:
    stage: Stage
    decisions: Sequence[Decision]
    picture: str | None


def render_report(name: str, data: ReportData) -> str:
    changed = [stage for stage in data.stages if stage.changed]
    clusters = list(dict.fromkeys(stage.cluster for stage in changed if stage.cluster))
    shown = [stage for stage in changed if stage.cluster in (None, *clusters[:_MOST_CLUSTERS])]
    return (
        templates_in(Path(__file__).parent)
        .get_template("report.html")
        .render(
            name=name,
            data=data,
            sections=list(_sections(shown)),
            clusters_left_out=len(clusters[_MOST_CLUSTERS:]),
            charts=_charts(data.proof) if data.proof else {},
            chart_code=plotly.offline.get_plotlyjs() if data.proof else "",
            most=_MOST_ITEMS,
        )
    )


def _sections(stages: Sequence[Stage]) -> Iterator[_Section]:
    room = _PICTURE_BUDGET
    for stage in stages:
        picture = before_and_after(stage) if room > 0 else ""
        room -= len(picture)
        decisions = () if stage.name == _QUOTES_CONSTANTS else stage.decisions
        applied_first = sorted(decisions, key=lambda decision: not decision.applied)
        yield _Section(stage, applied_first, picture if room > 0 else None)


def _charts(proof: Proof) -> Mapping[str, str]:
    runs = {"original": proof.original, "fixed": proof.fixed}
    figures = {
        "Compilations by step": compilations_chart(runs),
        "Time by step": time_chart(runs),
        "Timeline": timeline_chart(runs),
    }
    config = {"displayModeBar": False, "showSendToCloud": False}
    return {
        title: figure.to_html(full_html=False, include_plotlyjs=False, config=config)
        for title, figure in figures.items()
    }
