"""The Jinja templates of the pages that stand alone. They escape all that they are given."""

import functools
from pathlib import Path

import jinja2

from ..graph.wording import counted, format_seconds


@functools.cache
def templates_in(folder: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, seconds=format_seconds)
    return environment
