"""Serves the page so that the picture comes first.

The port opens before the graph is read. The page is sent in two parts: the canvas at once, and the
panels, which need Dash imported here and React started there, after the first picture.
"""

from __future__ import annotations

import contextlib
import errno
import gc
import ipaddress
import logging
import math
import mimetypes
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import flask
from waitress import wasyncore
from waitress.server import create_server
from werkzeug.wrappers import Response

from ...formats import Selection, load_any
from ...formats.demos.catalog import list_demos
from ...formats.recording import Recording, is_recording
from ...graph import JitscopeError
from ...passes import PassChoice
from ...view.kinds import KINDS
from ...view.layout import engine
from .. import ASSETS, OPENS_PATHS
from ..documents.background import Task
from ..documents.document import Document
from ..documents.recordings import ROUTE, open_recording
from ..documents.registry import documents
from . import hosts, recording_routes
from .canvas_routes import Home, canvas_routes

if TYPE_CHECKING:
    from ...runtime.results import Policy

_PANELS_PART = "{%css%}{%app_entry%}{%config%}{%scripts%}{%renderer%}</body></html>"
_OWN_HOST_ONLY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
"""Windows takes these from its registry, and a browser refuses a module sent as plain text."""
_PATIENCE_SECONDS = 5
"""How long the panels wait for the first picture, once the graph has been read."""


def serve(
    source: str | None,
    selection: Selection,
    choice: PassChoice,
    policy: Policy = "strict",
    host: str = "127.0.0.1",
    port: int = 8050,
    open_browser: bool = True,
    allow_hosts: Sequence[str] = (),
) -> None:
    """Serves until interrupted. With no source it opens the gallery, over the first demo."""
    # A request gives up the GIL at every read and write, and a pass would keep it 5 ms each time.
    sys.setswitchinterval(0.0005)
    with contextlib.closing(Server(host, port, source is None, allow_hosts)) as server:
        source = source or _first_demo()
        if isinstance(found := load_any(source), Recording):
            server.show_recording(found)
        else:
            server.show(documents.open(found, selection, choice, policy, source, pinned=True))
        gc.freeze()
        print(f"jitscope is at {server.where} (Ctrl+C stops it)", flush=True)
        if open_browser:
            webbrowser.open(server.url)
        server.wait()


def _first_demo() -> str:
    return next(f"demo:{demo.name}" for demo in list_demos() if not is_recording(demo.folder))


class Server:
    """Listens from the moment that it is made, on threads of its own. Port 0 takes a free one."""

    def __init__(
        self,
        host: str = "127.0.0.1",
        port: int = 0,
        gallery: bool = False,
        allow_hosts: Sequence[str] = (),
    ) -> None:
        listener = _listen(host, port)
        engine.start()
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        name = "localhost" if bound.is_unspecified else f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{port}/"
        self._home = Home(gallery)
        self.hub_path = hosts.path_in_hub(port)
        site = create_site(self._home, host, bound.is_loopback, allow_hosts)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._sockets: dict[int, Any] = {}
        self._waitress: Any = create_server(site, self._sockets, sockets=[listener], threads=16)
        self._closing, self._stopping, self._closed = threading.Lock(), False, threading.Event()
        self._document: Document | None = None
        threading.Thread(target=self._serve, daemon=True).start()

    @property
    def where(self) -> str:
        return f"{self.url}, or on the hub at {self.hub_path}" if self.hub_path else self.url

    def show(self, document: Document) -> None:
        """Sets what the bare address opens."""
        self._document = document
        self._home.set(document)

    def show_recording(self, recording: Recording) -> None:
        """Makes the bare address lead to a recording. The gallery opens over the first demo."""
        self._home.redirect = open_recording(recording, pinned=True)
        self._home.set(documents.get(_first_demo()))

    def wait(self) -> None:
        while not self._closed.wait(1):  # On Windows, Ctrl-C ends no wait that has no timeout.
            pass

    def close(self) -> None:
        """Closes the port and every connection, and lets go of the document."""
        if self._closing.acquire(blocking=False):
            self._waitress.trigger.pull_trigger(self._stop)
            if self._document:
                documents.close(self._document)
        self.wait()

    def _stop(self) -> None:
        self._stopping = True

    def _serve(self) -> None:
        """Waitress's loop, and a shutdown in the right order.

        A request's thread writes to the trigger's pipe when it ends. So that pipe is closed last,
        or the byte would go to whichever file had been given its number.
        """
        server = self._waitress
        while not self._stopping:
            wasyncore.loop(1, map=self._sockets, count=1)
        for connection in list(server.active_channels.values()):
            connection.handle_close()
        wasyncore.dispatcher.close(server)
        self._closed.set()
        server.task_dispatcher.shutdown(timeout=math.inf)
        server.trigger.close()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            message = f"Port {port} is taken, perhaps by another jitscope. Choose one with --port."
        else:
            message = f"Cannot listen on {host}, port {port}: {error}. Check --host and --port."
        raise JitscopeError(message) from None


def create_site(home: Home, host: str, local: bool, allow_hosts: Sequence[str] = ()) -> flask.Flask:
    """The canvas and the assets, in front of the Dash app that answers everything else.

    A `local` one listens on a loopback address.
    """
    # A hub lets in only this machine's user. Of any other proxy nothing is known.
    is_private = local and bool(hosts.hub_prefix() or not allow_hosts)
    for suffix, kind in _MEDIA_TYPES.items():
        mimetypes.add_type(kind, suffix)
    site = flask.Flask(
        __name__, static_folder=ASSETS, static_url_path="/assets", template_folder=ASSETS
    )
    site.config[OPENS_PATHS] = is_private
    site.register_blueprint(canvas_routes(home), url_prefix="/canvas")
    site.register_blueprint(recording_routes.routes, url_prefix=f"/{ROUTE}")
    panels = Task(lambda: _panels_app(is_private))

    @site.before_request
    def check_host() -> Response | None:
        name = flask.request.host
        if hosts.is_trusted(name, (host, *allow_hosts), local):
            return None
        return Response(hosts.refusal(name), 400, mimetype="text/plain")

    @site.after_request
    def keep_to_own_host(response: flask.Response) -> flask.Response:
        response.headers["Content-Security-Policy"] = _OWN_HOST_ONLY
        return response

    @site.get("/")
    def page() -> Iterator[bytes] | Response:
        if home.redirect and not flask.request.args:
            return flask.redirect(home.redirect)
        return send_page(_canvas_part(home.gallery), dict(flask.request.environ))

    def send_page(canvas: str, environ: dict[str, object]) -> Iterator[bytes]:
        yield canvas.encode()
        home.key()
        if "HTTP_X_FORWARDED_PREFIX" not in environ:  # Jupyter's proxy holds the first part back.
            home.drawn.wait(_PATIENCE_SECONDS)
        yield flask.Response.from_app(panels.wait(), environ).get_data()

    @site.route("/<path:_path>", methods=["GET", "POST"])
    def dash_request(_path: str) -> flask.Flask:
        return panels.wait()

    return site


def _canvas_part(gallery: bool) -> str:
    def found(pattern: str) -> list[str]:
        return sorted(path.relative_to(ASSETS).as_posix() for path in ASSETS.glob(pattern))

    styles, modules = found("canvas/*.css") + found("*.css"), found("canvas/*.js")
    return flask.render_template(
        "canvas/page.html", styles=styles, modules=modules, kinds=KINDS, gallery=gallery
    )


def _panels_app(local: bool) -> flask.Flask:
    from ..application import create_app

    app = create_app(local=local)
    app.index_string = _PANELS_PART
    server: flask.Flask = app.server
    return server
