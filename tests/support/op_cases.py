"""Single-op test cases, and TensorFlow's recorded answers to them.

`tests/ops/cases/<family>.py` lists a family's `CASES`; `tools/record_ops.py` records the answers.
"""

import functools
import hashlib
import runpy
import zlib
from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np

from jitscope.formats import Model, Selection, from_graphdef, make_program
from jitscope.formats.tensorflow.messages import GraphDef
from jitscope.graph import Builder, Constant, DType, Graph, Node
from jitscope.graph.facts import op_facts
from jitscope.graph.ports import input_ports
from jitscope.graph.text import format_attr, parse
from jitscope.ops import EVALUATIONS, OpContext

TESTS = Path(__file__).resolve().parents[1]
GRAPHS = "graphs"
"""The family whose cases are `GraphCase`s."""
FAMILIES = sorted({path.stem for path in (TESTS / "ops" / "cases").glob("*.py")} - {GRAPHS})
_SCAFFOLDING = ("Const", "IdentityN", "VarHandleOp")


@dataclass(frozen=True)
class Static:
    value: object


def const(value):
    """An operand that compiled code sees as a NumPy array, and not as a tracer."""
    return Static(value)


def array(values, dtype="f32"):
    return Constant.of(values, DType.parse(dtype)).array


def _generator(*identity):
    # RandomState's streams are frozen across NumPy versions, so the recorded answers stay valid.
    return np.random.RandomState(zlib.crc32(repr(identity).encode()))


def floats(*shape, dtype="f32", low=-2, high=2, seed=0):
    """The same arguments give the same values; `seed` gives others."""
    real, imaginary = _generator(shape, low, high, seed).uniform(low, high, (2, *shape))
    return array(real + 1j * imaginary if dtype.startswith("c") else real, dtype)


def ints(*shape, dtype="i32", low=-9, high=9, seed=0):
    """From `low` up to but not including `high`."""
    return array(_generator(shape, low, high, seed).randint(low, high, shape, np.int64), dtype)


def bools(*shape, seed=0):
    return array(ints(*shape, low=0, high=2, seed=seed), "bool")


def numbers(*fields):
    """A serialised message of small integers, and lists of them, for fields 1, 2 and so on."""
    pairs = ((n, x) for n, field in enumerate(fields, 1) for x in np.ravel(field).tolist())
    return "".join(chr(n << 3) + chr(x) for n, x in pairs)


@dataclass(frozen=True, eq=False)
class OpCase:
    graph: Graph
    """The node, last, after a `Const` for each input."""
    static: frozenset[int]
    fails: bool
    sized_by_data: bool
    through_xla: bool
    compared: int | None

    @property
    def node(self) -> Node:
        return self.graph.nodes["op"]

    @property
    def operands(self):
        return [self.graph.nodes[ref.node].attrs["value"].array for ref in self.node.inputs]

    @property
    def constant_slots(self):
        """The inputs whose values compiled code knows."""
        needed = self.node.facts.const_inputs - EVALUATIONS[self.node.op].run_time
        ports = enumerate(input_ports(self.node))
        return self.static | {slot for slot, port in ports if port.arg in needed}

    @property
    def run_time_operands(self):
        return {slot: x for slot, x in enumerate(self.operands) if slot not in self.constant_slots}

    @property
    def can_compile(self):
        dtypes = [x.dtype for x in self.operands]
        strings = np.dtype(object) in dtypes or DType.STRING in self.node.attrs.values()
        return not strings and not EVALUATIONS[self.node.op].host_only

    @functools.cached_property
    def key(self):
        """Names the recorded answer. It changes with any operand or attribute."""
        values = [x.tolist() if x.dtype.kind == "O" else x.tobytes() for x in self.operands]
        digest = hashlib.sha256(repr((str(self), values)).encode()).hexdigest()
        return f"{self.node.op}_{digest[:10]}"

    def __str__(self):
        operands = [_describe(x) for x in self.operands]
        attrs = [f"{name}={format_attr(value)}" for name, value in sorted(self.node.attrs.items())]
        return f"{self.node.op}({', '.join(operands + attrs)})"


def _describe(x):
    values = str(x.tolist()) if x.dtype.kind == "i" and x.size <= 6 else ""
    return f"{DType.of(x.dtype).short}{list(x.shape)}{values}"


def case(
    op,
    /,
    *operands,
    fails=False,
    sized_by_data=False,
    through_xla=False,
    compared=None,
    producer=None,
    functions="",
    **attrs,
):
    """One operand for each input arg, and a list for a list arg, as `Builder.node` takes them.

    `fails`: TensorFlow refuses the case. `sized_by_data`: no shape rule can know the result's size.
    `through_xla`: TensorFlow's own CPU kernel lacks the feature, so XLA gives the answer.
    `compared`: only this many outputs have defined values. `producer`: the GraphDef version, for an
    op that TensorFlow has since removed. `functions`: the text of those that it names.
    """
    build, static, slot, grouped = Builder(Graph.of([])), set(), 0, []
    for arg, operand in zip(op_facts(op).inputs, operands, strict=True):
        group = []
        for item in operand if arg.is_list else [operand]:
            if isinstance(item, Static):
                static.add(slot)
                item = item.value
            if isinstance(item, np.ndarray | np.generic):
                item = Constant.of(item)
            group.append(build.const(item) if isinstance(item, Constant) else item)
            slot += 1
        grouped.append(group if arg.is_list else group[0])
    attrs = {name: tuple(v) if isinstance(v, list) else v for name, v in attrs.items()}
    build.node(op, *grouped, name="op", **attrs)
    graph = Graph.of(
        build.nodes.values(), functions=parse(functions).functions if functions else {}
    )
    if producer is not None:
        graph = graph.replace(producer=producer)
    return OpCase(graph, frozenset(static), fails, sized_by_data, through_xla, compared)


@dataclass(frozen=True)
class GraphCase:
    """Ops that need others around them. The outputs are those of the node `op`.

    Each `Const` at the top level is fed, and a variable starts at its `_jitscope_value`.
    """

    text: str
    through_xla: bool = True
    compared: int | None = None
    fails = False

    @functools.cached_property
    def graph(self):
        return parse(self.text)

    @property
    def program(self):
        operands = {node.name: node.attr("value") for node in self.graph.nodes_with_op("Const")}
        feeds = {f"0/{name}": value.array for name, value in operands.items()}
        fetches = [f"op:{port}" for port in range(len(answer(GRAPHS, self)))]
        return make_program(Model("", "", self.graph), Selection(fetches, feeds=feeds or None))

    @property
    def key(self):
        return f"graph_{hashlib.sha256(' '.join(self.text.split()).encode()).hexdigest()[:10]}"

    def __str__(self):
        return ",".join(dict.fromkeys(n.op for n in self.graph if n.op not in _SCAFFOLDING))


class Tracing(OpContext):
    """Evaluates one op as compiled code does, gathering its run-time checks."""

    xp = jax.numpy
    compiled = True

    def __init__(self, node, library=None):
        super().__init__(node, library)
        self.index_dtype = self.xp.result_type(int)
        self.checks = []

    def require(self, holds, fault, *values):
        self.checks.append(self.xp.all(holds))


@functools.cache
def cases_of(family):
    return runpy.run_path(str(TESTS / "ops" / "cases" / f"{family}.py"))["CASES"]


def answers_path(family):
    """A GraphDef with a `Const` for each output, named `<key>/<port>`, or one `<key>/error`."""
    return TESTS / "data" / "ops" / f"{family}.pb"


@functools.cache
def _answers(family):
    answers = {}
    for node in from_graphdef(GraphDef.FromString(answers_path(family).read_bytes())):
        key, port = node.name.split("/")
        outputs = answers.setdefault(key, [])
        if port != "error":
            outputs.append(node.attrs["value"].array)
    return answers


def answer(family, op_case):
    """TensorFlow's outputs."""
    answers = _answers(family)
    assert op_case.key in answers, f"{op_case} has no answer: run tools/record_ops.py {family}"
    return answers[op_case.key]
