"""Makes a Slice, StridedSlice or Pad key its cluster on sizes, and not on where its window is.

Each becomes a *marked* Slice, whose `begin` is a run-time argument. XLA would silently move a
window that is out of range, so the host checks it on every call.
"""

from dataclasses import dataclass

from ....analysis.must_be_const import constant_inputs
from ....graph import Graph, Node
from ...base import Declined, Kind, Pass, PassResult
from ...options import option
from ...rewriting.hoisting import Hoister, Hoisting, NeedsSplit
from .pads import rewrite_pad
from .slices import rewrite_slice
from .strided import rewrite_strided_slice
from .window import WindowRewrite

_RULES = {
    "Slice": rewrite_slice,
    "StridedSlice": rewrite_strided_slice,
    "Pad": rewrite_pad,
    "PadV2": rewrite_pad,
}


@dataclass(frozen=True)
class WindowOptions:
    split_clusters: bool = option(
        True, "Split a cluster where a window depends on a size or an index computed inside it."
    )


def dynamic_windows(graph: Graph, options: WindowOptions) -> PassResult:
    rewrite = Hoisting(graph, options.split_clusters)
    for host in rewrite.hosts():
        for node in host.members.values():
            if node.op in _RULES:
                _decide(rewrite, host, node)
    return rewrite.result()


def _decide(rewrite: Hoisting, host: Hoister, node: Node) -> None:
    indices = [node.inputs[slot] for slot in constant_inputs(rewrite.graph, node)]
    try:
        if not any(map(host.is_fed, indices)):
            raise Declined("its window depends on no fed value")
        rewrite.record(node.name, _RULES[node.op](WindowRewrite(node, host, rewrite.shapes)))
    except Declined as declined:
        rewrite.decline(node.name, str(declined))
    except NeedsSplit as need:
        reason = f"the host would need '{need.tensor}' from the cluster, and split_clusters is off"
        rewrite.decline(node.name, reason)


PASS = Pass(
    "dynamic-windows",
    Kind.GRAPH,
    "Makes slices and pads key their cluster on sizes only, so that a window may move for free.",
    dynamic_windows,
    WindowOptions,
)
