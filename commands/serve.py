"""`jitscope [GRAPH]`."""

import functools

import click

from . import flags


@click.command()
@functools.partial(flags.request, required=False)
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=8050, show_default=True)
@click.option("--no-browser", is_flag=True, help="Do not open the page in a browser.")
def command(request: flags.Request, host: str, port: int, no_browser: bool) -> None:
    """Serve the page, on GRAPH or a demo. This is the default."""
    from ..components.server import serve

    source = request.source or None
    serve(source, request.selection, request.choice, host, port, open_browser=not no_browser)
