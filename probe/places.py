"""Tells the user's own code from that of libraries, and finds it on a stack."""

from __future__ import annotations

import functools
import os
import re
import sys
import threading
from collections.abc import Iterator
from types import CodeType, FrameType

from .journal import Record

_MACHINERY = re.compile(
    r"^<frozen |__autograph_generated_file|^<embedded "
    r"|/(tensorflow/python|keras/src|tf_keras/src|jax/_src|lib/python3\.\d+t?(?!/(site|dist)-))/"
)
_INSTALLED = re.compile(r"/(site|dist)-packages/")
_OWN_FOLDERS = tuple(
    os.path.join(os.path.dirname(os.path.dirname(os.path.realpath(__file__))), name, "")
    for name in ("probe", "formats", "api")
)
"""Those whose code can be on the stack while the user's is traced."""
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


@functools.lru_cache(4096)
def is_machinery(file: str) -> bool:
    """Whether a file is part of Python, of a framework or of jitscope."""
    path = file.replace("\\", "/")
    is_standard = file.startswith(_STANDARD_LIBRARY) and not _INSTALLED.search(path)
    if is_standard or _MACHINERY.search(path):
        return True
    return os.path.realpath(file).startswith(_OWN_FOLDERS)  # A link may lead to jitscope.


@functools.lru_cache(4096)
def is_users(file: str) -> bool:
    return not is_machinery(file) and not _INSTALLED.search(file.replace("\\", "/"))


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    """A frame and its callers, innermost first."""
    while frame:
        yield frame
        frame = frame.f_back


def place_of(code: CodeType, line: int | None = None) -> Record:
    return {"file": code.co_filename, "line": line or code.co_firstlineno, "function": code.co_name}


def calling_place(frame: FrameType | None, defined: Record | None = None) -> Record | None:
    """The innermost line of the user's on a stack.

    A pool's thread has none, so the function's own line stands in, or else the main thread's. A
    program that is itself installed has none at all, so any library but a framework will do.
    """
    own = list(frames_from(frame))
    found = next((f for f in own if _is_users_frame(f)), None)
    if not found and defined and is_users(defined["file"]):
        return defined
    if not found:
        main = frames_from(sys._current_frames().get(threading.main_thread().ident or 0))
        found = next(filter(_is_users_frame, main), None)
    found = found or next((f for f in own if not is_machinery(f.f_code.co_filename)), None)
    return place_of(found.f_code, found.f_lineno) if found else None


def _is_users_frame(frame: FrameType) -> bool:
    """Code that a library has generated, such as a dataclass's, has a file like `<string>`."""
    file = frame.f_code.co_filename
    is_generated = file.startswith("<") and frame.f_globals.get("__name__") != "__main__"
    return is_users(file) and not is_generated
