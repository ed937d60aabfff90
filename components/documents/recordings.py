"""The open recordings, each under an unguessable key."""

from urllib.parse import quote

from ...formats import load_any
from ...formats.model import DEMO_PREFIX
from ...formats.recording import Recording, read_recording
from ...graph import JitscopeError
from .store import Store, new_key

ROUTE = "/recording"
_KEPT = 32

_open: Store[Recording] = Store(_KEPT)
_pinned: dict[str, Recording] = {}


def open_recording(recording: Recording, pinned: bool = False) -> str:
    """The address of its page. A pinned one, such as the command line's, is never forgotten."""
    key = new_key()
    if pinned:
        _pinned[key] = recording
    else:
        _open.put(key, recording)
    return address_of(key)


def address_of(key: str) -> str:
    return f"{ROUTE}/{quote(key, safe=':')}"


def find_recording(key: str) -> Recording:
    """As it is on disk by now. `demo:NAME` is a key too, so that its link outlives the server."""
    found = load_any(key) if key.startswith(DEMO_PREFIX) else _pinned.get(key) or _open.find(key)
    if not isinstance(found, Recording):
        raise JitscopeError("This recording is no longer open on the server. Open it again.")
    return read_recording(found.folder) if found.folder and not found.lesson else found
