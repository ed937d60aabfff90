"""A recording's page, its report, and the way from a finding or a compilation into the stepper."""

import html
from urllib.parse import urlencode

import flask
from werkzeug.wrappers import Response

from ...graph import JitscopeError
from ..documents.document import Document
from ..documents.recipes import Provenance
from ..documents.recordings import address_of, find_recording, path_of, recorded_part
from ..documents.registry import documents

routes = flask.Blueprint("recording", __name__)


@routes.errorhandler(JitscopeError)
def refuse(error: JitscopeError) -> tuple[str, int]:
    way_out = f'<a href="{_root()}?gallery=true">Open something else</a>'
    return f"<!doctype html><title>jitscope</title><p>{html.escape(str(error))} {way_out}", 404


@routes.get("/<key>")
def page(key: str) -> bytes:
    return _rendered(key, _root() + address_of(key), flask.request.args.get("lesson", -1, int))


@routes.get("/<key>/report")
def report(key: str) -> tuple[bytes, dict[str, str]]:
    return _rendered(key), {"Content-Disposition": "attachment; filename=recording.html"}


@routes.get("/<key>/graph")
def graph(key: str) -> Response:
    asked = flask.request.args
    document = _open_part(key, function=asked.get("function") or "?")
    node = {"selected": asked["node"]} if asked.get("node") in document.model.graph.nodes else {}
    return flask.redirect(f"{_root()}?{urlencode({'document': document.key, **node})}")


@routes.get("/<key>/passes")
def passes(key: str) -> Response:
    document = _open_part(key, dump=flask.request.args.get("module", ""))
    return flask.redirect(f"{_root()}?{urlencode({'document': document.key})}")


def _open_part(key: str, **part: str) -> Document:
    recording = find_recording(key)
    origin = Provenance.of(path_of(recording), **part)
    return documents.open(*recorded_part(recording, origin), source=origin)


def _root() -> str:
    """The way up from this request to the page, which a proxy may have put under any path."""
    return "../" * (flask.request.path.count("/") - 1)


def _rendered(key: str, address: str | None = None, lesson: int = -1) -> bytes:
    from ...diagnosis.recording import explain_recording  # The first picture needs neither.
    from ...view.recording import render_recording

    recording = find_recording(key)
    text = render_recording(recording, explain_recording(recording), address, lesson)
    return text.encode(errors="backslashreplace")
