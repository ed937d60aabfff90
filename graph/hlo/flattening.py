"""A module as one `Graph`, with the computations of fusions, calls, loops and branches in place.

Edges pass straight through a fusion or a call, so an instruction has the same neighbours inside
one as it had outside. Computations on scalars, such as a `reduce`'s, are the graph's functions.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, TypeAlias

from .. import limits
from ..attributes import AttrValue, FunctionRef, Verbatim
from ..graph import Function, Graph
from ..node import Node, Origin, TensorRef
from .module import Computation, HloModule, Instruction, names_in
from .vocabulary import CALLING_ATTRIBUTES

INSIDE = "inside"
"""The attribute that names the fusion, call, loop or conditional around an instruction."""
_SEEN_THROUGH = ("fusion", "call")
_IN_PLACE = (*_SEEN_THROUGH, "while", "conditional", "async-start")
_CONTROLS = "control-predecessors"
_NOT_ATTRIBUTES = CALLING_ATTRIBUTES | {_CONTROLS}

FindOrigin: TypeAlias = Callable[[Instruction], Origin]


class CallerBox(NamedTuple):
    """The box of a caller or, with a `role`, of one of its computations."""

    caller: str
    opcode: str
    role: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class HloNode(Node):
    instruction: Instruction = field(compare=False)
    boxes: tuple[CallerBox, ...] = field(compare=False)
    """Outermost first. A caller is in its own box."""

    @property
    def is_box(self) -> bool:
        """Whether it is a fusion or a call that is drawn as the box around its instructions."""
        return self.op in _SEEN_THROUGH and bool(self.boxes) and self.boxes[-1].caller == self.name

    def renamed(self, names: Mapping[str, str]) -> Node:
        node = Node.renamed(self, names)
        if not any(box.caller in names for box in self.boxes):
            return node
        boxes = tuple(box._replace(caller=names.get(box.caller, box.caller)) for box in self.boxes)
        return node.replace(boxes=boxes, attrs={**self.attrs, **_inside(node.name, boxes)})


@dataclass(frozen=True, eq=False, kw_only=True)
class HloGraph(Graph):
    """Its nodes stand after those that they read."""

    dialect: ClassVar[str] = "hlo"
    nodes: Mapping[str, HloNode]
    module: HloModule = field(repr=False)


def flatten(module: HloModule, find_origin: FindOrigin | None = None) -> HloGraph:
    """`find_origin` is for a module whose own metadata does not point into the user's code."""
    placer = _Placer(module, find_origin or (lambda item: Origin(item.source)))
    graph, functions = placer.graph_of(module.entry), {}
    for name, computation in reversed(list(module.computations.items())):
        if name not in placer.placed or name in placer.linked:
            # The sign keeps a computation named `add` apart from the opcode.
            functions[f"%{name}"] = Function(f"%{name}", placer.graph_of(computation), (), ())
    return HloGraph(nodes=graph.nodes, outputs=graph.outputs, functions=functions, module=module)


class _Placer:
    def __init__(self, module: HloModule, find_origin: FindOrigin) -> None:
        self._module, self._find_origin = module, find_origin
        self._nodes: dict[str, HloNode] = {}
        self._taken: set[str] = set()
        self._open: list[str] = []
        self._copies = 0
        callers = (item for item in module.instructions if item.opcode in _IN_PLACE)
        self._callers = Counter(name for item in callers for _, name in item.callees)
        self.placed: set[str] = set()
        self.linked: set[str] = set()
        """The computations that some caller only names."""

    def graph_of(self, computation: Computation) -> HloGraph:
        self._nodes, self._taken = {}, set()
        outputs = (self._place(computation, ()),) if computation.instructions else ()
        return HloGraph(nodes=self._nodes, outputs=outputs, module=self._module)

    def _place(
        self,
        computation: Computation,
        boxes: tuple[CallerBox, ...],
        given: Sequence[TensorRef] = (),
    ) -> TensorRef:
        """Adds a computation's nodes, and gives its result. `given` are its arguments.

        One that has several callers is drawn at each, with `@` and the caller after every name.
        """
        is_copy = bool(boxes) and (self._callers[computation.name] > 1 or "@" in boxes[-1].caller)
        self._copies += len(computation.instructions) * (computation.name in self.placed)
        self.placed.add(computation.name)
        self._open.append(computation.name)
        arguments = {str(number): ref for number, ref in enumerate(given)}
        is_seen_through = bool(boxes) and boxes[-1].opcode in _SEEN_THROUGH
        values: dict[str, TensorRef] = {}
        for name, item in computation.instructions.items():
            inputs = tuple([values[operand] for operand in item.operands if operand in values])
            if item.opcode == "parameter" and item.literal in arguments:
                inputs = (arguments[item.literal],)
                if is_seen_through and name != computation.root:
                    values[name] = inputs[0]
                    continue
            own = self._free_name(f"{name}@{boxes[-1].caller}" if is_copy else name, computation)
            values[name] = self._add(own, item, inputs, boxes, values)
        self._open.pop()
        return values.get(computation.root) or next(reversed(values.values()))

    def _free_name(self, name: str, computation: Computation) -> str:
        """Text written by hand may use one name in several computations."""
        is_entrys = len(self._open) > 1 and name in self._module.entry.instructions
        if name in self._taken or is_entrys:
            name = f"{name}@{computation.name}"
        if name in self._taken:
            name += f".{len(self._taken)}"
        self._taken.add(name)
        return name

    def _add(
        self,
        name: str,
        item: Instruction,
        inputs: tuple[TensorRef, ...],
        boxes: tuple[CallerBox, ...],
        values: Mapping[str, TensorRef],
    ) -> TensorRef:
        """Adds one instruction, and gives what its readers are to read."""
        attrs: dict[str, AttrValue] = {"shape": Verbatim(item.shape)}
        if item.literal:
            attrs["value" if item.opcode == "constant" else "number"] = Verbatim(item.literal)
        for key, text in item.attributes.items():
            if key not in _NOT_ATTRIBUTES:
                attrs[key] = Verbatim(text)
        if boxes:
            attrs |= _inside(name, boxes)
        controls: tuple[str, ...] = ()
        result = TensorRef(name)
        if not _NOT_ATTRIBUTES.isdisjoint(item.attributes):
            earlier = names_in(item.attributes.get(_CONTROLS, ""))
            controls = tuple(values[other].node for other in earlier if other in values)
            if self._opens_in_place(item):
                boxes = (*boxes, CallerBox(name, item.opcode))
                inputs = self._place_callees(item, inputs, boxes)
                result = inputs[0] if item.opcode in _SEEN_THROUGH else result
            else:
                attrs |= self._links(item)
        origin = self._find_origin(item)
        self._nodes[name] = HloNode(
            name, item.opcode, inputs, controls, attrs, origin=origin, instruction=item, boxes=boxes
        )
        return result

    def _opens_in_place(self, item: Instruction) -> bool:
        names = [name for _, name in item.callees] if item.opcode in _IN_PLACE else []
        has_room = self._copies < limits.MAX_HLO_COPIES or self.placed.isdisjoint(names)
        is_sound = all(
            name in self._module.computations and name not in self._open for name in names
        )
        return bool(names) and has_room and is_sound and len(self._open) < limits.MAX_NESTING

    def _place_callees(
        self, item: Instruction, operands: Sequence[TensorRef], boxes: tuple[CallerBox, ...]
    ) -> tuple[TensorRef, ...]:
        """Gives each computation's result."""
        results, is_branching = [], item.opcode == "conditional"
        callees = sorted(item.callees, key=lambda callee: callee[0] == "false_computation")
        for number, (key, name) in enumerate(callees):
            role = f"branch {number}" if key == "branch_computations" else key.partition("_")[0]
            inner = (*boxes, boxes[-1]._replace(role=role)) if len(callees) > 1 else boxes
            given = operands[number + 1 : number + 2] if is_branching else operands
            results.append(self._place(self._module.computations[name], inner, given))
        return (*operands[:is_branching], *results)

    def _links(self, item: Instruction) -> dict[str, AttrValue]:
        links: dict[str, tuple[FunctionRef, ...]] = {}
        for key, name in item.callees:
            self.linked.add(name)
            links[key] = (*links.get(key, ()), FunctionRef(f"%{name}"))
        return {key: refs if len(refs) > 1 else refs[0] for key, refs in links.items()}


def _inside(name: str, boxes: Sequence[CallerBox]) -> dict[str, AttrValue]:
    around = next((box.caller for box in reversed(boxes) if box.caller != name), None)
    return {INSIDE: Verbatim(around)} if around else {}
