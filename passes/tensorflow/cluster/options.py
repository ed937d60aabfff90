"""The machine and the flags under which TensorFlow clusters."""

import functools
from dataclasses import dataclass

from ....graph import JitscopeError
from ....graph.facts import op_categories, xla_ops
from ...options import option
from ...registry import TARGETS

_ALL_CATEGORIES = "FUSIBLE"


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


@functools.cache
def listed_ops(text: str) -> frozenset[str]:
    """The ops that a value of `ops_to_cluster` stands for."""
    groups = op_categories()
    groups[_ALL_CATEGORIES] = [op for ops in groups.values() for op in ops]
    ops = frozenset(op for name in _names(text) for op in groups.get(name, [name]))
    if unknown := ops.difference(xla_ops()):
        raise JitscopeError(
            f"cluster.ops_to_cluster names '{min(unknown)}', which is no op that XLA compiles. "
            f"Name such ops, or the categories {', '.join(groups)}."
        )
    return ops


def _read_ops_to_cluster(text: str) -> str:
    listed_ops(text)
    return ",".join(_names(text))


@dataclass(frozen=True)
class ClusterOptions:
    target: str = option(
        "cpu", "The machine that TensorFlow clusters for: cpu, or gpu.", choices=TARGETS
    )
    min_cluster_size: int = option(
        4, "The fewest ops, Const and Identity aside, that are worth a cluster.", minimum=0
    )
    max_cluster_size: int = option(0, "The most nodes in a cluster; 0 for no limit.", minimum=0)
    ops_to_cluster: str = option(
        "",
        "Cluster only these: ops, categories such as PW and RED, or FUSIBLE, with commas between.",
        parse=_read_ops_to_cluster,
    )
    cluster_exclude_ops: str = option(
        "", "An op to leave out. TensorFlow accepts only Where.", choices=("", "Where")
    )
    as_session: bool = option(
        False,
        "Cluster as a Session.run does, not as TensorFlow's pass alone does on a fresh import.",
    )
