"""Puts the planner's choices into words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ...graph import Graph, JitscopeError
from ...graph.attributes import MUST_COMPILE
from ...graph.wording import counted, format_seconds, listed
from ...passes.fix.bound_shapes import Bound
from ...runtime.results import Change
from .buckets import BucketChoice
from .candidates import Candidate

UNCOMPILED_RIVAL = "A rewrite would compile less, but only by leaving work uncompiled."
_DECLINED = "left as it is"
_REMAINS = " still recompiles "
_SHOWN = 2


def no_gain(original: Candidate) -> str:
    count = original.compilations
    if not count:
        fact = "nothing in this graph is compiled"
    elif count <= len(original.result.signatures):
        fact = "nothing recompiles on this workload"
    else:
        fact = f"no rewrite gets below the original's {counted(count, 'compilation')}"
    return f"No gain: {fact}. The original computation is kept."


def why_no_gain(best: Candidate, original: Candidate) -> list[str]:
    """What stopped the best rewrite."""
    said = [note for note in best.notes if _DECLINED in note or note == UNCOMPILED_RIVAL]
    is_fewer = best.compilations < original.compilations
    return list(dict.fromkeys([*said, *[UNCOMPILED_RIVAL] * is_fewer]))


def unbounded(error: JitscopeError) -> str:
    return f"Every size is {_DECLINED}, since the padded graph would fail. {error}"


def unpredicted(error: JitscopeError, dims: str) -> str:
    chosen = f"The sizes that vary are bounded as '{dims}'" if dims else "No size is bounded"
    return (
        f"The workload cannot be followed, so the gain is not known. {error} "
        f"{chosen}; bound-shapes.dims chooses others."
    )


def blockers(candidate: Candidate) -> Iterator[str]:
    """For each cluster that still recompiles, what changes between its calls."""
    changes: dict[str, Counter[str]] = defaultdict(Counter)
    repeats = Counter[str]()
    for cause in (item.cause for step in candidate.result.steps for item in step.compiled):
        repeats[cause.cluster] += cause.kind != "first"
        changes[cause.cluster].update({_blocker(candidate, change): 1 for change in cause.changes})
    for name in (name for name, count in repeats.items() if count):
        reasons = [reason for reason, _ in changes[name].most_common(_SHOWN)]
        more = len(changes[name]) - len(reasons)
        yield (
            f"{name}{_REMAINS}{counted(repeats[name], 'time')}: "
            f"{'; '.join(reasons)}{f'; and {more} more' if more else ''}."
            f"{_out_of_reach(candidate.graph, name)}"
        )


def is_blocker(note: str) -> bool:
    return _REMAINS in note


def _out_of_reach(graph: Graph, cluster: str) -> str:
    """Why no size was bounded in a cluster, if that is because it lies in a function."""
    function = graph.functions.get(cluster.rpartition("/")[0])
    if cluster in graph.clusters or function is None:
        return ""
    if function.attrs.get("api_implements"):
        why = (
            "TensorFlow may swap it for another implementation, as it does a Keras RNN for cuDNN's"
        )
    elif function.attrs.get("_noinline") or function.attrs.get(MUST_COMPILE):
        why = "it is marked to stay a call"
    else:
        why = "inlining or lowering it was not possible, or would not compile less"
    return (
        f" The fix pads nothing inside the function '{function.name}', which is not inlined: "
        f"{why}. Pad the inputs to a few sizes before the call."
    )


def _blocker(candidate: Candidate, change: Change) -> str:
    tensor = change.tensor.removesuffix(":0")
    if tensor in candidate.rounded:
        return f"{listed(change.inputs) or 'a size'} falls into another bucket"
    origin = f", from {listed(change.inputs)}," if change.inputs not in ((), (tensor,)) else ""
    if change.kind == "value":
        return f"'{change.consumer}' needs the value of '{tensor}'{origin} as its {change.operand}"
    return f"the {change.kind} of '{tensor}'{origin} varies"


def too_costly(cluster: str) -> str:
    return f"{cluster} is {_DECLINED}: padding would take longer than its compilations do."


def declined(cluster: str, reasons: Mapping[Bound, str]) -> Iterator[str]:
    for reason in dict.fromkeys(reasons.values()):
        subjects = _subjects([bound for bound, why in reasons.items() if why == reason])
        yield f"{cluster}: {_DECLINED}: {subjects}. {reason.rstrip('.')}."


def chosen(
    cluster: str, kept: Sequence[Bound], choice: BucketChoice, before: int, after: int
) -> str:
    cost = f"about {format_seconds(choice.padding_s)}" if choice.padding_s >= 1e-3 else "under 1 ms"
    return (
        f"{cluster}: {'; '.join(_roundings(kept))}. That takes {counted(before, 'signature')} to "
        f"{after:,}, for {cost} of padding."
    )


def _subjects(bounds: Sequence[Bound]) -> str:
    parts = {"axis": "axis", "value": "element"}
    shown = [f"{parts[b.kind]} {b.index} of '{b.tensor.short}'" for b in bounds[:_SHOWN]]
    return ", ".join(shown) + (f" and {len(bounds) - _SHOWN} more" if bounds[_SHOWN:] else "")


def _roundings(bounds: Sequence[Bound]) -> Iterator[str]:
    for buckets in dict.fromkeys(bound.buckets for bound in bounds):
        yield f"{_subjects([b for b in bounds if b.buckets == buckets])} padded to {buckets}"
