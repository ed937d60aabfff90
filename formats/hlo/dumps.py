"""Sorts the files of an `--xla_dump_to` folder into modules and passes, by their names alone."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from ...graph import JitscopeError
from ...graph.wording import listed
from ..files import FileError
from .files import HloFile

_FILE = re.compile(
    r"(?P<id>(?:(?P<time>\d+)\.)?module_(?P<number>\d+))\.(?:.*\.)?(?:"
    r"(?P<step>\d{4,})\.(?P<pipeline>[^.]+)\.after_(?P<name>[^.]+)(?P<next>\.before_[^.]+)?"
    r"|(?P<input>before_optimizations)|\w*after_optimizations)\.txt",
    re.IGNORECASE,
)
_FUNCTION = re.compile(
    r"(?:(cluster_\d+)__.*|(?:a_inference_)?(.+?)_\d+__(?:Xla.*)?|(?:p?jit_|pmap_)?(.+?))(?:\.\d+)?"
)
"""TensorFlow numbers each trace and each compilation in a module's name, and JAX adds a prefix."""
_START = "pipeline-start"
_LISTED = 8
PER_PASS_FLAG = "--xla_dump_hlo_pass_re=.*"


class DumpStep(NamedTuple):
    """One file: the module as it came in, as it went out, or at some point between."""

    kind: Literal["input", "pass", "part", "border", "result", "file"]
    """A `part` is a step inside a pass, and a `border` the start or the end of a pipeline."""
    name: str
    pipelines: tuple[str, ...]
    """Outermost first."""
    file: HloFile


@dataclass(frozen=True, eq=False)
class DumpedModule:
    """One compilation."""

    id: str
    """How its files' names begin, such as `module_0002`."""
    steps: tuple[DumpStep, ...]

    @staticmethod
    def of_file(path: Path) -> DumpedModule:
        file = HloFile(path, path.stat().st_size)
        return DumpedModule(path.name, (DumpStep("file", "loaded", (), file),))

    @functools.cached_property
    def function(self) -> str:
        """From its `HloModule` line, since XLA leaves a long name out of a file's."""
        found = _FUNCTION.fullmatch(self.steps[0].file.module_name())
        return found[found.lastindex or 0] if found else self.id

    @property
    def notes(self) -> Iterator[str]:
        """What its files cannot show."""
        kinds = {step.kind for step in self.steps}
        if "result" not in kinds:
            yield (
                f"{self.id} ends at {self.steps[-1].file.path.name}: XLA is still compiling it, "
                "or has failed. Open the folder again for what has come since."
            )
        elif kinds <= {"input", "result"}:
            yield (
                f"{self.id} has only its first and last state. For each pass between, add "
                f"{PER_PASS_FLAG} to XLA_FLAGS."
            )

    def in_memory(self) -> DumpedModule:
        steps = tuple(step._replace(file=step.file.in_memory()) for step in self.steps)
        return dataclasses.replace(self, steps=steps)


@dataclass(frozen=True, eq=False)
class XlaDump:
    name: str
    modules: tuple[DumpedModule, ...]
    """In the order of compiling."""

    def in_memory(self) -> XlaDump:
        return XlaDump(self.name, tuple(module.in_memory() for module in self.modules))

    @property
    def size_in_memory(self) -> int:
        return sum(len(step.file.packed or b"") for module in self.modules for step in module.steps)

    @functools.cached_property
    def by_function(self) -> dict[str, list[DumpedModule]]:
        """The function with the largest module comes first."""
        groups = defaultdict(list)
        for module in self.modules:
            groups[module.function].append(module)
        return dict(sorted(groups.items(), key=lambda group: -max(map(_size, group[1]))))

    def find(self, wanted: str | None) -> DumpedModule:
        """The module with this id or number, or the first of this function; else the largest."""
        if wanted is None:
            return max(self.modules, key=_size)
        name = f"module_{wanted:0>4}" if wanted.isdecimal() else wanted
        by_id = (m for m in self.modules if m.id == name or m.id.endswith(f".{name}"))
        if found := next(by_id, None) or next(iter(self.by_function.get(name, ())), None):
            return found
        offer = listed(module.id for module in self.modules[:_LISTED])
        more = f", or {len(self.modules) - _LISTED:,} more" * (len(self.modules) > _LISTED)
        raise JitscopeError(f"{self.name} has no module '{wanted}'. Choose from {offer}{more}.")


def _size(module: DumpedModule) -> int:
    return module.steps[0].file.size


def is_dump_file(path: Path) -> bool:
    return bool(_FILE.fullmatch(path.name))


def read_xla_dump(folder: Path, files: Sequence[Path]) -> XlaDump:
    """A file that XLA has made but not yet filled is left out."""
    found = defaultdict(list)
    for path in files:
        if (name := _FILE.fullmatch(path.name)) and (size := path.stat().st_size):
            key = int(name["time"] or 0), int(name["number"]), name["id"].lower()
            found[key].append((name, HloFile(path, size)))
    if not found:
        raise FileError.about(folder, "holds no HLO yet. Open it again when XLA has written some.")
    modules = (DumpedModule(key[-1], tuple(_steps(found[key]))) for key in sorted(found))
    return XlaDump(folder.absolute().name, tuple(modules))


def _steps(files: Sequence[tuple[re.Match[str], HloFile]]) -> Iterator[DumpStep]:
    """Only the order of the files shows how pipelines nest: an outer one goes on afterwards."""
    numbered = sorted((pair for pair in files if pair[0]["step"]), key=lambda p: int(p[0]["step"]))
    yield from (DumpStep("input", n["input"], (), file) for n, file in files if n["input"])
    goes_on, following = [], dict[str, str]()
    for name, _ in reversed(numbered):
        goes_on.append(following.get(name["pipeline"], _START) != _START)
        following[name["pipeline"]] = name["name"]
    around: tuple[str, ...] = ()
    just_ended = ""
    for name, file in numbered:
        pipeline, step = name["pipeline"], name["name"]
        inside = around[: around.index(pipeline)] if pipeline in around else around
        around = (*inside, pipeline) if goes_on.pop() else inside
        if step == _START:
            yield DumpStep("border", f"start of {pipeline}", (*inside, pipeline), file)
        else:
            kind: Literal["pass", "part", "border"] = "pass" if name["next"] else "part"
            yield DumpStep(
                "border" if step == just_ended else kind, step, (*inside, pipeline), file
            )
        just_ended = pipeline if name["next"] else ""
    results = (file for name, file in files if not (name["step"] or name["input"]))
    yield from (DumpStep("result", "after_optimizations", (), file) for file in results)
