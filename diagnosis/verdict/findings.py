"""What a diagnosis says."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from ...analysis.obstacles.records import ObstacleKind
from ...graph.node import SourceLine

FindingKind: TypeAlias = Literal[
    "value", "shape", "data", "not-constant", "frame", "tiny-calls",
    "dtype", "retrace", "new-function", "eager",
    "no-kernel", "border", "device", "loop-shape", "list", "bounded-size", "misfit",
]  # fmt: skip
KIND_TITLES: dict[FindingKind, str] = {
    "value": "A value changes",
    "shape": "A shape changes",
    "data": "A size depends on data",
    "not-constant": "Not a constant",
    "frame": "Different frames",
    "tiny-calls": "Many tiny calls",
    "dtype": "A type changes",
    "retrace": "A Python argument changes",
    "new-function": "A function is made anew",
    "eager": "Op by op",
    "no-kernel": "No XLA kernel",
    "border": "Cannot cross into or out of XLA",
    "device": "A variable on another device",
    "loop-shape": "A loop variable changes its shape",
    "list": "A list that XLA cannot hold",
    "bounded-size": "A size known only at run time",
    "misfit": "Operands do not fit",
}
OBSTACLES = frozenset({*get_args(ObstacleKind), "frame"})
"""The kinds that keep XLA from compiling."""


@dataclass(frozen=True)
class Advice:
    text: str
    code: str = ""
    """Python to paste. There is some only if, on the workload, it gave equal outputs and fewer
    compilations."""


@dataclass(frozen=True)
class Finding:
    """One reason why a graph recompiles, may do so, cannot be compiled or wastes its calls."""

    kind: FindingKind
    message: str
    inputs: tuple[str, ...]
    """The placeholders behind it; empty if a loop counter or a random op alone is."""
    consumer: str
    path: tuple[str, ...]
    """The nodes from where the value comes from to `consumer`."""
    advice: Advice
    cluster: str | None = None
    compilations: int | None = None
    """The recompilations in which it had a part; None without a workload."""
    fallbacks: int = 0
    """The calls that ran without XLA, in which it had a part."""
    source: SourceLine | None = None
    """The line of the user's code to look at."""
    traces: int = 0
    """The further traces of a live function in which it had a part."""

    def as_json(self) -> dict[str, Any]:
        advice = {
            "advice": f"{self.advice.text}\n{self.advice.code}".strip(),
            "code": self.advice.code,
        }
        lists = {"inputs": list(self.inputs), "path": list(self.path)}
        return vars(self) | lists | advice | {"source": self.source and self.source._asdict()}


@dataclass(frozen=True)
class Verdict:
    headline: str
    findings: tuple[Finding, ...]
    """The worst first."""
    compilations: int | None = None
    """Predicted exactly. None without a workload, or if the graph cannot run."""
    fallbacks: int = 0
    warnings: tuple[str, ...] = ()
    compiles: bool | None = None
    """Whether TensorFlow can compile it with XLA. None if jitscope cannot decide that."""
    traces: int | None = None
    """How often TensorFlow traces a live function. None for a graph, which cannot tell."""

    def as_json(self) -> dict[str, Any]:
        findings = [finding.as_json() for finding in self.findings]
        return vars(self) | {"findings": findings, "warnings": list(self.warnings)}
