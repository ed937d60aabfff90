"""Writes SVG elements, and guesses how wide text will be in whatever font the system has."""

import functools
import html
import re
import unicodedata

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_EMS = {
    **dict.fromkeys("ijlI.,:;'|! ", 0.3),
    **dict.fromkeys("ftr()[]{}/-1", 0.42),
    **dict.fromkeys("mwMW…→←@%", 0.92),
}


def escape(text: str) -> str:
    return html.escape(_NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text))


def element(name: str, /, *inside: str, **attributes: str | float | None) -> str:
    """An SVG element around the markup `inside`. Attributes are escaped, and left out if empty.

    In their names `_` stands for `-`, and `class` is spelled `css`.
    """
    written = "".join(
        [_attribute(key, value) for key, value in attributes.items() if value not in (None, "")]
    )
    return f"<{name}{written}>{''.join(inside)}</{name}>" if inside else f"<{name}{written}/>"


def text(content: str, x: float, y: float, css: str) -> str:
    return element("text", escape(content), x=x, y=y, css=css) if content else ""


@functools.lru_cache(8192)
def number(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


@functools.lru_cache(8192)
def _attribute(key: str, value: str | float) -> str:
    name = "class" if key == "css" else key.replace("_", "-")
    return f' {name}="{escape(value) if isinstance(value, str) else number(value)}"'


@functools.lru_cache(8192)
def text_width(content: str, size: float) -> float:
    return size * sum(map(_ems, content))


def _ems(character: str) -> float:
    if character in _EMS:
        return _EMS[character]
    if unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.7 if character.isupper() else 0.6


def shorten(content: str, size: float, width: float, keep_end: bool = False) -> str:
    """Cuts text to fit. The end of a node's name says more than its start."""
    if text_width(content[:200], size) <= width:
        return content
    kept, room = 0, width - text_width("…", size)
    for character in reversed(content) if keep_end else content:
        room -= size * _ems(character)
        if room < 0:
            break
        kept += 1
    return "…" + content[len(content) - kept :] if keep_end else content[:kept] + "…"
