"""Makes a rewritten graph one that TensorFlow runs in place of the original."""

from ..graph import Builder, Graph, JitscopeError, Node, Program, TensorRef
from ..graph.attributes import ALREADY_CLUSTERED
from ..graph.facts import PLACEHOLDER_OPS


def exported(program: Program, graph: Graph) -> Graph:
    """`graph`, which passes made of `program.graph`, with its input and output names back.

    TensorFlow keeps a file's clusters only if every top-level node says that it is clustered.
    """
    inputs = [node for node in program.graph.nodes_with_op(*PLACEHOLDER_OPS) if not node.sources]
    restored = [node for node in inputs if node.name not in graph] + _aliases(program, graph)
    graph = graph.edited(restored)
    if graph.clusters:
        graph = graph.edited(node.with_attrs({ALREADY_CLUSTERED: True}) for node in graph)
    return graph.replace(outputs=program.graph.outputs)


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
