"""Recompilations, as an XLA dump shows them: modules of one function, and how they differ."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..formats.hlo import DumpedModule, XlaDump
from ..graph import JitscopeError
from ..graph.cancelling import stop_if_cancelled
from ..graph.hlo import HloModule
from ..graph.hlo.shapes import element_types, without_layout
from ..graph.node import SourceLine
from ..graph.wording import counted, joined
from .verdict.findings import Advice, Finding, FindingKind, Verdict

_SHOWN = 4
_NAMELESS = ("", "XLA_Args")
_UNSEEN = (
    "A dump lacks what came from a cache on disk or was filtered out, and processes that share "
    "a folder overwrite each other. Functions are told apart only by name."
)
_ADVICE: dict[FindingKind, Advice] = {
    "shape": Advice("Pad to a few sizes before the call, and mask what is padding."),
    "dtype": Advice("Convert to one element type before the call."),
    "retrace": Advice("Pass the same arguments in each call, with a neutral value for a gap."),
    "value": Advice(
        "A static argument, a compile-time constant or a captured value differs, unless these are "
        "different functions of one name. Compare two of the modules with `jitscope diff`."
    ),
    "new-function": Advice(
        "The function was made anew, has captured another array, or ran on another device. Make "
        "it once, and pass what changes as arguments."
    ),
}
_SUBJECTS: dict[FindingKind, str] = {
    "retrace": "The number of parameters differs",
    "value": "The parameters are the same but the instructions differ",
    "new-function": "The same module came again, but for any large constant, which XLA leaves out",
}


@dataclass(frozen=True, kw_only=True)
class DumpFinding(Finding):
    """One way in which a function's modules differ. Its `inputs` are parameters."""

    function: str
    modules: tuple[str, ...]
    """The first, then those that differ in this way."""


@dataclass(frozen=True, kw_only=True)
class DumpVerdict(Verdict):
    findings: tuple[DumpFinding, ...]
    compilations: int
    recompilations: int
    functions: dict[str, list[str]]
    """The modules of each."""


class _Version(NamedTuple):
    """What is compared of one module, before optimisation."""

    id: str
    shapes: dict[str, str]
    """By parameter."""
    body: int
    source: SourceLine | None


def explain_dump(dump: XlaDump) -> DumpVerdict:
    groups, findings, warnings = dump.by_function, list[DumpFinding](), list[str]()
    for function, modules in groups.items():
        if len(modules) > 1:
            findings += _findings(function, list(_versions(modules, warnings)))
    count, repeats = len(dump.modules), len(dump.modules) - len(groups)
    outcome = f"That includes {counted(repeats, 'recompilation')}."
    return DumpVerdict(
        f"The dump holds {counted(count, 'compilation')} of {counted(len(groups), 'function')}. "
        + (outcome if repeats else "It shows no recompilation."),
        findings=tuple(sorted(findings, key=lambda finding: -(finding.compilations or 0))),
        compilations=count,
        recompilations=repeats,
        functions={name: [module.id for module in modules] for name, modules in groups.items()},
        warnings=(*warnings[:_SHOWN], _UNSEEN),
    )


def _versions(modules: Sequence[DumpedModule], warnings: list[str]) -> Iterator[_Version]:
    """A module that cannot be read whole is counted, but not compared."""
    names: list[str] = []
    for dumped in modules:
        stop_if_cancelled()
        try:
            module = dumped.steps[0].file.parse()
        except JitscopeError as error:
            warnings.append(str(error))
            continue
        warnings += filter(None, [module.fault])
        if module.is_whole:
            shapes = [without_layout(item.shape) for item in module.entry.parameters]
            names = names if len(names) == len(shapes) else _parameter_names(module)
            source = module.entry.instructions[module.entry.root].source
            yield _Version(dumped.id, dict(zip(names, shapes, strict=True)), _body(module), source)


def _parameter_names(module: HloModule) -> list[str]:
    """JAX keeps the user's names, and TensorFlow does not."""
    parameters = module.entry.parameters
    own = [item.op_name for item in parameters]
    if len(set(own) - set(_NAMELESS)) == len(own):
        return own
    stems = [item.name.rpartition(".")[0] or item.name for item in parameters]
    return stems if len(set(stems)) == len(stems) else [item.name for item in parameters]


def _body(module: HloModule) -> int:
    items = module.instructions
    return hash(tuple((i.opcode, i.shape, i.literal, *i.attributes.items()) for i in items))


def _findings(function: str, versions: Sequence[_Version]) -> Iterator[DumpFinding]:
    """A new signature is compared with the first. One that comes again, by its instructions."""
    behind: dict[FindingKind, list[_Version]] = defaultdict(list)
    differing: dict[FindingKind, dict[str, None]] = defaultdict(dict)
    bodies: dict[tuple[tuple[str, str], ...], set[int]] = {}
    for version in versions:
        signature = tuple(version.shapes.items())
        if signature in bodies:
            behind["new-function" if version.body in bodies[signature] else "value"].append(version)
        elif bodies:
            for kind, names in _differences(versions[0], version).items():
                behind[kind].append(version)
                differing[kind] |= dict.fromkeys(names)
        bodies.setdefault(signature, set()).add(version.body)
    for kind, own in behind.items():
        names = list(differing[kind])
        subject = _SUBJECTS.get(kind) or _varying(names, [versions[0], *own])
        yield DumpFinding(
            kind,
            f"{subject}, which caused {counted(len(own), 'more compilation')} of `{function}`.",
            tuple(names),
            "",
            (),
            _ADVICE[kind],
            compilations=len(own),
            source=versions[0].source,
            function=function,
            modules=tuple(version.id for version in (versions[0], *own)),
        )


def _differences(first: _Version, later: _Version) -> dict[FindingKind, list[str]]:
    found: dict[FindingKind, list[str]] = defaultdict(list)
    if first.shapes.keys() != later.shapes.keys():
        found["retrace"] = []
    for name, shape in first.shapes.items():
        if (other := later.shapes.get(name, shape)) != shape:
            found["shape" if element_types(shape) == element_types(other) else "dtype"].append(name)
    return found


def _varying(names: Sequence[str], versions: Sequence[_Version]) -> str:
    parts = []
    for name in names[:_SHOWN]:
        shapes = list(dict.fromkeys(v.shapes[name][:80] for v in versions if name in v.shapes))
        parts.append(f"`{name}` is {joined(_shortened(shapes), 'or')}")
    more = f", and {counted(len(names) - _SHOWN, 'more parameter')} vary" * (len(names) > _SHOWN)
    return "; ".join(parts) + more


def _shortened(items: list[str]) -> list[str]:
    return items if len(items) <= _SHOWN + 1 else [*items[:_SHOWN], f"{len(items) - _SHOWN} others"]
