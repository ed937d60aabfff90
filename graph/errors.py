"""The errors that reach users as one message, with no traceback."""

from collections.abc import Iterable


class JitscopeError(Exception):
    """Bad input. The message names the file or node, the fault and the way out."""

    def __init__(self, message: str, nodes: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.nodes = tuple(nodes)
        """The nodes at fault, for the page to select."""


class UnsupportedError(JitscopeError):
    """The graph is sound, but uses something that jitscope has no rule for."""


class NotConstantError(JitscopeError):
    """XLA needs a value at compile time that is known only at run time."""


class BranchRankError(JitscopeError):
    """The branches of the conditional in `nodes` give results that XLA cannot make one."""


class DeviceError(JitscopeError):
    """XLA has failed on a program for one device."""
