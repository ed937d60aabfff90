"""The open recordings, by key, and the graphs and dumps in them."""

import dataclasses
from urllib.parse import quote

from ...formats import Model, Selection, load_any
from ...formats.model import DEMO_PREFIX
from ...formats.recording import Recording, read_recording
from ...graph import JitscopeError
from ...passes import PassChoice
from .access import offer, require_access
from .recipes import Provenance, Recipe
from .store import Store

ROUTE = "recording"
_KEPT = 32
_GONE = "This recording is no longer open on the server. Open it again."

_open: Store[Recording] = Store(_KEPT)
_pinned: dict[str, Recording] = {}


def open_recording(recording: Recording, pinned: bool = False) -> str:
    """The address of its page. A pinned one, such as the command line's, is never forgotten."""
    origin = Provenance.of(path_of(recording))
    key = Recipe(origin).key
    if pinned:
        _pinned[key] = recording
        offer(origin.path)
    else:
        _open.put(key, recording)
    return address_of(key)


def address_of(key: str) -> str:
    """Relative to the page's own, which a proxy may have put under any path."""
    return f"{ROUTE}/{quote(key, safe=':')}"


def path_of(recording: Recording) -> str | None:
    return str(recording.folder) if recording.folder else None


def find_recording(key: str) -> Recording:
    """As it is on disk by now."""
    if found := _pinned.get(key) or _open.find(key):
        return read_recording(found.folder) if found.folder and not found.lesson else found
    recipe = Recipe.of_key(key)
    if not (recipe and recipe.origin.path):
        raise JitscopeError(_GONE)
    return recording_at(recipe.origin.path)


def recording_at(path: str) -> Recording:
    require_access(path)
    if not isinstance(found := load_any(path), Recording):
        raise JitscopeError(f"{path.removeprefix(DEMO_PREFIX)} is not a recording.")
    return found


def recorded_part(recording: Recording, part: Provenance) -> tuple[Model, Selection, PassChoice]:
    """A function's graph with its recorded calls, or a compilation's dump."""
    if part.function:
        from ...diagnosis.recording import recorded_program

        return recorded_program(recording, part.function)
    found = recording.dump_of(part.dump)
    if found is None:
        raise JitscopeError(
            "This recording has no such passes. Record with `jitscope watch --xla`."
        )
    dump, module = found
    model = Model.of_dump(dataclasses.replace(dump, name=recording.name), module)
    return dataclasses.replace(model, code=recording.code), Selection(), PassChoice()
