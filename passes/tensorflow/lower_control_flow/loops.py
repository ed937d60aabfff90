"""A While as a v1 loop."""

from ....graph import DType, Graph, Node, TensorRef
from .workspace import Workspace


def lower_while(space: Workspace, node: Node) -> None:
    """Gives each variable an Enter, a Merge, a Switch, an Exit and a NextIteration."""

    def named(role: str) -> str:
        return space.new_name(f"{node.name}/{role}")

    dtypes: tuple[DType, ...] = node.attr("T")
    carried = carried_variables(space.graph, node)
    cond_name, body_name = named("cond"), named("body")
    entered = _enter(space, node, carried)

    merges = {
        i: space.add(named("merge"), "Merge", [entered[i]], T=dtypes[i], N=2) for i in carried
    }
    current = [merges[i].output() if i in merges else ref for i, ref in enumerate(entered)]
    cond = space.call(cond_name, node.attr("cond").name, current, merges[carried[0]].name)
    go_on = space.add(named("LoopCond"), "LoopCond", [cond.output()]).output()
    switches = {
        i: space.add(
            named(f"{node.inputs[i].node}_switch"), "Switch", [current[i], go_on], T=dtypes[i]
        )
        for i in carried
    }

    staying = [switches[i].output(1) if i in switches else ref for i, ref in enumerate(entered)]
    guard = named("loop_body_control")
    body = space.call(body_name, node.attr("body").name, staying, guard)
    space.add(guard, "Identity", [staying[carried[0]]], T=dtypes[carried[0]])

    exits = {
        i: space.add(named("exit"), "Exit", [switches[i].output(0)], T=dtypes[i]) for i in carried
    }
    done = space.add(named("LoopExecuted"), "NoOp", (), (leave.name for leave in exits.values()))
    results = [exits[i].output() if i in exits else ref for i, ref in enumerate(node.inputs)]
    space.replace(node, results, dtypes, done.name, waits=False)

    for i, merge in merges.items():
        name = named("next_iteration")
        again = space.add(name, "NextIteration", [body.output(i)], [body.name], T=dtypes[i])
        space.nodes[merge.name] = merge.replace(inputs=(entered[i], again.output()))


def carried_variables(graph: Graph, node: Node) -> list[int]:
    """All but the resources that the body hands back as they are, which need only an Enter."""
    body = graph.body(node.attr("body").name)
    return [
        index
        for index, argument in enumerate(body.arguments)
        if argument.get("T") is not DType.RESOURCE or argument.output() not in body.outputs
    ]


def _enter(space: Workspace, node: Node, carried: list[int]) -> list[TensorRef]:
    names = [space.new_name(f"{node.name}/enter") for _ in node.inputs]
    waits = [space.new_name(f"{node.name}/LoopControlInputs")] if node.controls else []
    for index, (name, dtype) in enumerate(zip(names, node.attr("T"), strict=True)):
        space.add(
            name,
            "Enter",
            [node.inputs[index]],
            waits,
            T=dtype,
            frame_name=node.name,
            is_constant=index not in carried,
            parallel_iterations=node.attr("parallel_iterations"),
        )
    for name in waits:
        space.add(name, "NoOp", (), node.controls)
    return [TensorRef(name) for name in names]
