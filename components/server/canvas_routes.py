"""What the canvas script asks the server for. Each request carries the whole view state."""

import threading
from typing import Any

import flask

from ...graph import JitscopeError
from ...view import ViewState, render_svg
from ...view.diff.comparison import text_diff
from ...view.diff.union import unite
from ...view.picture import arrangement
from ...view.search import Hit, search
from ...view.unhiding import unhiding
from ..documents.background import as_user_error
from ..documents.document import Document
from ..documents.following import carried_over, with_origin_lit
from ..documents.registry import documents
from ..documents.stages import is_ready, on_existing_step, on_named_stage
from ..documents.store import new_key
from .canvas_scene import prepare, scene, subject_of

_MOST_HITS = 60
_MOST_LIT_HITS = 500
_MOST_LINES = 5000
_ANALYSIS_SECONDS = {"first": None, "quick": 0.15, "full": 20.0}
"""By the script's word for its hurry: how long a picture waits for types and constants."""


class Home:
    """The document that the bare address opens. The server listens before it has been read."""

    def __init__(self, gallery: bool = False) -> None:
        self.gallery = gallery
        self.redirect = ""
        """The page of a recording, if that is what the server was started on."""
        self._key = ""
        self._is_set = threading.Event()
        self.drawn = threading.Event()

    def set(self, document: Document) -> None:
        self._key = document.key
        self._is_set.set()

    def key(self) -> str:
        self._is_set.wait()
        return self._key

    def document(self) -> Document:
        return documents.get(self.key())


def canvas_routes(home: Home) -> flask.Blueprint:
    routes, identity = flask.Blueprint("canvas", __name__), new_key()

    def asked() -> tuple[Document, ViewState, dict[str, Any]]:
        body = flask.request.get_json()
        state = ViewState.from_json(body.get("state"))
        return documents.get(state.document) if state.document else home.document(), state, body

    @routes.errorhandler(Exception)
    def report(error: Exception) -> dict[str, str]:
        """Answers with the error, under status 200, since the browser would log any other."""
        return {"error": str(as_user_error(error))}

    @routes.post("/picture")
    def picture() -> dict[str, Any]:
        try:
            document, state, body = asked()
            keys = {"document": document.key, "home": "" if home.redirect else home.key()}
            state = on_existing_step(document, state)
            if not is_ready(document, state):
                return {"waiting": True, **keys}
            state = on_named_stage(document, state)
            if isinstance(earlier := body.get("carriedFrom"), int):
                state = carried_over(document, state, earlier)
            seconds = _ANALYSIS_SECONDS[body.get("hurry", "full")]
            return scene(document, state, bool(body.get("reveal")), seconds) | keys
        finally:
            home.drawn.set()

    @routes.post("/pulse")
    def pulse() -> dict[str, str]:
        """Tells a server that has been started again from one that is still there."""
        return {"server": identity}

    @routes.post("/prepare")
    def prepare_next_stage() -> dict[str, Any]:
        document, state, _ = asked()
        prepare(document, state.replace(stage=state.stage + 1))
        return {}

    @routes.post("/search")
    def find() -> dict[str, Any]:
        document, state, body = asked()
        subject = subject_of(document, state)
        graph = unite(subject.before, subject.after, subject.by_structure).graph
        hits = search(graph, str(body.get("query", "")))

        def unhides(hit: Hit) -> dict[str, Any]:
            if hit.function is None:
                return unhiding(subject, state, hit.name)
            return unhiding(subject.inside([hit.function]), state.replace(focus=""), hit.name)

        return {
            "count": len(hits),
            "hits": [hit._asdict() | {"unhides": unhides(hit)} for hit in hits[:_MOST_HITS]],
            "names": [hit.name for hit in hits[:_MOST_LIT_HITS] if hit.function is None],
        }

    @routes.post("/changes")
    def changes() -> dict[str, Any]:
        """The changed node `by` places after the selected one."""
        document, state, body = asked()
        names = list(
            arrangement(
                subject_of(document, state), state.replace(mode="diff")
            ).excerpt.union.statuses
        )
        if not names:
            raise JitscopeError("No node differs here.")
        by = 1 if body.get("by", 1) > 0 else -1
        here = names.index(state.selected) if state.selected in names else min(-by, 0)
        return {"selected": names[(here + by) % len(names)]}

    @routes.post("/text")
    def text() -> dict[str, Any]:
        document, state, _ = asked()
        subject = subject_of(document, state)
        union = unite(subject.before, subject.after, subject.by_structure)
        lines = text_diff(union.before, union.after).splitlines()
        return {"lines": lines[:_MOST_LINES], "count": len(lines)}

    @routes.post("/export")
    def export() -> dict[str, Any]:
        document, state, body = asked()
        subject = subject_of(document, state.replace(functions=()))
        state = with_origin_lit(state, subject.after)
        svg = render_svg(subject, state, "dark" if body.get("dark") else "light")
        return {"svg": svg, "name": document.model.name}

    return routes
