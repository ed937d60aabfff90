"""Lookup tables that are filled once, as a vocabulary is. XLA has no kernel for any of this."""

from pathlib import PurePath

import numpy as np

from ...graph import DType, NDArray, Shape
from ...graph.attributes import TABLE_CONTENTS
from ..core import AbstractValue, Array, NodeContext, infers
from ..core.state import StateContext, Table, keeps_state

_LINE_NUMBER, _WHOLE_LINE = -1, -2


@keeps_state("HashTableV2")
def declare(op: StateContext) -> Table:
    name, tables = op.node.get("shared_name") or op.node.name, op.variables.tables
    if name not in tables:
        tables[name] = Table(op.node.name, op.attr("key_dtype"), op.attr("value_dtype"))
        if contents := op.node.get(TABLE_CONTENTS):
            fill(op, tables[name], *(part.array for part in contents))
    return tables[name]


@keeps_state("LookupTableImportV2", "InitializeTableV2")
def fill(op: StateContext, table: Table, keys: Array, values: Array) -> list[Array]:
    table.entries = dict(zip(op.value(keys).tolist(), op.value(values).tolist(), strict=True))
    return []


@keeps_state("InitializeTableFromTextFileV2")
def fill_from_asset(op: StateContext, table: Table, path: Array) -> list[Array]:
    """Only a file that came with the model is read, whatever folder the path names."""
    name = PurePath(op.value(path).item().decode(errors="replace")).name
    if name not in op.variables.assets:
        raise op.unsupported(f"its file '{name}' is not among the model's assets")
    lines = op.variables.assets[name].splitlines()
    lines = lines[: op.attr("vocab_size")] if op.attr("vocab_size") >= 0 else lines

    def column(index: int, dtype: DType) -> NDArray:
        if index == _LINE_NUMBER:
            return np.arange(len(lines)) + int(op.attr("offset"))
        delimiter = op.attr("delimiter").encode()
        cells = lines if index == _WHOLE_LINE else [line.split(delimiter)[index] for line in lines]
        return np.array(cells, object).astype(dtype.numpy)

    keys = column(op.attr("key_index"), table.key_dtype)
    return fill(op, table, keys, column(op.attr("value_index"), table.value_dtype))


def _entries(op: StateContext, table: Table) -> dict[object, object]:
    if table.entries is None:
        raise op.unsupported(
            f"nothing in the file fills the table '{table.name}'. Export a SavedModel"
        )
    return table.entries


@keeps_state("LookupTableFindV2")
def find(op: StateContext, table: Table, keys: Array, default: Array) -> NDArray:
    entries, missing = _entries(op, table), op.value(default).item()
    found = [entries.get(key, missing) for key in op.value(keys).ravel().tolist()]
    return np.array(found, table.value_dtype.numpy).reshape(keys.shape)


@infers("LookupTableFindV2")
def find_shape(
    op: NodeContext, table: AbstractValue, keys: AbstractValue, default: AbstractValue
) -> Shape:
    return keys.shape if default.shape == () else None


@keeps_state("LookupTableSizeV2")
def size(op: StateContext, table: Table) -> NDArray:
    return np.array(len(_entries(op, table)), np.int64)
