"""The situations that people report, and what the verdict says of each."""

import numpy as np
import pytest

from jitscope import runtime
from jitscope.analysis.obstacles import CompileError
from jitscope.diagnosis import explain, plan_passes
from jitscope.passes import PassChoice
from support.corpus import Case
from support.programs import program_of
from support.running import counting_loop

X = np.arange(32, dtype=np.float32).reshape(8, 4)
TAIL = """
    a = Tanh(h)
    b = Square(a)
    c = Neg(b)
    y = Exp(c)
    return y
"""
HEAD = """
    x = Placeholder(dtype=f32, shape=[8,4])
    i = Placeholder(dtype=i32, shape=[])
    zero = Const(0)
    one = Const([1])
"""
CROP = f"""{HEAD}
    begin = Pack(i, zero)
    size = Const([3,4])
    h = Slice(x, begin, size)
    {TAIL}"""
WINDOW = f"""{HEAD}
    begin = Pack(i)
    three = Const([3])
    end = AddV2(begin, three)
    h = StridedSlice(x, begin, end, one)
    {TAIL}"""
FIRST_K = f"""{HEAD}
    begin = Const([0])
    end = Pack(i)
    head = StridedSlice(x, begin, end, one)
    h = Sum(head, zero)
    {TAIL}"""
MOVING = [{"x": X + i, "i": i} for i in range(1, 5)]


def verdict_of(program, pipeline="tensorflow", policy="strict"):
    return explain(program, plan_passes(program, PassChoice(pipeline)), policy)


@pytest.mark.parametrize(
    ("text", "pipeline", "consumer", "words"),
    [
        (CROP, "jit-compile", "h", "gather it"),
        (WINDOW, "tensorflow", "h", "gather it"),
        (WINDOW, "jit-compile", "h", "gather it"),
        (FIRST_K, "jit-compile", "head", "mask each position from the size that 'i' gives"),
    ],
)
def test_a_fed_index_is_blamed_with_the_advice_for_its_kind(text, pipeline, consumer, words):
    verdict = verdict_of(program_of(text, MOVING), pipeline)
    (finding,) = verdict.findings
    assert (verdict.compilations, finding.compilations) == (4, 3)
    assert (finding.kind, finding.inputs, finding.consumer) == ("value", ("i",), consumer)
    assert (finding.path[0], finding.path[-1]) == ("i", consumer)
    assert words in finding.advice.text


def test_a_graph_that_tensorflow_already_fixes_has_no_finding():
    verdict = verdict_of(program_of(CROP, MOVING))
    assert (verdict.compilations, verdict.findings) == (1, ())


def test_lazy_compilation_counts_the_calls_that_run_without_xla():
    verdict = verdict_of(program_of(WINDOW, MOVING), policy="lazy")
    assert (verdict.compilations, verdict.fallbacks, verdict.findings[0].fallbacks) == (1, 3, 3)
    assert "3 calls" in verdict.headline


TWO_INPUTS = f"""
    left = Placeholder(dtype=f32, shape=[2,?])
    right = Placeholder(dtype=f32, shape=[2,?])
    axis = Const(1)
    h = ConcatV2(left, right, axis)
    {TAIL}"""


def test_of_several_inputs_only_the_one_that_changes_a_call_is_blamed():
    steps = [{"left": np.ones((2, n)), "right": np.full((2, 3), float(n))} for n in (1, 2, 5)]
    (finding,) = verdict_of(program_of(TWO_INPUTS, steps)).findings
    assert (finding.kind, finding.inputs, finding.compilations) == ("shape", ("left",), 2)
    assert finding.advice.text.startswith("Pad axis 1 of 'left' to a few fixed sizes")


def test_the_worst_finding_comes_first():
    sizes = [(1, 1), (2, 1), (2, 2), (2, 3), (2, 4)]
    steps = [{"left": np.ones((2, a)), "right": np.ones((2, b))} for a, b in sizes]
    findings = verdict_of(program_of(TWO_INPUTS, steps)).findings
    assert [(f.inputs, f.compilations) for f in findings] == [(("right",), 3), (("left",), 1)]


FILTERED = f"""
    x = Placeholder(dtype=f32, shape=[8,4])
    mask = Placeholder(dtype=bool, shape=[8])
    rows = Where(mask, _XlaCompile=false)
    h = GatherNd(x, rows)
    {TAIL}"""


def test_rows_filtered_by_a_mask_are_blamed_on_data():
    steps = [{"x": X, "mask": np.arange(8) < n} for n in (2, 3, 4)]
    (finding,) = verdict_of(program_of(FILTERED, steps)).findings
    assert (finding.kind, finding.inputs) == ("data", ("mask",))
    assert finding.path == ("mask", "rows", "h")


def test_the_maximum_of_fed_lengths_is_traced_into_range():
    text = f"""
        lengths = Placeholder(dtype=i32, shape=[2])
        zero = Const(0)
        one = Const(1)
        longest = Max(lengths, zero)
        positions = Range(zero, longest, one)
        h = Cast(positions, DstT=f32)
        {TAIL}"""
    steps = [{"lengths": [1, n]} for n in (2, 3, 4)]
    (finding,) = verdict_of(program_of(text, steps), "jit-compile").findings
    assert finding.path == ("lengths", "longest", "positions")
    assert "By hand: compute at the largest size" in finding.advice.text


def test_a_loop_counter_as_a_slices_begin_is_found():
    verdict = verdict_of(Case("slice_in_loop").program)
    assert verdict.compilations == 22
    assert all("gather it" in finding.advice.text for finding in verdict.findings)
    assert any("'while/Merge', which changes" in finding.message for finding in verdict.findings)


@pytest.mark.parametrize("with_workload", [True, False])
def test_a_loop_counter_as_a_range_limit_is_traced_out_of_the_body(with_workload):
    program = Case("const_while_variant").program
    if not with_workload:
        program = program.replace(workload=type(program.workload)())
    verdict = verdict_of(program, "jit-compile")
    assert (verdict.compiles, verdict.compilations) == (False, None)
    assert [finding.consumer for finding in verdict.findings] == ["range", "Tile"]
    for finding in verdict.findings:
        assert (finding.kind, finding.path[0]) == ("not-constant", "while")
        assert "changes in every iteration" in finding.message


def test_branches_of_different_rank_are_named_with_both_shapes():
    text = """
        x = Placeholder(dtype=f32, shape=[2,4])
        p = Placeholder(dtype=bool, shape=[])
        y = StatelessIf(p, x, then_branch=@keep, else_branch=@rows)
        function keep(a: f32) -> (r: f32) {
          return a
        }
        function rows(a: f32) -> (r: f32) {
          axis = Const(1)
          total = Sum(a, axis)
          return total
        }
    """
    (finding,) = verdict_of(program_of(text, [{"x": X[:2], "p": True}]), "jit-compile").findings
    assert (finding.inputs, finding.path) == (("p",), ("p", "y"))
    assert "[2,4]" in finding.message and "[2]" in finding.message


def loop(name, body):
    return f"""
        {name}/enter = Enter(x, frame_name="{name}")
        {name}/merge = Merge({name}/enter, {name}/next)
        {name}/more = Less({name}/merge, {name}/merge)
        {name}/cond = LoopCond({name}/more)
        {name}/switch = Switch({name}/merge, {name}/cond)
        {name}/body = AddV2({name}/switch:1, {body})
        {name}/next = NextIteration({name}/body)
        {name}/exit = Exit({name}/switch)
    """


@pytest.mark.parametrize(
    ("rest", "consumer"),
    [
        (loop("second", "first/body") + "return second/exit", "second/body"),
        ("y = AddV2(first/exit, first/body)\nreturn y", "y"),
    ],
)
def test_a_value_used_outside_its_loop_is_traced_to_that_loop(rest, consumer):
    text = "x = Placeholder(dtype=f32, shape=[])" + loop("first", "first/switch:1") + rest
    (finding,) = verdict_of(program_of(text)).findings
    assert (finding.kind, finding.consumer, finding.path[0]) == ("frame", consumer, "first/body")


@pytest.mark.parametrize(
    ("text", "risks"),
    [
        (CROP, []),
        (WINDOW, [("value", ("i",))]),
        (TWO_INPUTS, [("shape", ("left",)), ("shape", ("right",))]),
        (FILTERED, [("data", ("mask",))]),
    ],
)
def test_without_a_workload_the_risks_are_listed(text, risks):
    verdict = verdict_of(program_of(text))
    assert verdict.compilations is None
    assert [(finding.kind, finding.inputs) for finding in verdict.findings] == risks


def test_a_size_read_off_a_shape_on_the_host_is_blamed_on_that_shape():
    (finding,) = verdict_of(Case("model_transformer_encoder").program).findings
    assert (finding.kind, finding.inputs) == ("shape", ("tokens",))


def test_a_shape_that_a_fed_value_sets_gets_the_advice_for_a_value():
    text = f"""
        n = Placeholder(dtype=i32, shape=[1])
        one = Const(1.0)
        h = Fill(n, one, _XlaCompile=false)
        {TAIL}"""
    (finding,) = verdict_of(program_of(text, [{"n": [2]}, {"n": [3]}])).findings
    assert (finding.kind, finding.inputs) == ("shape", ("n",))
    assert "the size that 'n' gives" in finding.advice.text


def test_a_graph_that_reads_a_queue_is_not_declared_safe():
    source = """
        queue = FIFOQueueV2(component_types=[f32])
        h = QueueDequeueV2(queue, component_types=[f32])
    """
    verdict = verdict_of(program_of(source + TAIL))
    assert verdict.compilations is None
    assert [(finding.kind, finding.path[0]) for finding in verdict.findings] == [("shape", "h")]
    assert "cannot run QueueDequeueV2 'h'" in verdict.warnings[0]


DRAWN = """
    x = Placeholder(dtype=f32, shape=[2,3])
    two = Const([2])
    low = Const(0)
    high = Const(2)
    drawn = RandomUniformInt(two, low, high)
"""


@pytest.mark.parametrize("steps", [None, [{"x": X[:2, :3]}]], ids=["no workload", "workload"])
@pytest.mark.parametrize(
    "rest",
    [
        "y = Transpose(x, drawn)",
        "axis = Min(drawn, low)\ny = Cumsum(x, axis)",
        "limit = Max(drawn, low)\ny = Range(low, limit, high)",
    ],
)
def test_a_random_constant_operand_is_refused_as_a_run_refuses_it(rest, steps):
    text = f"{DRAWN}{rest}\nreturn y"
    (finding,) = verdict_of(program_of(text, steps), "jit-compile").findings
    assert (finding.kind, finding.path[0], finding.consumer) == ("not-constant", "drawn", "y")
    program = program_of(text, [{"x": X[:2, :3]}])
    with pytest.raises(CompileError) as refusal:
        runtime.run(program, plan_passes(program, PassChoice("jit-compile")))
    assert finding.message in str(refusal.value)


@pytest.mark.parametrize(
    "rest",
    ["size = Const([1,1])\ny = Slice(x, drawn, size)", "size = Shape(drawn)\ny = Fill(size, low)"],
)
def test_a_random_value_that_need_not_be_constant_is_no_finding(rest):
    program = program_of(f"{DRAWN}{rest}\nreturn y", [{"x": X[:2, :3]}])
    assert verdict_of(program, "jit-compile").findings == ()


def test_a_crossing_that_no_fetch_needs_is_no_finding():
    stray = "y = AddV2(first/exit, first/body)\nreturn first/exit"
    text = "x = Placeholder(dtype=f32, shape=[])" + loop("first", "first/switch:1") + stray
    assert verdict_of(program_of(text)).findings == ()


@pytest.mark.parametrize(("turns", "kinds"), [(3, []), (80, ["tiny-calls"])])
def test_a_host_loop_that_keeps_calling_a_tiny_cluster_is_a_finding(turns, kinds):
    text = counting_loop().replace("AddV2(i, one)", 'AddV2(i, one, _XlaCluster="cluster_0")')
    findings = verdict_of(program_of(text, [{"n": turns}])).findings
    assert [finding.kind for finding in findings] == kinds
    assert all(f"{turns} tiny calls" in finding.message for finding in findings)


@pytest.mark.parametrize("name", ["x", "np", "lambda", "a/b", "x-1"])
def test_only_a_plain_name_goes_into_code(name):
    text = f"""
        {name} = Placeholder(dtype=f32, shape=[?])
        zero = Const(0)
        y = Sum({name}, zero)
        return y
    """
    steps = [{name: np.ones(n, np.float32)} for n in (1, 2, 3)]
    (finding,) = verdict_of(program_of(text, steps), "jit-compile").findings
    assert ("np.pad" in finding.advice.code) == (name == "x")
