"""What a recording holds. The fields of each record are the keys of its JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ...graph.node import SourceLine
from ..demos.lessons import LessonStep
from ..hlo import XlaDump
from ..source_code import CodeLines

VERSION = 1
HEADER_FILE = "jitscope-recording.json"


@dataclass(frozen=True)
class Header:
    version: int
    started: float
    command: tuple[str, ...] = ()
    """Empty for a `with` block."""
    ended: float | None = None
    status: int | None = None
    """The command's exit status, or minus the signal that ended it."""


@dataclass(frozen=True)
class WatchedFunction:
    id: str
    """The same for calls that share a cache, within one process."""
    name: str
    framework: str
    defined: SourceLine | None = None
    wrappers: tuple[str, ...] = ()
    """The names of the functions around it, which tell its gradient from itself."""
    is_users: bool = False
    is_eager: bool = False
    """Whether it is one of JAX's own ops, run by itself."""


@dataclass(frozen=True)
class Argument:
    """One entry of a signature."""

    name: str
    """As the user's code would reach it, such as `batch['tokens']`."""
    kind: Literal["tensor", "static", "structure"]
    dtype: str = ""
    shape: tuple[int | None, ...] | None = None
    weak: bool = False
    placement: str = ""
    """Where a JAX array is committed to."""
    is_constant: bool = False
    """Whether XLA may need the tensor's value while compiling."""
    value: str | None = None

    @property
    def type(self) -> str:
        """Such as `int32[8,12]`."""
        sizes = "*" if self.shape is None else ",".join(map(_size, self.shape))
        return f"{'weak ' * self.weak}{self.dtype}[{sizes}]"

    def __str__(self) -> str:
        if self.kind != "tensor":
            return self.value or ""
        if not self.dtype:
            return "a constant"
        place = f" on {self.placement}" if self.placement else ""
        return f"{self.type}{place}" + ("" if self.value is None else f" = {self.value}")


def _size(size: int | None) -> str:
    return "?" if size is None else str(size)


@dataclass(frozen=True, eq=False)
class Occurrence:
    """A trace, a compilation, or calls that fell back."""

    event: Literal["trace", "compilation", "fallback"]
    time: float
    """When it began, in seconds since 1970."""
    function: WatchedFunction
    arguments: tuple[Argument, ...]
    seconds: float = 0.0
    place: SourceLine | None = None
    """The line that made the call."""
    trace: str | None = None
    part: str = ""
    """What was compiled, unless it was the whole function: a cluster, or a pass of its gradient."""
    operands: tuple[tuple[int, ...] | None, ...] | None = None
    """The shapes that a cluster got."""
    calls: int = 1
    is_nested: bool = False
    """Whether it was traced as part of another trace."""
    is_megamorphic: bool = False
    from_disk: bool = False
    library: str = ""
    """The package that called JAX, if the user's own code did not."""
    process: str = ""
    module: str = ""
    """Where XLA dumped its passes, as `FOLDER/MODULE`, if they were asked for."""


@dataclass(frozen=True)
class Framework:
    event: Literal["framework"]
    name: str
    version: str


@dataclass(frozen=True)
class BlindSpot:
    event: Literal["unseen"]
    text: str
    counts: bool = False
    """Whether compilations may be missing, and not only their details."""


@dataclass(frozen=True)
class Quotation:
    event: Literal["code"]
    file: str
    first: int
    lines: tuple[str, ...]


@dataclass(frozen=True)
class SavedGraph:
    """The file `<trace>.pb`."""

    event: Literal["graph"]
    trace: str
    inputs: dict[str, str]
    """The placeholder of each argument."""
    outputs: tuple[str, ...]


@dataclass(frozen=True)
class ProcessStart:
    event: Literal["process"]


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    header: Header
    is_running: bool
    seconds: float
    """How long the program ran: so far, or up to the last event if the recording was cut off."""
    processes: int
    frameworks: Sequence[Framework]
    blind_spots: Sequence[BlindSpot]
    occurrences: Sequence[Occurrence]
    """In the order of time."""
    code: CodeLines = field(repr=False)
    graphs: Mapping[str, tuple[SavedGraph, bytes]] = field(repr=False)
    """By trace."""
    folder: Path | None = None
    """Where to read it again."""
    lesson: tuple[LessonStep, ...] = ()
    lesson_title: str = ""
    dumps: Mapping[str, XlaDump] = field(default_factory=dict, repr=False)
    """By the name of its folder: each process's dump."""

    def in_memory(self) -> "Recording":
        """The recording, able to outlive its files."""
        dumps = {name: dump.in_memory() for name, dump in self.dumps.items()}
        return replace(self, folder=None, is_running=False, dumps=dumps)

    def dump_of(self, module: str) -> tuple[XlaDump, str] | None:
        """The dump and the id for an occurrence's `module`, if its files are there."""
        folder, _, name = module.partition("/")
        return (self.dumps[folder], name) if folder in self.dumps else None

    def of(self, event: str) -> list[Occurrence]:
        return [item for item in self.occurrences if item.event == event]
