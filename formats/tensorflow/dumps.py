"""Reads a `TF_DUMP_GRAPH_PREFIX` folder: the graph after each of TensorFlow's own passes."""

import dataclasses
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from ...graph import Function, Graph
from ...graph.wording import counted
from ..detect import parse_text
from ..files import FileError, blaming, read_text
from ..model import Model
from .graphdef import from_graphdef

_Run = list[tuple[str, Path]]
"""One graph's way through the passes: each step's name, and the file with the graph after it."""

_REGISTRY_FILE = re.compile(
    r"(?P<graph>.+)\.(?P<number>\d{4,})\.\w+\.(?P<when>before|after)_opt_group_"
    r"(?P<group>[a-z_]+?)(?:_phase_\d+_(?P<name>.+?))?(?:_\d+)?\.pbtxt",
    re.IGNORECASE,
)
_FIRST_GROUP = "pre_placement"
_BETWEEN_GROUPS = {
    "post_placement": "Placement",
    "post_rewrite_for_exec": "RewriteForExecution",
    "post_partitioning": "Partitioning",
}
"""What TensorFlow does to the graph just before each group of passes."""
_CLUSTERING_FILES = {
    "before_mark_for_compilation": "BeforeClustering",
    "mark_for_compilation": "MarkForCompilation",
    "increase_dynamism_for_auto_jit_pass": "IncreaseDynamismForAutoJit",
}
_CLUSTERING_FILE = re.compile(rf"({'|'.join(_CLUSTERING_FILES)})(_\d+)?\.pbtxt", re.IGNORECASE)
"""All that `--tf_xla_clustering_debug` writes without the registry's logging."""


def find_runs(files: Sequence[Path]) -> list[_Run]:
    """The runs of passes among these files; none if they are not a dump."""
    return [run for run in _registry_runs(files) or _clustering_runs(files) if len(run) > 1]


def read_dump(folder: Path, runs: Sequence[_Run]) -> Model:
    """A session also dumps its initialisers and savers, so the largest graph is taken."""
    (_, first), *steps = max(runs, key=lambda run: run[-1][1].stat().st_size)
    text = _read(first)
    start = graph = _parse(first, text)
    recorded, seen = [], Counter[str]()
    for name, path in steps:
        previous, text = text, _read(path)
        if text != previous:
            graph = _sharing(_parse(path, text), graph)
        seen[name] += 1
        recorded.append((name if seen[name] == 1 else f"{name} {seen[name]}", graph))
    model = Model(folder.absolute().name, "pass dump", start, recorded=tuple(recorded))
    if len(runs) == 1:
        return model
    note = f"The dump holds {counted(len(runs), 'graph')}. This is from {first.name}."
    caveat = (
        "This is one of several graphs, so it cannot show what the program compiled. "
        "To see that, run it under jitscope watch."
    )
    return dataclasses.replace(model, notes=(note,), caveat=caveat)


def _registry_runs(files: Sequence[Path]) -> list[_Run]:
    matches = [(match, path) for path in files if (match := _REGISTRY_FILE.fullmatch(path.name))]
    runs: dict[str, list[_Run]] = defaultdict(list)
    for match, path in sorted(matches, key=lambda pair: int(pair[0]["number"])):
        own, group = runs[match["graph"]], match["group"].lower()
        is_start = match["when"].lower() == "before" and not match["name"]
        if not own or (is_start and (group == _FIRST_GROUP or "_partition_" in match["graph"])):
            own.append([])
        if match["name"]:
            own[-1].append((match["name"].removesuffix("Pass"), path))
        elif is_start or not own[-1]:
            own[-1].append((_BETWEEN_GROUPS.get(group, group), path))
    for name, own in list(runs.items()):
        parts = [other for other in runs if other.startswith(f"{name}_partition_")]
        # A graph on one device goes on as its only partition.
        if len(parts) == 1 and len(runs[parts[0]]) == len(own):
            for run, rest in zip(own, runs.pop(parts[0]), strict=True):
                run += rest
    return [run for own in runs.values() for run in own]


def _clustering_runs(files: Sequence[Path]) -> list[_Run]:
    runs: dict[str, _Run] = defaultdict(list)
    matches = [(match, path) for path in files if (match := _CLUSTERING_FILE.fullmatch(path.name))]
    for stem, name in _CLUSTERING_FILES.items():
        for match, path in matches:
            if match[1].lower() == stem:
                runs[match[2]].append((name, path))
    return list(runs.values())


def _read(path: Path) -> str:
    with blaming(path):
        return read_text(path)


def _parse(path: Path, text: str) -> Graph:
    with blaming(path):
        parsed = parse_text(path, text)
        if parsed is None or parsed.kind != "GraphDef":
            raise FileError.about(path, "is not a text GraphDef. Dump the graphs again.")
        return from_graphdef(parsed.message)


def _sharing(graph: Graph, before: Graph) -> Graph:
    """Shares what a pass left alone, as jitscope's own passes do."""
    nodes = {
        name: before.nodes[name] if before.nodes.get(name) == node else node
        for name, node in graph.nodes.items()
    }
    functions = {
        name: before.functions[name] if _is_same(before.functions.get(name), function) else function
        for name, function in graph.functions.items()
    }
    return graph.replace(nodes=nodes, functions=functions)


def _is_same(old: Function | None, new: Function) -> bool:
    def content(function: Function) -> object:
        return function.body.nodes, function.body.outputs, function.body.targets, function.attrs

    return old is not None and content(old) == content(new)
