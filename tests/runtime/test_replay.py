"""A tape must give what the nodes themselves would, whatever comes after it was recorded."""

import numpy as np
import pytest

from jitscope.graph import DType, JitscopeError
from jitscope.graph.ports import output_ports
from jitscope.ops import OpContext, evaluate
from jitscope.ops.state import Variables
from jitscope.runtime import Session
from jitscope.runtime.host import Host
from jitscope.runtime.replay import RUNS_BEFORE_RECORDING, Stretch
from jitscope.runtime.schedule import Task
from support.op_cases import FAMILIES, cases_of
from support.running import plan_of, program_of

ENOUGH = RUNS_BEFORE_RECORDING + 2


def recorded(case, constant_slots):
    """The case's node on a tape. The slots hold its operands, and then its outputs."""
    operands, count = case.operands, len(output_ports(case.node))
    writes = tuple(enumerate(range(len(operands), len(operands) + count)))
    task = Task(case.node, tuple(range(len(operands))), (), writes, None, ())
    constants = [x if slot in constant_slots else None for slot, x in enumerate(operands)]
    stretch = Stretch([task], constants + [None] * count, Host(Variables({})))

    def replay(inputs):
        slots = [*inputs, *[None] * count]
        with np.errstate(all="ignore"):
            return slots[len(inputs) :] if stretch.replay(slots) else None

    for _ in range(ENOUGH):
        replay(operands)
    return replay


def others(x):
    """Other values of the same shape: in another order, all zeros, and out of any range."""
    if x.dtype.kind == "O":
        return [x, x, x]
    far = np.full_like(x, np.nan if x.dtype.kind == "f" else 9)
    return [x.ravel()[::-1].reshape(x.shape), np.zeros_like(x), far]


def described(outputs):
    return [(x.dtype, x.shape, x.tolist() if x.dtype == object else x.tobytes()) for x in outputs]


def pure_cases(family):
    for case in cases_of(family):
        dtypes = {port.dtype for port in output_ports(case.node)}
        is_plain = len(case.graph.nodes) == len(case.node.inputs) + 1 and case.node.inputs
        if is_plain and not (case.fails or case.node.facts.is_stateful or DType.VARIANT in dtypes):
            yield case


@pytest.mark.parametrize("family", [family for family in FAMILIES if any(pure_cases(family))])
def test_every_op_replays_on_other_values_as_it_evaluates(family):
    replayed = 0
    for case in pure_cases(family):
        for constant_slots in {frozenset(case.constant_slots), frozenset()}:
            replay = recorded(case, constant_slots)
            choices = (
                [x] * 3 if slot in constant_slots else others(x)
                for slot, x in enumerate(case.operands)
            )
            for inputs in (case.operands, *zip(*choices, strict=True)):
                if (outputs := replay(inputs)) is not None:
                    expected = evaluate(OpContext(case.node), inputs)
                    assert described(outputs) == described(expected), str(case)
                    replayed += 1
    assert replayed >= len(list(pure_cases(family)))


def warmed(text, **feeds):
    session = Session(program_of(text), plan_of("prune"))
    for _ in range(ENOUGH):
        session.step(feeds)
    return lambda **others: session.step(feeds | others)[0]


SIZES = """
x = Placeholder(dtype=f32)
two = Const(i32{2})
shape = Shape(x)
doubled = Mul(shape, two)
noise = RandomUniform(shape, dtype=f32)
return doubled, noise
"""


def test_sizes_follow_the_shape_past_the_number_of_tapes_that_is_kept():
    step = warmed(SIZES, x=np.zeros(0, np.float32))
    for length in np.repeat(np.arange(300), ENOUGH):
        assert step(x=np.zeros(length, np.float32))[0].tolist() == [2 * length]


def test_a_random_op_is_not_put_on_a_tape():
    step = warmed(SIZES, x=np.zeros(3, np.float32))
    assert not np.array_equal(step()[1], step()[1])


def test_a_caller_cannot_change_a_size_that_is_kept():
    doubled, _ = warmed(SIZES, x=np.zeros(3, np.float32))()
    with pytest.raises(ValueError, match="read-only"):
        doubled[0] = 0


def test_a_feed_that_is_changed_in_place_is_read_again():
    x = np.ones(2, np.float32)
    step = warmed("x = Placeholder(dtype=f32)\na = Neg(x)\nb = Square(a)\nreturn b", x=x)
    x[:] = 3
    assert step()[0].tolist() == [9, 9]


def test_a_shape_that_depends_on_values_is_followed():
    text = "x = Placeholder(dtype=bool)\nat = Where(x)\nsize = Size(at)\nreturn size"
    step = warmed(text, x=np.array([True, False, False]))
    assert [step(x=np.arange(3) < n)[0] for n in (1, 3, 0, 1)] == [1, 3, 0, 1]


@pytest.mark.parametrize("faulty", ["Gather(x, i)", "Pow(i, i)"])
def test_a_fault_after_recording_names_its_node_and_spoils_nothing(faulty):
    text = f"""
        x = Const(i32[2]{{1}})
        i = Placeholder(dtype=i32)
        y = {faulty}
        z = Neg(y)
        return z
    """
    step = warmed(text, i=np.array(1, np.int32))
    with pytest.raises(JitscopeError) as caught:
        step(i=np.array(-5, np.int32))
    assert caught.value.nodes == ("y",)
    assert step() == [-1]
