"""Takes a cluster on from its compile-time passes into XLA's own."""

import functools
import itertools
import re

from ..formats.hlo import DumpedModule
from ..graph import Graph
from ..graph.hlo import Instruction
from ..graph.node import Origin
from ..passes import Stage
from ..passes.hlo import XlaStage, xla_stages

_PARAMETER = re.compile(r"parameters\[(\d+)\]")
"""JAX's name for an argument of `JaxFunction`."""


def dump_cluster(graph: Graph, name: str, device: str | None, *_: object) -> DumpedModule:
    """Compiles a body as the compile-time passes left it. It can be a job for the worker."""
    from .compiler import Compiler

    return Compiler(device).dump(graph, name)


def stages_after(last: Stage, module: DumpedModule) -> list[XlaStage]:
    """XLA's stages for the cluster whose last compile-time stage this is."""
    origin_of = functools.cache(functools.partial(_origin, last.after))

    def find_origin(item: Instruction) -> Origin:
        return origin_of(item.op_name)

    return list(xla_stages(module, None, last.cluster, find_origin))


def _origin(graph: Graph, op_name: str) -> Origin:
    """The nodes that an `op_name` such as `jit(cluster_0)/dense/MatMul/dot_general` names.

    XLA joins the names of instructions that it merges with semicolons.
    """
    if (number := _PARAMETER.fullmatch(op_name)) and int(number[1]) < len(graph.arguments):
        nodes = [graph.arguments[int(number[1])]]
    else:
        names = (_innermost_scope(graph, part) for part in op_name.split(";"))
        nodes = [graph[name] for name in names if name]
    own = (node.name for node in nodes)
    origin = Origin.of(nodes)
    return origin._replace(nodes=tuple(dict.fromkeys((*own, *origin.nodes))))


def _innermost_scope(graph: Graph, op_name: str) -> str:
    parts = re.sub(r"^jit\([^()]*\)/", "", op_name).split("/")[:-1]
    scopes = itertools.accumulate(parts, lambda outer, inner: f"{outer}/{inner}")
    return max((scope for scope in scopes if scope in graph), key=len, default="")
