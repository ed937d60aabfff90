"""What TensorFlow 2.22's registries say about each op."""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any, TypeAlias

from .attributes import AttrValue, FunctionRef, Scalar, ShapeAttr
from .dtypes import DType

ENTER_OPS = frozenset({"Enter", "RefEnter"})
EXIT_OPS = frozenset({"Exit", "RefExit"})
MERGE_OPS = frozenset({"Merge", "RefMerge", "_XlaMerge"})
SWITCH_OPS = frozenset({"Switch", "RefSwitch", "_SwitchN"})
NEXT_ITERATION_OPS = frozenset({"NextIteration", "RefNextIteration"})
V1_CONTROL_FLOW_OPS = (
    ENTER_OPS | EXIT_OPS | MERGE_OPS | SWITCH_OPS | NEXT_ITERATION_OPS | {"LoopCond"}
)
WHILE_OPS = frozenset({"While", "StatelessWhile", "XlaWhile"})
IF_OPS = frozenset({"If", "StatelessIf"})
CASE_OPS = frozenset({"Case", "StatelessCase"})
CONDITIONAL_OPS = IF_OPS | CASE_OPS
V2_CONTROL_FLOW_OPS = WHILE_OPS | CONDITIONAL_OPS
CALL_OPS = frozenset({"PartitionedCall", "StatefulPartitionedCall"})
PLACEHOLDER_OPS = frozenset({"Placeholder", "PlaceholderV2", "PlaceholderWithDefault"})
VARIABLE_OPS = frozenset({"VarHandleOp", "Variable", "VariableV2"})
BATCH_MATMUL_OPS = frozenset({"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"})
MATMUL_OPS = BATCH_MATMUL_OPS | {"MatMul"}


@dataclass(frozen=True, slots=True)
class ArgFacts:
    """One named input or output of an op. It stands for a list of tensors if `is_list`."""

    name: str
    dtype: DType | None = None
    type_attr: str = ""
    number_attr: str = ""
    type_list_attr: str = ""
    is_ref: bool = False

    @property
    def is_list(self) -> bool:
        return bool(self.number_attr or self.type_list_attr)


Types: TypeAlias = Mapping[str, frozenset[DType]]
"""The types that each type attribute may take."""


@dataclass(frozen=True, eq=False)
class Kernel:
    types: Types
    host_memory: frozenset[str]
    """The args that it keeps in the host's memory."""


@dataclass(frozen=True, eq=False)
class OpFacts:
    name: str
    inputs: tuple[ArgFacts, ...]
    outputs: tuple[ArgFacts, ...]
    attrs: Mapping[str, str]
    """Each attribute's type as TensorFlow spells it, such as `list(int)`."""
    defaults: Mapping[str, AttrValue]
    is_stateful: bool
    is_metadata: bool
    """Whether it looks only at its inputs' shapes."""
    const_inputs: frozenset[str]
    """The input args that XLA needs at compile time."""
    resource: tuple[str, ...]
    """Empty, or (`variable`, `stack` or `tensor_array`; `read`, `write` or `read_write`)."""
    cpu_kernel: bool
    cpu_host_memory: frozenset[str]
    xla_cpu: bool
    auto_cluster_cpu: bool
    xla_cpu_types: tuple[Types, ...]
    """For each XLA kernel. A GPU has XLA kernels for the same ops, but not for the same types."""
    xla_gpu_types: tuple[Types, ...]
    gpu_kernels: tuple[Kernel, ...]
    """The ordinary ones, in the order in which they are tried."""


@functools.cache
def op_facts(op: str) -> OpFacts | None:
    """An op's facts; None if TensorFlow does not register it."""
    if op not in _table():
        return None
    row = _table()[op]
    attrs, xla_types = row.get("attrs", {}), row.get("xla_cpu_types", ())
    return OpFacts(
        name=op,
        inputs=tuple(map(_arg, row.get("inputs", ()))),
        outputs=tuple(map(_arg, row.get("outputs", ()))),
        attrs=attrs,
        defaults={
            name: _default(attrs[name], value)
            for name, value in row.get("defaults", {}).items()
            if attrs[name] != "tensor"
        },
        is_stateful=row.get("is_stateful", False),
        is_metadata=row.get("is_metadata", False),
        const_inputs=frozenset(row.get("const_inputs", ())),
        resource=tuple(row.get("resource", ())),
        cpu_kernel=row.get("cpu_kernel", False),
        cpu_host_memory=frozenset(row.get("cpu_host_memory", ())),
        xla_cpu=row.get("xla_cpu", False),
        auto_cluster_cpu=row.get("auto_cluster_cpu", False),
        xla_cpu_types=tuple(map(_types, xla_types)),
        xla_gpu_types=tuple(map(_types, row.get("xla_gpu_types", xla_types))),
        gpu_kernels=tuple(
            Kernel(_types(kernel.get("types", {})), frozenset(kernel.get("host_memory", ())))
            for kernel in row.get("gpu_kernels", ())
        ),
    )


def xla_ops() -> list[str]:
    """The ops that have an XLA kernel."""
    return [op for op, row in _table().items() if row.get("xla_cpu")]


def op_categories() -> dict[str, list[str]]:
    """The groups of ops that `--tf_xla_ops_to_cluster` knows by name."""
    categories: dict[str, list[str]] = {}
    for op, row in _table().items():
        for name in row.get("categories", ()):
            categories.setdefault(name, []).append(op)
    return dict(sorted(categories.items()))


@functools.cache
def _table() -> Any:
    return json.loads(resources.files(__package__).joinpath("op_facts.json").read_bytes())


def _types(row: dict[str, list[str]]) -> Types:
    return {attr: frozenset(map(DType.parse, names)) for attr, names in row.items()}


def _arg(row: dict[str, Any]) -> ArgFacts:
    fields = {key: value for key, value in row.items() if key != "type"}
    return ArgFacts(dtype=DType.parse(row["type"]) if "type" in row else None, **fields)


def _default(kind: str, value: Any) -> AttrValue:
    if kind.startswith("list("):
        return tuple(_scalar(kind[len("list(") : -1], item) for item in value)
    return _scalar(kind, value)


def _scalar(kind: str, value: Any) -> Scalar:
    match kind:
        case "type":
            return DType.parse(value)
        case "shape":
            sizes = None if value is None else tuple(None if n < 0 else n for n in value)
            return ShapeAttr(sizes)
        case "func":
            return FunctionRef(value)
        case "float":
            return float(value)
    plain: Scalar = value
    return plain
