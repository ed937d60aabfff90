import numpy as np
import pytest

from jitscope.runtime import predict
from support.running import causes_of, counting_loop, marked, plan_of, program_of


def later_causes(text, *steps, policy="strict"):
    first, *later = causes_of(predict(program_of(marked(text), *steps), plan_of(), policy))
    assert (first.kind, first.inputs) == ("first", ())
    return later


def ones(*shape):
    return np.ones(shape)


def test_of_several_inputs_only_the_one_that_changed_is_blamed():
    text = """
        a = Placeholder(dtype=i32)
        b = Placeholder(dtype=i32)
        x = Placeholder(dtype=f32)
        size = Pack(a, b)
        y = Fill(size, x) !
        return y
    """
    steps = [{"a": a, "b": b, "x": a + b} for a, b in [(1, 1), (2, 1), (2, 3), (4, 4)]]
    causes = later_causes(text, *steps)
    assert [cause.inputs for cause in causes] == [("a",), ("b",), ("a", "b")]
    assert (causes[1].kind, causes[1].path) == ("value", ("b", "size", "y"))
    (change,) = causes[1].changes
    assert (change.before, change.after) == ("i32[2] = [2, 1]", "i32[2] = [2, 3]")
    assert (change.consumer, change.operand) == ("y", "dims")


def test_a_change_is_against_the_previous_call_even_if_that_was_a_hit():
    text = "a = Placeholder(dtype=f32)\nb = Placeholder(dtype=f32)\ny = IdentityN(a, b) !\nreturn y"
    steps = [{"a": ones(a), "b": ones(b)} for a, b in [(1, 1), (2, 1), (1, 1), (1, 2)]]
    assert [cause.inputs for cause in later_causes(text, *steps)] == [("a",), ("b",)]


def test_a_shape_is_not_blamed_on_values_that_do_not_set_it():
    text = """
        x = Placeholder(dtype=f32)
        scale = Placeholder(dtype=f32)
        begin = Placeholder(dtype=i32)
        size = Placeholder(dtype=i32)
        scaled = Mul(x, scale)
        window = Slice(scaled, begin, size)
        y = Neg(window) !
        return y
    """
    steps = [{"x": k * ones(8), "scale": k, "begin": [k], "size": [k]} for k in (1, 2)]
    (cause,) = later_causes(text, *steps)
    assert (cause.kind, cause.inputs, cause.path) == ("shape", ("size",), ("size", "window", "y"))


def test_an_input_whose_change_is_lost_on_the_way_is_not_blamed():
    text = """
        x = Placeholder(dtype=f32)
        n = Placeholder(dtype=i32)
        one = Const(1)
        shape = Shape(x)
        width = GatherV2(shape, one, zero)
        zero = Const(0)
        limit = AddV2(width, n)
        y = Range(zero, limit, one) !
        return y
    """
    (cause,) = later_causes(text, {"x": ones(2, 4), "n": 1}, {"x": ones(3, 4), "n": 2})
    assert cause.inputs == ("n",)


def test_rows_filtered_by_a_mask_are_blamed_on_the_data():
    text = """
        mask = Placeholder(dtype=bool)
        kept = Where(mask)
        y = Neg(kept) !
        return y
    """
    (cause,) = later_causes(text, {"mask": [True, False]}, {"mask": [True, True]})
    assert (cause.kind, cause.inputs) == ("shape", ("mask",))
    assert cause.changes[0].data_dependent


def test_a_predicate_is_blamed_when_its_branches_differ_in_shape():
    text = """
        p = Placeholder(dtype=bool)
        switch = Switch(p, p)
        no = Identity(switch)
        yes = Identity(switch:1)
        short = Const([1.0], ^no)
        long = Const([1.0, 2.0], ^yes)
        merge = Merge(short, long)
        y = Neg(merge) !
        return y
    """
    (cause,) = later_causes(text, {"p": False}, {"p": True})
    assert (cause.inputs, cause.path[0], cause.path[-1]) == (("p",), "p", "y")


def test_a_loop_counter_alone_names_no_input():
    text = counting_loop("work = Range(i, i, one) !")
    causes = later_causes(text, {"n": 2}, {"n": 3})
    assert [(c.inputs, c.path) for c in causes] == 2 * [((), ("merge", "switch", "i", "work"))]
    assert causes[0].changes[0].movers == ("merge",)


def test_an_offset_added_to_a_counter_is_named_beside_it():
    text = counting_loop(
        inputs="offset = Placeholder(dtype=i32)",
        body="""inside = Enter(offset, frame_name="loop", is_constant=true)
            limit_now = AddV2(i, inside)
            work = Range(one, limit_now, one) !""",
    )
    causes = later_causes(text, {"n": 2, "offset": 1}, {"n": 1, "offset": 5})
    assert [(c.inputs, c.changes[0].movers) for c in causes] == 2 * [(("offset",), ("merge",))]


def test_the_trip_count_is_blamed_for_what_leaves_a_loop():
    text = counting_loop(exits="step = Const(1)\ny = Range(zero, count, step) !\nreturn y")
    assert later_causes(text, {"n": 2}, {"n": 3})[0].inputs == ("n",)


def test_a_path_goes_through_calls_on_the_host_and_in_the_cluster():
    text = """
        a = Placeholder(dtype=i32)
        b = Placeholder(dtype=i32)
        picked = second(a, b)
        y = PartitionedCall(picked, f=@zeros, Tout=[f32]) !
        return y
        function second(p: i32, q: i32) -> (r: i32) {
            r = Abs(q)
            return r
        }
        function zeros(size: i32) -> (filled: f32) {
            zero = Const(0.0)
            filled = Fill(size, zero)
            return filled
        }
    """
    (cause,) = later_causes(text, {"a": [1], "b": [1]}, {"a": [2], "b": [2]})
    assert cause.inputs == ("b",)
    assert cause.path == ("b", "q", "r", "picked", "y", "size", "filled")


def test_a_shape_is_traced_through_a_stack():
    text = """
        x = Placeholder(dtype=f32)
        size = Const(-1)
        stack = StackV2(size, elem_type=f32)
        push = StackPushV2(stack, x)
        pop = StackPopV2(stack, ^push, elem_type=f32)
        y = Neg(pop) !
        return y
    """
    assert later_causes(text, {"x": ones(1)}, {"x": ones(2)})[0].inputs == ("x",)


@pytest.mark.parametrize(("second", "compiles"), [(-0.0, 1), (0.0, 0)])
def test_constants_are_compared_by_their_bytes(second, compiles):
    text = """
        start = Placeholder(dtype=f32)
        one = Const(1.0)
        y = Range(start, one, one) !
        return y
    """
    assert len(later_causes(text, {"start": 0.0}, {"start": second})) == compiles


def test_a_lazy_compilation_keeps_the_cause_of_the_fallback_before_it():
    program = program_of(
        marked("x = Placeholder(dtype=f32)\ny = Neg(x) !\nreturn y"),
        *({"x": ones(size)} for size in (1, 2, 2)),
    )
    _, fell_back, compiled = predict(program, plan_of(), "lazy").steps
    assert fell_back.missed == (compiled.compiled[0].cause,)
    assert fell_back.missed[0].inputs == ("x",)


@pytest.mark.parametrize(
    "draw",
    [
        "RandomUniform(shape, dtype=f32)",
        "TruncatedNormal(shape, dtype=f32)",
        "RandomStandardNormal(shape, dtype=f32)",
    ],
)
def test_a_drawn_size_is_blamed_on_the_op_that_draws_it(draw):
    text = f"""
        x = Placeholder(dtype=f32)
        shape = Const([1])
        drawn = {draw}
        positive = Abs(drawn)
        scale = Const(1000.0)
        scaled = Mul(positive, scale)
        size = Cast(scaled, DstT=i32)
        y = Fill(size, x) !
        return y
    """
    cause, *_ = later_causes(text, *[{"x": 1}] * 4)
    assert (cause.path[0], cause.changes[0].movers) == ("drawn", ("drawn",))
