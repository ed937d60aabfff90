"""All that a picture needs to know about one family of ops. The canvas knows no op itself."""

import functools
import importlib

from ...graph import Graph, JitscopeError
from .base import Dialect

__all__ = ["Dialect", "dialect_of", "shared_dialect"]


def dialect_of(graph: Graph) -> Dialect:
    return _named(graph.dialect)


def shared_dialect(first: Graph, second: Graph) -> Dialect:
    """The dialect of two graphs that are to be compared."""
    one, other = dialect_of(first), dialect_of(second)
    if one is not other:
        fault = f"{one.title} cannot be compared with {other.title}"
        raise JitscopeError(f"{fault[0].upper()}{fault[1:]}. Choose two of a kind.")
    return one


@functools.cache
def _named(name: str) -> Dialect:
    """Each is the `DIALECT` of the module of its name, which is imported on first use."""
    dialect: Dialect = importlib.import_module(f".{name}", __name__).DIALECT
    return dialect
