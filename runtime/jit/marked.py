"""A function with `jit_compile=True` is compiled whole: every argument and result counts."""

from ...graph import Builder, Graph, Node, Program
from ...graph.ports import output_ports
from ...passes.tensorflow.encapsulate import Cluster


def function_of(call: Node) -> str:
    name: str = call.attr("f").name if call.facts else call.op
    return name


def as_whole_call(cluster: Cluster) -> Cluster:
    """A marked call's cluster, in the one form that all callers of its function have."""
    call = cluster.marked_call
    if call is None:
        return cluster
    body, build = cluster.body, Builder(cluster.body)
    arguments: list[Node] = []
    for index, ref in enumerate(call.inputs):
        name = build.fresh_name(ref.node) if ref in call.inputs[:index] else ref.node
        arguments.append(build.add(body[ref.node].with_attrs({"index": index}).replace(name=name)))
    whole = call.replace(inputs=tuple(argument.output() for argument in arguments))
    outputs = tuple(map(call.output, range(len(output_ports(call, body.functions)))))
    return cluster.replace(
        body=body.edited([*arguments, whole]).replace(outputs=outputs),
        inputs=tuple(cluster.inputs[body[ref.node].attr("index")] for ref in call.inputs),
        outputs=outputs,
    )


def with_unused_arguments(graph: Graph, program: Program) -> Graph:
    """The graph that is one cluster, with a reader there for each feed that it has no use for."""
    steps, build = program.workload.steps, Builder(program.graph.edited(graph))
    fed = (name for name in (steps[0] if steps else ()) if all(name in step for step in steps))
    unused = [program.graph[name] for name in fed if name not in graph or not graph.consumers(name)]
    if not (unused and graph.clusters):
        return graph
    build = build.within("unused", next(iter(graph.clusters)))
    readers = tuple(build.node("Rank", node.output(), name=node.name).name for node in unused)
    edited = graph.edited([*unused, *build.nodes.values()])
    return edited.replace(targets=(*graph.targets, *readers))
