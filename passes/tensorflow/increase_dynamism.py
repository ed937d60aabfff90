"""TensorFlow's `IncreaseDynamismForAutoJitPass`: a Slice depends on its size, not its begin."""

from ...analysis.placement import ON_GPU
from ...graph import Builder, DType, Graph, Node, TensorRef
from ...graph.attributes import CONSTANT_INPUTS
from ..base import Decision, Fold, Kind, Pass, PassResult

STATIC_SLICE = "static_shaped_slice"
"""How TensorFlow names the `Slice` that it makes."""


def increase_dynamism(graph: Graph) -> PassResult:
    """Gives each clustered Slice an explicit size, so that XLA needs only that as a constant."""
    new_nodes: list[Node] = []
    decisions, folds = [], []
    replacements: dict[str, str] = {}
    for node in graph.nodes_with_op("Slice"):
        if why := _why_declined(graph, node):
            decisions.append(Decision(node.name, why, read=(node.name,)))
            continue
        added = _rewrite(graph, node)
        new_nodes += added.values()
        *arithmetic, replacements[node.name] = added
        sources = tuple(ref.node for ref in node.inputs[1:])
        reason = _describe(_sizes(graph, node) or [])
        decisions.append(Decision(node.name, reason, True, sources, (node.name,), tuple(added)))
        if len(arithmetic) > 2:  # More than the two casts.
            folds.append(Fold(f"size of {node.name}", tuple(arithmetic)))
    if replacements:
        reroute = {TensorRef(old): TensorRef(new) for old, new in replacements.items()}
        # Two edits, since a new node may itself read a Slice that goes.
        graph = graph.edited(new_nodes).edited((), replacements, reroute, replacements)
    decisions = decisions or [Decision("the graph", "has no Slice, the one op that this rewrites")]
    return PassResult(graph, tuple(decisions), folds=tuple(folds))


def _sizes(graph: Graph, node: Node) -> list[int] | None:
    size = graph.constant(node.inputs[2]) if len(node.inputs) == 3 else None
    if size is None or len(size.shape) != 1 or not size.dtype.is_integer:
        return None
    return [int(entry) for entry in size.array]


def _why_declined(graph: Graph, node: Node) -> str | None:
    if node.cluster is None:
        return "is in no cluster, so nothing is compiled for it"
    sizes = _sizes(graph, node)
    if sizes is None:
        return "is left alone: its size is not a constant vector"
    if any(size < -1 for size in sizes):
        return f"is left alone: its size {sizes} is not valid"
    if graph.constant(node.inputs[1]) is not None:
        return "is left alone: its begin is already a constant"
    return None


def _describe(sizes: list[int]) -> str:
    if -1 not in sizes:
        return f"now needs only its size {sizes} at compile time, so its begin may change freely"
    return (
        f"now needs only its size at compile time. But each -1 of {sizes} is computed as "
        "shape - begin, so begin is still needed as a constant"
    )


def _rewrite(graph: Graph, node: Node) -> dict[str, Node]:
    """The new nodes, under TensorFlow's names. The last takes the Slice's place.

    Types come from the Slice, since an op that TensorFlow lacks may feed it.
    """
    value, begin, size = node.inputs
    anchors = graph[size.node].controls
    build = Builder(graph).within(f"{node.name}/{STATIC_SLICE}", node.cluster, anchors)
    if (index := node.attr("Index")) is not DType.INT64:
        begin = build.op("Cast", begin, SrcT=index, DstT=DType.INT64, name="begin_s64")
        size = build.op("Cast", size, SrcT=index, DstT=DType.INT64, name="size_s64")
    sizes = _sizes(graph, node) or []
    if -1 in sizes:
        shape = build.op("Shape", value, T=node.attr("T"), out_type=DType.INT64, name="input_shape")
        size = _explicit_size(build, shape, begin, sizes)
    attrs = {"T": node.attr("T"), "Index": DType.INT64, CONSTANT_INPUTS: ("size",)}
    # Only the Slice stays on a GPU: TensorFlow puts the arithmetic on the CPU.
    attrs |= {ON_GPU: True} if ON_GPU in node.attrs else {}
    build.node("Slice", value, begin, size, name=STATIC_SLICE, controls=node.controls, **attrs)
    return build.nodes


def _explicit_size(
    build: Builder, shape: TensorRef, begin: TensorRef, sizes: list[int]
) -> TensorRef:
    constants: dict[int, TensorRef] = {}

    def constant(number: int) -> TensorRef:
        if number not in constants:
            constants[number] = build.const([number], DType.INT64, f"const_{number}")
        return constants[number]

    def entry(vector: TensorRef, axis: int, name: str) -> TensorRef:
        position, one = constant(axis), constant(1)
        return build.op("Slice", vector, position, one, T=DType.INT64, name=f"{name}_{axis}")

    def rest_of(axis: int) -> TensorRef:
        start = entry(begin, axis, "begin")
        return build.op("Sub", entry(shape, axis, "input_shape"), start, name=f"slice_size_{axis}")

    parts = [rest_of(axis) if size == -1 else constant(size) for axis, size in enumerate(sizes)]
    if len(parts) == 1:
        return parts[0]
    return build.op("ConcatV2", parts, build.const(0, name="concat_axis"), name="slice_size")


PASS = Pass(
    "increase-dynamism",
    Kind.GRAPH,
    "Rewrites each clustered Slice of constant size so that XLA no longer needs its begin.",
    lambda graph, _: increase_dynamism(graph),
)
