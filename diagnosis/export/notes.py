"""Says where a GraphDef that was exported is used differently from its original."""

from collections.abc import Iterator

from ...graph import Graph, Program
from ...graph.attributes import DEFAULT
from ...graph.paths import ancestors
from ...graph.wording import listed
from ...passes.tensorflow.prune import without_unneeded
from .encapsulation import encapsulated
from .freezing import writes_variables


def export_notes(program: Program, export: Graph) -> Iterator[str]:
    """How a GraphDef from `exported` is used differently. None of it concerns a SavedModel."""
    flat, fed = encapsulated(export), program.graph.nodes_with_op("Placeholder", "PlaceholderV2")
    required = [n.name for n in fed if n.name in flat and flat[n.name].op == n.op]
    now_needed: dict[tuple[str, ...], list[str]] = {}
    for name, ref in zip(program.output_names, program.graph.outputs, strict=True):
        extra = ancestors(flat, [ref.node]) - ancestors(program.graph, [ref.node])
        if inputs := tuple(item for item in required if item in extra):
            now_needed.setdefault(inputs, []).append(name)
    for inputs, outputs in now_needed.items():
        yield (
            f"{listed(inputs)} must now always be fed, also to fetch only {listed(outputs)}, "
            "since one compiled function computes more than that. To do without, export again "
            "with only those fetches."
        )
    if lost := [name for name in required if DEFAULT in flat[name].attrs]:
        yield f"{listed(lost)} must now always be fed: the default runs a function or a loop."
    if program.variables and writes_variables(without_unneeded(program.graph)):
        yield (
            "The graph assigns to variables, so a GraphDef of it does not set their values. "
            "Restore them in TensorFlow as before."
        )
