"""What a document is made from. Its key spells this out, so a link outlives the server."""

from __future__ import annotations

import base64
import dataclasses
import json
import secrets
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ...formats.demos.catalog import Demo, find_demo
from ...formats.model import DEMO_PREFIX
from ...passes import PassChoice

_LONGEST_RECIPE = 64 << 20
_NO_CHOICE = PassChoice()


@dataclass(frozen=True)
class Provenance:
    """Where a model or a workload was read from."""

    path: str | None = None
    """An absolute path, or `demo:NAME`. What was uploaded or passed in from Python has none."""
    reading: str = ""
    """Unguessable, and new at each reading, since a file may have changed in between."""
    text: str | None = None
    """The graph itself, if it was typed."""
    function: str = ""
    """In a recording: the function whose graph it is."""
    dump: str = ""
    """In a recording: the compilation whose dump it is."""

    @staticmethod
    def of(source: str | Path | None, **parts: str) -> Provenance:
        """A new reading of a path, of a demo or, for None, of something in memory."""
        if source and not str(source).startswith(DEMO_PREFIX):
            source = Path(source).expanduser().absolute()
        return Provenance(str(source) if source else None, secrets.token_urlsafe(12), **parts)


@dataclass(frozen=True)
class Recipe:
    origin: Provenance
    graph: str = ""
    """Another graph of a demo's lesson."""
    module: str | None = None
    """One module of a dump."""
    feeds: Provenance | None = None
    fetches: Sequence[str] = ()
    signature: str | None = None
    inputs: Sequence[str] = ()
    steps: int | None = None
    seed: int = 0
    choice: PassChoice = _NO_CHOICE
    policy: Literal["strict", "lazy"] = "strict"
    is_stopped: bool = False
    """Whether a tab has given up waiting for its passes."""

    @staticmethod
    def of_demo(demo: Demo, origin: Provenance) -> Recipe:
        """With the passes and the policy that the demo is meant to be seen with."""
        choice = PassChoice.of_demo(demo)
        return Recipe(origin, choice=choice, policy="lazy" if demo.policy == "lazy" else "strict")

    @staticmethod
    def of_key(key: str) -> Recipe | None:
        """None for a text that is no key."""
        if key.startswith(DEMO_PREFIX):
            return Recipe.of_demo(find_demo(key.removeprefix(DEMO_PREFIX)), Provenance(key))
        from pydantic import TypeAdapter  # The first picture does without it.

        try:
            packed = base64.urlsafe_b64decode(f"{key}==")
            text = zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, _LONGEST_RECIPE)
            return TypeAdapter(Recipe).validate_python(json.loads(text))
        except (ValueError, zlib.error):
            return None

    @property
    def key(self) -> str:
        """Equal recipes have one key. A demo as it comes has its name."""
        path, fields = self.origin.path or "", _fields(self)
        if path.startswith(DEMO_PREFIX) and fields == _fields(Recipe.of_key(path)):
            return path
        text = json.dumps(fields, separators=(",", ":"), sort_keys=True, default=str)
        packed = zlib.compress(text.encode(), wbits=-zlib.MAX_WBITS)
        return base64.urlsafe_b64encode(packed).decode().rstrip("=")

    def replace(self, **fields: Any) -> Recipe:
        return dataclasses.replace(self, **fields)


def _fields(value: Any) -> Any:
    """A dataclass as plain data, less the fields that have their default."""
    if not dataclasses.is_dataclass(value):
        return list(value) if isinstance(value, tuple) else value
    pairs = ((field, _fields(getattr(value, field.name))) for field in dataclasses.fields(value))
    return {field.name: held for field, held in pairs if held not in (_fields(field.default), {})}
