"""What must run before a model's first call."""

import io

import numpy as np

from ...graph import DType, TensorRef
from ...graph.paths import ancestors
from ...graph.workload import Initializer
from ..model import Model
from .tensors_by_name import with_placeholders

_FILLING_OPS = ("LookupTableImportV2", "InitializeTableV2", "InitializeTableFromTextFileV2")


def initializer_of(model: Model) -> Initializer | None:
    """A SavedModel's init op or, in a plain graph, the ops that fill its tables."""
    graph = model.graph
    filling = (node.name for node in graph.nodes_with_op(*_FILLING_OPS))
    targets = (model.init_op,) if model.init_op in graph else tuple(filling)
    if all(graph[name].op == "NoOp" for name in ancestors(graph, targets)):
        return None
    paths = {TensorRef.parse(tensor): name for tensor, name in model.asset_names.items()}
    fed = {ref: DType.STRING for ref in paths if ref.node in graph}
    graph, placeholders = with_placeholders(graph, fed)
    needed = ancestors(graph, targets)
    nodes = {node.name: node for node in graph if node.name in needed}
    return Initializer(
        graph.replace(nodes=nodes, outputs=(), targets=targets),
        {placeholders[ref]: np.array(paths[ref].encode(), object) for ref in fed},
        {name: _asset(model, name) for name in paths.values() if _has_asset(model, name)},
    )


def _has_asset(model: Model, name: str) -> bool:
    return model.package is not None and f"assets/{name}" in model.package.files


def _asset(model: Model, name: str) -> bytes:
    assert model.package
    model.package.copy(f"assets/{name}", content := io.BytesIO())
    return content.getvalue()
