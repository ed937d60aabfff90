"""A recording's page, its report, and the way from a finding or a compilation into the stepper."""

import dataclasses
import html
from urllib.parse import urlencode

import flask
from werkzeug.wrappers import Response

from ...formats import Model
from ...graph import JitscopeError
from ..documents.document import documents
from ..documents.recordings import address_of, find_recording

routes = flask.Blueprint("recording", __name__)


@routes.errorhandler(JitscopeError)
def refuse(error: JitscopeError) -> tuple[str, int]:
    way_out = '<a href="/?gallery=true">Open something else</a>'
    return f"<!doctype html><title>jitscope</title><p>{html.escape(str(error))} {way_out}", 404


@routes.get("/<key>")
def page(key: str) -> bytes:
    return _rendered(key, address_of(key), flask.request.args.get("lesson", -1, int))


@routes.get("/<key>/report")
def report(key: str) -> tuple[bytes, dict[str, str]]:
    return _rendered(key), {"Content-Disposition": "attachment; filename=recording.html"}


@routes.get("/<key>/graph")
def graph(key: str) -> Response:
    from ...diagnosis.recording import recorded_program

    asked = flask.request.args
    document = documents.open(*recorded_program(find_recording(key), asked.get("function", "")))
    node = {"selected": asked["node"]} if asked.get("node") in document.model.graph.nodes else {}
    return flask.redirect(f"/?{urlencode({'document': document.key, **node})}")


@routes.get("/<key>/passes")
def passes(key: str) -> Response:
    recording = find_recording(key)
    found = recording.dump_of(flask.request.args.get("module", ""))
    if found is None:
        raise JitscopeError(
            "This recording has no such passes. Record with `jitscope watch --xla`."
        )
    dump, module = found
    model = Model.of_dump(dataclasses.replace(dump, name=recording.name), module)
    document = documents.open(dataclasses.replace(model, code=recording.code))
    return flask.redirect(f"/?{urlencode({'document': document.key})}")


def _rendered(key: str, address: str | None = None, lesson: int = -1) -> bytes:
    from ...diagnosis.recording import explain_recording  # The first picture needs neither.
    from ...view.recording import render_recording

    recording = find_recording(key)
    text = render_recording(recording, explain_recording(recording), address, lesson)
    return text.encode(errors="backslashreplace")
