"""Copies a function's body into its caller's graph. Every inliner is built on this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from .facts import ENTER_OPS
from .graph import Graph
from .node import Node, Origin, TensorRef


class BodyCopy(NamedTuple):
    """A body's nodes under their new names, and what its results and its effects have become."""

    nodes: list[Node]
    outputs: tuple[TensorRef, ...]
    targets: tuple[str, ...]

    def stand_in(self, call: Node, dtypes: Iterable[object]) -> Node:
        """The node that keeps the call's name, so that its readers need no change."""
        op, attrs = ("IdentityN", {"T": tuple(dtypes)}) if self.outputs else ("NoOp", {})
        waits = tuple(dict.fromkeys((*self.targets, *call.controls)))
        return call.replace(op=op, inputs=self.outputs, controls=waits, attrs=attrs)


def copy_body(
    call: Node,
    body: Graph,
    names: Mapping[str, str],
    arguments: Sequence[TensorRef],
    guards: Callable[[Node], Sequence[str]] = lambda node: (),
) -> BodyCopy:
    """The copy of a body, in the order of `names`, which gives each node's new name.

    `guards` gives the control inputs that a node needs so as to run only when the call would.
    Colocation constraints are dropped, since they name the body's nodes.
    """
    passed = dict(zip((node.name for node in body.arguments), arguments, strict=True))

    def tensor(ref: TensorRef) -> TensorRef:
        name = names.get(ref.node, f"{call.name}/{ref.node}")  # A broken body is drawn too.
        return passed.get(ref.node) or TensorRef(name, ref.port)

    def waits(inner: Iterable[str], also: Iterable[str] = ()) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(tensor(TensorRef(name)).node for name in inner), *also]))

    def copied(node: Node) -> Node:
        frame = {"frame_name": f"{call.name}/{node.get('frame_name', node.name)}"}
        return node.with_attrs(frame if node.op in ENTER_OPS else {}, without=["_class"]).replace(
            name=names[node.name],
            inputs=tuple(map(tensor, node.inputs)),
            controls=waits(node.controls, guards(node)),
            origin=Origin.of([node, call]),
        )

    nodes = [copied(body[name]) for name in names if name not in passed]
    return BodyCopy(nodes, tuple(map(tensor, body.outputs)), waits(body.targets))
