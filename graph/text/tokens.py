"""Cuts one line of the text form into tokens."""

import json
import re
from collections.abc import Callable
from typing import TypeVar

from ..errors import JitscopeError
from ..limits import MAX_NESTING

T = TypeVar("T")

WORD = re.compile(r"[\w./][\w./]*(?:-(?!>)[\w./]*)*")
_TOKEN = re.compile(
    rf"""\s*(?:\#.*|(
        "(?:[^"\\]|\\.)*" | -> | [-+]?(?:\d+\.?\d*|\.\d+)[eE]\+\d+ | [-+]?{WORD.pattern} | \S
    ))""",
    re.VERBOSE,
)


class TextError(JitscopeError):
    """A fault in the text form, on line `line`, counted from 1."""

    line = 0


def fault(line: int, message: str) -> TextError:
    error = TextError(f"Line {line}: {message}")
    error.line = line
    return error


class Tokens:
    def __init__(self, text: str, line: int) -> None:
        self.line = line
        self._tokens = [token for token in _TOKEN.findall(text) if token]
        self._next = 0
        self._depth = 0

    def peek(self, ahead: int = 0) -> str:
        """The coming token, or an empty string at the end of the line."""
        index = self._next + ahead
        return self._tokens[index] if index < len(self._tokens) else ""

    def take(self) -> str:
        token = self.peek()
        self._next += 1
        return token

    def skip(self, token: str) -> bool:
        found = self.peek() == token
        self._next += found
        return found

    def expect(self, token: str) -> None:
        if not self.skip(token):
            raise self.unexpected(f"'{token}'" if token else "the end of the line")

    def unexpected(self, wanted: str) -> TextError:
        token = self.peek()
        found = f"'{token[:40]}'" if token else "the end of the line"
        return fault(self.line, f"expected {wanted}, but found {found}.")

    def name(self, what: str = "a name") -> str:
        """A bare word, or any text in double quotes."""
        if WORD.fullmatch(self.peek()):
            return self.take()
        return self.string(what)

    def string(self, what: str = "text in double quotes") -> str:
        if not self.peek().startswith('"'):
            raise self.unexpected(what)
        try:
            return str(json.loads(self.take(), strict=False))
        except ValueError:
            raise fault(self.line, "a quote is not closed, or has a stray backslash.") from None

    def count(self, what: str) -> int:
        if not self.peek().isdecimal() or len(self.peek()) > 18:
            raise self.unexpected(what)
        return int(self.take())

    def items(self, brackets: str, item: Callable[[], T]) -> list[T]:
        """Comma-separated items between a pair of brackets, such as `"()"`."""
        self.expect(brackets[0])
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise fault(self.line, f"brackets nest more than {MAX_NESTING} deep.")
        found = []
        while not self.skip(brackets[1]):
            found.append(item())
            if self.peek() != brackets[1] and not self.skip(","):
                raise self.unexpected(f"',' or '{brackets[1]}'")
        self._depth -= 1
        return found
