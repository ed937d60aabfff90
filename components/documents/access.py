"""Which of the server's own files a request may have it read."""

import flask

from ...formats.model import DEMO_PREFIX
from ...graph import JitscopeError
from .. import OPENS_PATHS

_offered: set[str | None] = set()


def opens_paths() -> bool:
    """Whether the request came to a server that only this machine's user can reach."""
    return flask.has_app_context() and bool(flask.current_app.config[OPENS_PATHS])


def offer(path: str | None) -> None:
    """Lets links open a path that the server was started on, even if it is shared."""
    _offered.add(path)


def require_access(path: str) -> None:
    if not (path.startswith(DEMO_PREFIX) or path in _offered):
        require_private_server()


def require_private_server() -> None:
    if not opens_paths():
        raise JitscopeError("This server is shared, so it opens none of its files. Upload yours.")
