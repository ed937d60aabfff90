"""Lets a callback ask to be called again while it waits for background work."""

from dataclasses import dataclass

from dash import Input, ctx, dcc, set_props

_PAUSE_MS = 200


@dataclass(frozen=True)
class Poll:
    """A timer that ticks once for each `again`.

    A free-running one would starve a busy server: Dash drops an answer when a newer request for
    the same callback is on its way.
    """

    id: str

    def timer(self) -> dcc.Interval:
        return dcc.Interval(self.id, interval=_PAUSE_MS, max_intervals=0)

    @property
    def ticks(self) -> Input:
        return Input(self.id, "n_intervals")

    def again(self) -> None:
        """Call it from a callback that has `ticks` among its inputs."""
        ticks = ctx.inputs[f"{self.id}.n_intervals"] or 0
        set_props(self.id, {"max_intervals": ticks + 1})
