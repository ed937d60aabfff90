"""Makes a rewritten graph one that TensorFlow runs in place of the original."""

from collections.abc import Iterator

from ..graph import Builder, Graph, JitscopeError, Node, Program, ShapeAttr, TensorRef
from ..graph.attributes import ALREADY_CLUSTERED
from ..graph.facts import PLACEHOLDER_OPS
from ..passes import Plan
from ..passes.plan import run_pass
from ..passes.space_to_batch import PASS as SPACE_TO_BATCH
from ..runtime.session import feeds_of
from .freezing import with_saved_values

_COLOCATION = "_class"


def exported(program: Program, graph: Graph) -> Graph:
    """`graph`, which passes made of `program.graph`, with its input and output names back.

    TensorFlow keeps a file's clusters only if every top-level node says that it is clustered.
    """
    inputs = [node for node in program.graph.nodes_with_op(*PLACEHOLDER_OPS) if not node.sources]
    restored = [node for node in inputs if node.name not in graph] + _aliases(program, graph)
    graph = with_saved_values(graph.edited(restored), program.variables)
    graph = graph.edited(_without_lost_colocations(graph))
    if graph.clusters:
        graph = graph.edited(node.with_attrs({ALREADY_CLUSTERED: True}) for node in graph)
    return graph.replace(outputs=program.graph.outputs)


def split_for_step(program: Program, plan: Plan, graph: Graph, step: int) -> Graph:
    """`graph` after space-to-batch, with placeholders that take only the shapes of one step.

    The whole graph is converted, not each specialised cluster: those have one call's values built
    in, and would be wrong for any other feed and for a loop's later iterations.
    """
    feeds = feeds_of(program, step) if program.workload.steps else {}
    fed = (node for node in graph.nodes_with_op(*PLACEHOLDER_OPS) if node.name in feeds)
    pinned = graph.edited(n.with_attrs({"shape": ShapeAttr(feeds[n.name].shape)}) for n in fed)
    stage = run_pass(SPACE_TO_BATCH, pinned, plan.options_of(SPACE_TO_BATCH))
    if not stage.changed:
        first = stage.decisions[0]
        raise JitscopeError(
            f"space-to-batch splits nothing for step {step}, so there is no converted graph to "
            f"write: {first.subject} {first.reason}. Change its options, or leave the pass out."
        )
    return stage.after


def _without_lost_colocations(graph: Graph) -> Iterator[Node]:
    """TensorFlow refuses a node that is colocated with one that a pass has removed."""
    for node in (node for node in graph if _COLOCATION in node.attrs):
        groups = node.attr(_COLOCATION)
        kept = tuple(group for group in groups if group.removeprefix("loc:@") in graph)
        if kept != groups:
            yield node.with_attrs({_COLOCATION: kept})


def _aliases(program: Program, graph: Graph) -> list[Node]:
    """An `Identity` under the name of each fetched node that a pass replaced."""
    moved: dict[str, dict[int, TensorRef]] = {}
    for old, new in zip(program.graph.outputs, graph.outputs, strict=True):
        if old != new:
            moved.setdefault(old.node, {})[old.port] = new
    build = Builder(graph)
    for name, ports in moved.items():
        if name in graph:
            message = f"Cannot keep the name of the output '{name}'. Fetch an Identity of it."
            raise JitscopeError(message, [name])
        if ports.keys() == {0}:
            build.node("Identity", ports[0], name=name)
        else:
            filler = next(iter(ports.values()))
            refs = [ports.get(port, filler) for port in range(max(ports) + 1)]
            build.node("IdentityN", refs, name=name)
    return list(build.nodes.values())
