"""Reads compilations and fallbacks from TensorFlow's C++ log, and hides the lines it asked for.

The modules that are turned on log nothing for a call that hits the cache.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

_MODULES = {"device_compilation_profiler": 3, "xla_compiler": 2}
_LEVEL, _VMODULE = "TF_CPP_MIN_LOG_LEVEL", "TF_CPP_VMODULE"
_SEVERITIES = "IWEF"

_MESSAGE = re.compile(
    r"(?:(?P<severity>[IWEF])\d{4} (?:00:00:(?P<time>\d{9,}\.\d+)|\S+) +(?P<thread>\d+)"
    r"|\d{4}-\d\d-\d\d \S+ (?P<old_severity>[IWEF])) \S*?(?P<module>\w+)\.\w+:\d+\] (?P<text>.*)"
)
_PREAMBLE = "WARNING: All log messages before absl::InitializeLog()"
_STARTED = "XlaCompiler::CompileFunction "
_OPERAND = re.compile(r" *XLA arg \d+ shape: (?P<type>.*?) name: .* TF arg (?P<number>\d+)")
_COMPILED = re.compile(r"Compiled (?P<name>\S+) \d+ times, compile time: (?P<us>\d+) us")
_DECLINED = re.compile(r"Not compiling cluster (?P<name>\S+) because (?P<why>.*)")
_CONSTANTS = re.compile(r"_XlaNumConstantArgs=(\d+)")
_DUMPED = re.compile(r"[Dd]ump.*xla_compile_(function|graph)_")


@dataclass
class Miss:
    """A call of a compiled function or a cluster that was not in the cache."""

    name: str = ""
    thread: int | None = None
    time: float = 0.0
    seconds: float | None = None
    """None if the call fell back to TensorFlow's own kernels."""
    operands: dict[int, str] | None = None
    """By number: the type of each argument that is no constant, such as `f32[8,3]`."""
    has_constants: bool = False
    is_megamorphic: bool = False


def environment(users: Mapping[str, str]) -> dict[str, str]:
    """The variables to set while TensorFlow loads."""
    modules = [f"{name}={level}" for name, level in _MODULES.items()]
    added = {_VMODULE: ",".join(filter(None, [*modules, users.get(_VMODULE)]))}
    return added | ({_LEVEL: "0"} if _level(users) else {})


def _level(users: Mapping[str, str]) -> int:
    text = users.get(_LEVEL, "").strip()
    return int(text) if text.isdigit() else 0


class Sieve:
    """Gives back, of the log, what the user's own settings would have shown."""

    def __init__(self, users: Mapping[str, str], report: Callable[[Miss], None]) -> None:
        self._level, self._report = min(_level(users), 3), report
        asked = {entry.partition("=")[0].strip() for entry in users.get(_VMODULE, "").split(",")}
        is_verbose = users.get("TF_CPP_MAX_VLOG_LEVEL", "0") != "0"
        self._hidden = set() if is_verbose else _MODULES.keys() - asked
        self._under_way: dict[int | None, list[Miss]] = {}
        self._preamble = ""

    def __call__(self, content: bytes) -> bytes:
        shown, is_quiet = [], False
        for line in content.decode("latin-1").splitlines(keepends=True):
            if line.startswith(_PREAMBLE):
                self._preamble = line  # It stands before the first message, which may be hidden.
            elif message := _MESSAGE.match(line):
                if message["module"] in _MODULES:
                    self._read(message)
                severity = _SEVERITIES.index(message["severity"] or message["old_severity"])
                is_ours = self._is_ours(message, severity)
                is_quiet = severity < self._level and not is_ours
                if not is_ours and not is_quiet:
                    shown += [self._preamble, line]
                    self._preamble = ""
            elif not is_quiet:  # Otherwise it is the next line of a hidden message.
                shown.append(line)
        return "".join(shown).encode("latin-1")

    def _is_ours(self, message: re.Match[str], severity: int) -> bool:
        if message["module"] == "dump_graph":
            return "xla_compiler" in self._hidden and bool(_DUMPED.search(message["text"]))
        return message["module"] in self._hidden and severity == 0

    def _read(self, message: re.Match[str]) -> None:
        """The functions that a compiled one calls are listed too, each after its own name."""
        text, thread = message["text"], int(message["thread"]) if message["thread"] else None
        now = float(message["time"] or time.time())
        started = self._under_way.setdefault(thread, [])
        if text.startswith(_STARTED):
            name, constants = text[len(_STARTED) :].partition("[")[0], _CONSTANTS.search(text)
            started.append(Miss(name, has_constants=bool(constants and int(constants[1]))))
        elif started and text.startswith("XLA computation inputs"):
            started[-1].operands = {}
        elif started and started[-1].operands is not None and (operand := _OPERAND.match(text)):
            started[-1].operands[int(operand["number"])] = operand["type"]
        elif compiled := _COMPILED.match(text):
            own = (m for m in reversed(self._under_way.pop(thread)) if m.name == compiled["name"])
            miss = next(own, Miss(compiled["name"]))
            miss.seconds = int(compiled["us"]) / 1e6
            miss.thread, miss.time = thread, now - miss.seconds
            self._report(miss)
        elif declined := _DECLINED.match(text):
            is_megamorphic = "megamorphic" in declined["why"]
            self._report(Miss(declined["name"], thread, now, is_megamorphic=is_megamorphic))
