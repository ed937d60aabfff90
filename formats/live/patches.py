"""What is changed in TensorFlow while jitscope traces, for the tracing thread alone."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from ...graph.node import SourceLine
from ...probe.places import frames_from, is_users

_READS = ("__getitem__", "__iter__", "as_list", "__eq__", "num_elements", "is_fully_defined")


@contextlib.contextmanager
def wrapping(owner: object, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """`wrapper` gets the original method before the call's own arguments."""
    original, thread = getattr(owner, name), threading.get_ident()

    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        if threading.get_ident() != thread:
            return original(*args, **kwargs)
        return wrapper(original, *args, **kwargs)

    with mock.patch.object(owner, name, method):
        yield


class Copies:
    """A copy of each `tf.function` that is met, since a trace stays in the function that made it
    and may answer later calls."""

    def __init__(self) -> None:
        self._copies: dict[Any, Any] = {}

    def of(self, function: Any) -> Any:
        if function not in self._copies:
            copy = function._clone(None)
            # A loaded function's signature is not that of its Python.
            copy._function_type = function._function_type
            copy._default_values = function._default_values
            copy._omit_frequent_tracing_warning = True
            self._copies |= {function: copy, copy: copy}
        return self._copies[function]

    @contextlib.contextmanager
    def standing_in(self) -> Iterator[None]:
        """Inside, each function's copy is called in its place."""
        import tensorflow as tf

        def redirected(method: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
            return method(self.of(function), *args, **kwargs)

        kind = type(tf.function(lambda: None))
        with (
            wrapping(kind, "__call__", redirected),
            wrapping(kind, "get_concrete_function", redirected),
        ):
            yield


@contextlib.contextmanager
def unknown_sizes_read() -> Iterator[list[SourceLine]]:
    """Gathers the user's lines that are handed an unknown size, and so may trace another program.

    TensorFlow, Keras and other libraries are taken to expect such sizes.
    """
    import tensorflow as tf

    lines: list[SourceLine] = []

    def noting(method: Any, shape: Any, *args: Any) -> Any:
        result = method(shape, *args)
        sizes = shape._dims or ()
        is_told = result is None if method.__name__ == "__getitem__" else None in sizes
        if is_told and (line := _users_line()):
            lines.append(line)
        return result

    with contextlib.ExitStack() as stack:
        for name in _READS:
            stack.enter_context(wrapping(tf.TensorShape, name, noting))
        yield lines


def _users_line() -> SourceLine | None:
    """The reader's line, if it is the user's. AutoGraph runs a generated copy of such code."""
    files = (frame.f_code.co_filename for frame in frames_from(sys._getframe(3)))
    reader = next((file for file in files if "/autograph/" not in file.replace("\\", "/")), "")
    if "__autograph_generated_file" not in reader and not is_users(reader):
        return None
    stack = sys.modules["tensorflow.python.util.tf_stack"].extract_stack()
    frames = [f for f in stack if "/autograph/" not in f.filename and f.filename != __file__]
    is_own = bool(frames) and is_users(frames[-1].filename)
    return SourceLine(frames[-1].filename, frames[-1].lineno, frames[-1].name) if is_own else None
