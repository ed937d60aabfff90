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
    "retrace": Advice(
        "These may be different functions of one name, as Keras's steps for training and testing "
        "are. If not, pass the same arguments in each call."
    ),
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
    """Those that differ in this way, and those that they differ from."""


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


class _Cause(NamedTuple):
    """One way in which a module differs from an earlier one."""

    kind: FindingKind
    earlier: _Version
    later: _Version
    parameters: Sequence[str] = ()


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
    names: dict[int, list[str]] = {}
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
            own = names.setdefault(len(shapes), _parameter_names(module))
            source = module.entry.instructions[module.entry.root].source
            yield _Version(dumped.id, dict(zip(own, shapes, strict=True)), _body(module), source)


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
    causes: dict[FindingKind, list[_Cause]] = defaultdict(list)
    for cause in _causes(versions):
        causes[cause.kind].append(cause)
    for kind, own in causes.items():
        names = list(dict.fromkeys(name for cause in own for name in cause.parameters))
        involved = list({v.id: v for cause in own for v in (cause.earlier, cause.later)}.values())
        subject = _SUBJECTS.get(kind) or _varying(names, involved)
        yield DumpFinding(
            kind,
            f"{subject}, which caused {counted(len(own), 'more compilation')} of `{function}`.",
            tuple(names),
            "",
            (),
            _ADVICE[kind],
            compilations=len(own),
            source=involved[0].source,
            function=function,
            modules=tuple(version.id for version in involved),
        )


def _causes(versions: Sequence[_Version]) -> Iterator[_Cause]:
    """Parameters are compared only between modules that have equally many."""
    firsts: dict[int, _Version] = {}
    alike: dict[tuple[str, ...], dict[int, _Version]] = defaultdict(dict)
    for later in versions:
        first = firsts.setdefault(len(later.shapes), later)
        bodies = alike[tuple(later.shapes.values())]
        if later.body in bodies:
            yield _Cause("new-function", bodies[later.body], later)
        elif bodies:
            yield _Cause("value", next(iter(bodies.values())), later)
        elif first is not later:
            yield from _differences(first, later)
        elif later is not versions[0]:
            yield _Cause("retrace", versions[0], later)
        bodies.setdefault(later.body, later)


def _differences(first: _Version, later: _Version) -> Iterator[_Cause]:
    found: dict[FindingKind, list[str]] = defaultdict(list)
    for name, shape in first.shapes.items():
        if (other := later.shapes[name]) != shape:
            found["shape" if element_types(shape) == element_types(other) else "dtype"].append(name)
    return (_Cause(kind, first, later, names) for kind, names in found.items())


def _varying(names: Sequence[str], versions: Sequence[_Version]) -> str:
    parts = []
    for name in names[:_SHOWN]:
        shapes = list(dict.fromkeys(v.shapes[name][:80] for v in versions if name in v.shapes))
        parts.append(f"`{name}` is {joined(_shortened(shapes), 'or')}")
    more = f", and {counted(len(names) - _SHOWN, 'more parameter')} vary" * (len(names) > _SHOWN)
    return "; ".join(parts) + more


def _shortened(items: list[str]) -> list[str]:
    return items if len(items) <= _SHOWN + 1 else [*items[:_SHOWN], f"{len(items) - _SHOWN} others"]
