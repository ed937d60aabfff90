"""`jitscope [GRAPH]`."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import click

from . import flags

if TYPE_CHECKING:
    from ..runtime.results import Policy


@click.command()
@functools.partial(flags.request, required=False)
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=8050, show_default=True)
@click.option("--no-browser", is_flag=True, help="Do not open the page in a browser.")
@click.option(
    "--allow-host",
    "allow_hosts",
    metavar="NAME",
    multiple=True,
    help="Also answer to this host name, which a proxy passes on.",
)
@flags.policy
@flags.device
def command(
    request: flags.Request,
    host: str,
    port: int,
    no_browser: bool,
    allow_hosts: tuple[str, ...],
    policy: Policy,
    device: str | None,
) -> None:
    """Serve the page, on GRAPH or a demo. This is the default."""
    from ..components.jobs.runs import runs
    from ..components.server.site import serve

    runs.device = device
    source = request.source or None
    serve(
        source, request.selection, request.choice, policy, host, port, not no_browser, allow_hosts
    )
