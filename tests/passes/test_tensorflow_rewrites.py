"""Before and after, for the passes around clustering."""

import pytest

from jitscope.analysis.obstacles import CompileError
from jitscope.graph import JitscopeError
from jitscope.graph.text import parse, to_text
from jitscope.graph.validation import find_problems
from jitscope.passes import Kind, Pass, PassResult, run_pass
from jitscope.passes.tensorflow.clone_constants import clone_constants
from jitscope.passes.tensorflow.cluster_all import cluster_all
from jitscope.passes.tensorflow.decluster import decluster
from jitscope.passes.tensorflow.increase_dynamism import increase_dynamism
from jitscope.passes.tensorflow.prune import prune
from support.loops import v1_loop

X = "x = Placeholder(dtype=f32)\n"
IN = '_XlaCluster="c"'
MARKED = f'{IN}, _XlaCompileTimeConstantInputs=["size"]'


def assert_becomes(rewrite, before, after):
    result = rewrite(parse(before))
    assert to_text(result.graph) == to_text(parse(after))
    return result


def function(name, body="return a"):
    return f"\n function {name}(a: f32) -> (r: f32) {{\n {body}\n }}\n"


def test_prune_keeps_fetches_targets_and_the_functions_that_they_reach():
    kept = X + "y = PartitionedCall(x, f=@outer)\n check = NoOp()\n"
    library = function("outer", "r = inner(a)\n return r") + function("inner")
    before = kept + "spare = Neg(x)\n return y, ^check" + library + function("unused")
    result = assert_becomes(prune, before, kept + "return y, ^check" + library)
    assert result.decisions[0].removed == ("spare",)


def test_prune_keeps_everything_when_nothing_is_fetched():
    graph = parse(X + "y = Neg(x)")
    assert prune(graph).graph is graph


def test_prune_puts_producers_first():
    assert_becomes(prune, "y = Neg(x)\n" + X + "return y", X + "y = Neg(x)\n return y")


def test_each_reader_of_a_small_constant_gets_a_copy_and_the_last_the_original():
    before = X + "k = Const(2.0)\n a = Mul(x, k)\n b = Mul(a, k)"
    after = X + "k = Const(2.0)\n a = Mul(x, k/clone_0)\n b = Mul(a, k)\n k/clone_0 = Const(2.0)"
    assert_becomes(clone_constants, before, after)


def test_a_constant_of_sixteen_elements_stays_shared():
    graph = parse(X + f"k = Const({[1.0] * 16})\n a = Mul(x, k)\n b = Mul(a, k)")
    result = clone_constants(graph)
    assert result.graph is graph
    assert result.reason_for("k") == "stays shared: it has 16 elements, not under 16"


def test_no_constant_is_copied_beside_an_in_place_op():
    graph = parse("k = Const([1])\n y = InplaceAdd(k, k, k)")
    assert clone_constants(graph).graph is graph


def test_a_slice_of_constant_size_stops_needing_its_begin():
    inputs = X + f"begin = Placeholder(dtype=i32)\n size = Const([3], {IN})\n ready = NoOp()\n"
    before = f"s = Slice(x, begin, size, ^ready, {IN})\n done = NoOp(^s)\n return s"
    new = "s/static_shaped_slice"
    after = f"""
        done = NoOp(^{new}/static_shaped_slice)
        {new}/begin_s64 = Cast(begin, DstT=i64, {IN})
        {new}/size_s64 = Cast(size, DstT=i64, {IN})
        {new}/static_shaped_slice = Slice(x, {new}/begin_s64, {new}/size_s64, ^ready, {MARKED})
        return {new}/static_shaped_slice
    """
    assert_becomes(increase_dynamism, inputs + before, inputs + after)


def test_a_size_of_minus_one_becomes_shape_minus_begin():
    inputs = X + f"begin = Placeholder(dtype=i64)\n size = Const(i64[1]{{-1}}, ^x, {IN})\n"
    new = "s/static_shaped_slice"
    after = f"""
        {new}/input_shape = Shape(x, out_type=i64, {IN})
        {new}/const_0 = Const(i64[1]{{0}}, ^x, {IN})
        {new}/const_1 = Const(i64[1]{{1}}, ^x, {IN})
        {new}/begin_0 = Slice(begin, {new}/const_0, {new}/const_1, {IN})
        {new}/input_shape_0 = Slice({new}/input_shape, {new}/const_0, {new}/const_1, {IN})
        {new}/slice_size_0 = Sub({new}/input_shape_0, {new}/begin_0, {IN})
        {new}/static_shaped_slice = Slice(x, begin, {new}/slice_size_0, {MARKED})
    """
    before = inputs + f"s = Slice(x, begin, size, {IN})"
    result = assert_becomes(increase_dynamism, before, inputs + after)
    assert "begin is still needed" in result.reason_for("s")


@pytest.mark.parametrize(
    ("operands", "why"),
    [
        ("fed, three", "is in no cluster"),
        (f"fed, fed, {IN}", "its size is not a constant"),
        (f"three, three, {IN}", "its begin is already a constant"),
        (f"fed, bad, {IN}", "its size [-2] is not valid"),
    ],
)
def test_a_slice_that_is_not_rewritten_says_why(operands, why):
    inputs = X + "fed = Placeholder(dtype=i32)\n three = Const([3])\n bad = Const([-2])\n"
    graph = parse(inputs + f"s = Slice(x, {operands})")
    result = increase_dynamism(graph)
    assert result.graph is graph
    assert why in result.reason_for("s")


def test_constant_arithmetic_leaves_its_cluster_unless_a_const_holds_it():
    text = X + f"""
        n = Placeholder(dtype=i32)
        free = Neg(n%s)
        one = Const(1, {IN})
        held = AddV2(free, one, {IN})
        y = Reshape(x, held, {IN})
    """  # fmt: skip
    result = assert_becomes(decluster, text % f", {IN}", text % "")
    assert result.reason_for("c").startswith("keeps 1 must-be-const node, such as 'held'")


def test_a_shape_op_on_a_tensor_from_outside_leaves_its_cluster():
    text = X + f"size = Size(x%s)\n y = Neg(size, {IN})\n rank = Rank(y, {IN})"
    assert_becomes(decluster, text % f", {IN}", text % "")


def test_a_result_in_host_memory_is_copied_for_its_reader_on_the_host():
    start = X + f"y = Neg(x, {IN})\n dims = ShapeN(y, {IN})\n inside = Neg(dims, {IN})\n"
    after = "outside = Reshape(x, dims/declustered)\n dims/declustered = ShapeN(y)"
    assert_becomes(decluster, start + "outside = Reshape(x, dims)", start + after)


def test_a_copied_node_with_no_reader_left_is_removed():
    start = X + f"y = Neg(x, {IN})\n"
    before = f"dims = ShapeN(y, {IN})\n outside = Reshape(x, dims)\n return dims"
    after = """
        outside = Reshape(x, dims/declustered)
        dims/declustered = ShapeN(y)
        return dims/declustered
    """
    assert_becomes(decluster, start + before, start + after)


def test_cluster_all_takes_every_op_and_marks_control_flow_as_tracing_does():
    choice = "r = If(%s, %s, then_branch=@same, else_branch=@same%s)"
    text = X + choice % ("x", "x", "%s") + function("same")
    text += function("nested", choice % ("a", "a", "%s") + "\n return r")
    mark = ", _xla_propagate_compile_time_consts=true"
    clustered = mark + ', _XlaCluster="cluster_0", _XlaAlreadyClustered=true'
    assert_becomes(cluster_all, text % ("", ""), text % (clustered, mark))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (v1_loop("w", "x", "", "w/x"), r"'w/enter' \(Enter\): XLA cannot compile v1 control flow"),
        ("y = AsString(x)", r"'y' \(AsString\): XLA has no kernel for AsString"),
        (
            "y = PartitionedCall(x, f=@f)" + function("f", "text = AsString(a)\n return a, ^text"),
            r"'text' \(AsString\): XLA has no kernel for AsString",
        ),
    ],
)
def test_cluster_all_names_the_node_that_xla_would_refuse(text, message):
    with pytest.raises(CompileError, match=message):
        cluster_all(parse(X + text))


LOOP = X + v1_loop("w", "x", "w/y = Neg(w/x)", "w/y") + "y = Neg(w/exit)\n return y"


def giving(text):
    """A pass whose result shares all unchanged nodes with its input, as a real one's does."""

    def run(graph, _):
        changed = parse(text)
        nodes = {n.name: graph[n.name] if graph.nodes.get(n.name) == n else n for n in changed}
        return PassResult(changed.replace(nodes=nodes))

    return Pass("careless", Kind.GRAPH, "", run)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("w/y = Neg(w/x)", "w/y = AddV2(w/x, x)", "reads 'x', in no frame"),
        ("y = Neg(w/exit)", "y = Neg(y, T=f32)", "is a cycle"),
        ("w/y = Neg(w/x)", "w/y = Neg(w/x, w/x, T=f32)", "takes 1 inputs, but has 2"),
        ("y = Neg(w/exit)", "", "The result 'y' is not in the graph"),
        ("y = Neg(w/exit)", "y = Neg(w/exit, T=i32)", "needs int32"),
    ],
)
def test_a_pass_that_breaks_the_graph_is_named(old, new, fault):
    with pytest.raises(JitscopeError, match=f"The pass 'careless' broke the graph.*{fault}"):
        run_pass(giving(LOOP.replace(old, new)), parse(LOOP), None)


def test_a_pass_is_not_blamed_for_a_graph_that_came_broken():
    broken = X + "a = Neg(lost, T=f32)\n"
    assert run_pass(giving(broken + "b = Neg(lost, T=f32)"), parse(broken), None).added == ("b",)


def test_an_unknown_op_does_not_excuse_a_new_fault():
    odd = X + "a = Mystery(x)\n"
    with pytest.raises(JitscopeError, match="reads 'lost'"):
        run_pass(giving(odd + "b = Neg(lost, T=f32)"), parse(odd), None)


def test_a_slice_of_an_unknown_ops_outputs_is_rewritten_with_its_own_types():
    text = f"odd = Mystery()\n size = Const([-1])\n s = Slice(odd, odd:1, size, T=f16, {IN})"
    graph = increase_dynamism(parse(text)).graph
    assert [problem.kind for problem in find_problems(graph)] == ["unknown-op"]
