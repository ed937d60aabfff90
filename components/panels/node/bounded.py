"""Shows a bounded tensor: its bounds, their origin, and its real and padded cells in one step."""

import math
from collections.abc import Mapping, Sequence

from dash import html
from dash.development.base_component import Component

from ....graph import Constant, Graph, JitscopeError, NDArray, Node, Program, TensorRef, Workload
from ....graph.paths import ancestors
from ....graph.tensors import format_shape
from ....passes.rewriting.padding.records import BoundedOutput, BoundedValue
from ....passes.tensorflow.encapsulate import cut_clusters
from ....runtime import run_uncompiled
from ...documents.background import Task
from ...widgets.elements import Child, code, facts, hint, section
from ...widgets.showing import TabContext
from .inspection import Inspection

_MAX_ROWS, _MAX_COLUMNS = 12, 24
_PATIENCE_S = 3
"""A size that depends on data may need most of the model to run."""

Extents = tuple[int, ...]


def bounded_output(record: BoundedOutput, seen: Inspection) -> Component:
    bounds = facts(
        (f"Axis {item.axis}", [code(f"<= {item.bound}"), hint(f"its size is from {item.origin}")])
        for item in record.axes
    )
    port = f" of output {record.tensor.port}" if record.tensor.port else ""
    return section(f"Bounds{port}", bounds, *_in_this_step(record, seen.showing))


def bounded_value(record: BoundedValue, _: Inspection) -> Component:
    why = hint("Its value is known only at run time. Value inference gives this bound.")
    return section("Bound", facts([("At most", code(str(record.bound.tolist())))]), why)


def _in_this_step(record: BoundedOutput, showing: TabContext) -> list[Child]:
    task = Task(lambda: record.measure(_fetch(showing, record.needs)))
    task.settle(_PATIENCE_S)
    if task.value is None:
        why = "takes long to compute" if not task.done else "is not one number for the whole step"
        return [hint(f"Its real size {why}, so it is not drawn.")]
    real, buffer = task.value
    cells = math.prod(buffer)
    share = 1 - math.prod(real) / cells if cells else 0
    caption = (
        f"Step {showing.view.step}: {format_shape(real)} in a buffer of {format_shape(buffer)}, "
        f"{share:.0%} padding."
    )
    return [cell_picture(real, buffer, [item.axis for item in record.axes]), hint(caption)]


def cell_picture(real: Extents, buffer: Extents, bounded_axes: Sequence[int]) -> Component:
    """Two axes, bounded ones first. On a long axis one cell stands for several."""
    others = [axis for axis in reversed(range(len(buffer))) if axis not in bounded_axes]
    axes = sorted([*bounded_axes, *others][:2])
    columns = _which_are_real(real[axes[-1]], buffer[axes[-1]], _MAX_COLUMNS)
    rows = _which_are_real(real[axes[0]], buffer[axes[0]], _MAX_ROWS) if axes[1:] else [True]
    cells = [html.I(className="real" if y and x else "padding") for y in rows for x in columns]
    directions = zip(axes[::-1], ("across", "down"), strict=False)
    legend = ", ".join(f"axis {axis} {direction}" for axis, direction in directions)
    grid = html.Div(cells, className="cells", style={"--columns": len(columns)})
    return html.Div([grid, hint(f"{legend.capitalize()}; hatched cells are padding.")])


def _which_are_real(size: int, extent: int, limit: int) -> list[bool]:
    cells = min(extent, limit)
    real = round(cells * size / extent) if extent else 0
    if 0 < size < extent:  # Rounding must hide neither part.
        real = min(max(real, 1), cells - 1)
    return [cell < real for cell in range(cells)]


def _fetch(showing: TabContext, refs: Sequence[TensorRef]) -> Mapping[TensorRef, NDArray]:
    """Tensors of the stage's result, computed on the host from the step's feeds."""
    document, stage = showing.document, showing.stage
    program = document.program.wait().replace(
        workload=Workload((document.feeds(showing.view.step),))
    )
    graph = stage.after
    if stage.cluster:
        whole = document.passes.wait()
        cluster = cut_clusters(whole).get(stage.cluster)
        if cluster is None:
            raise JitscopeError(f"'{stage.cluster}' lies in a function.")
        needed = ancestors(graph, (ref.node for ref in refs))
        graph = graph.edited(remove=graph.nodes.keys() - needed)
        sources = {node.name: cluster.inputs[node.attr("index")] for node in graph.arguments}
        values = _evaluate(program, whole, list(sources.values()))
        graph = graph.edited(put=[_constant(name, values[ref]) for name, ref in sources.items()])
        program = program.replace(workload=Workload(({},)))
    return _evaluate(program, graph, refs)


def _constant(name: str, value: NDArray) -> Node:
    constant = Constant.of(value)
    return Node(name, "Const", attrs={"value": constant, "dtype": constant.dtype})


def _evaluate(
    program: Program, graph: Graph, refs: Sequence[TensorRef]
) -> dict[TensorRef, NDArray]:
    fetching = graph.replace(outputs=tuple(refs), targets=())
    result = run_uncompiled(program.replace(graph=fetching, output_names=tuple(map(str, refs))))
    return {ref: result.outputs[f"0/{ref}"] for ref in refs}
