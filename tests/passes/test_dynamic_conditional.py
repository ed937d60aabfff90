import numpy as np
import pytest

from jitscope.graph.errors import BranchRankError
from jitscope.passes.xla.dynamic_conditional import dynamic_conditional
from support.bounded import CompiledOnce, result_types, specialized

X = np.arange(1, 9, dtype=np.float32)


def branch(name, shapes):
    """Returns the first elements of its argument in each shape."""
    lines = ["zero = Const([0])"]
    for at, shape in enumerate(shapes):
        lines += [
            f"count{at} = Const([{np.prod(shape)}])",
            f"first{at} = Slice(x, zero, count{at})",
            f"shape{at} = Const({shape})",
            f"r{at} = Reshape(first{at}, shape{at})",
        ]
    results = [f"r{at}" for at in range(len(shapes))]
    signature = ", ".join(f"{result}: f32" for result in results)
    body = "\n".join([*lines, f"return {', '.join(results)}"])
    return f"function {name}(x: f32) -> ({signature}) {{\n{body}\n}}\n"


def conditional(*branches, then=None):
    functions = "".join(branch(f"b{at}", shapes) for at, shapes in enumerate(branches))
    if len(branches) == 2:
        selector, node = "bool", "StatelessIf(p, x, then_branch=@b0, else_branch=@b1)"
    else:
        selector, node = "i32", "StatelessCase(p, x, branches=[@b0, @b1, @b2])"
    outputs = ", ".join(f"y:{port}" for port in range(len(branches[0])))
    return f"""{functions}
        p = Placeholder(dtype={selector}, shape=[])
        x = Placeholder(dtype=f32, shape=[8])
        y = {node}
        {then or f"return {outputs}"}
    """


@pytest.mark.parametrize(
    ("branches", "types"),
    [
        (([[2]], [[5]]), ["f32[<=5]"]),
        (([[2, 3]], [[4, 1]]), ["f32[<=4,<=3]"]),
        (([[2], [4]], [[3], [4]]), ["f32[<=3]", "f32[4]"]),
        (([[2], [5]], [[3], [4]]), ["f32[<=3]", "f32[<=5]"]),
    ],
)
def test_branches_of_different_sizes_get_one_bounded_result(branches, types):
    text = conditional(*branches)
    assert result_types(text) == types
    compiled = CompiledOnce(text)
    for p, shapes in zip((True, False), branches, strict=True):
        want = [X[: np.prod(shape)].reshape(shape).tolist() for shape in shapes]
        assert [y.tolist() for y in compiled(p=p, x=X)] == want


def test_the_smaller_branch_pads_and_sets_its_size_and_the_larger_stays():
    graph = specialized(conditional([[2]], [[5]]))
    result = dynamic_conditional(graph)
    added = [node.op for node in result.graph.body("b0") if node.name not in graph.body("b0")]
    assert [op for op in added if op != "Const"] == ["Pad", "XlaSetDynamicDimensionSize"]
    assert result.graph.function("b1") is graph.function("b1")
    assert result.reason_for("y") == "output 0 is one of f32[2], f32[5], and becomes f32[<=5]"
    assert str(result.types[graph.outputs[0]]) == "f32[<=5]"


def test_equal_branches_fall_back_to_the_plain_conditional():
    graph = specialized(conditional([[2]], [[2]]))
    result = dynamic_conditional(graph)
    assert result.graph is graph
    assert "stays a plain conditional" in result.reason_for("y")


def test_a_mean_after_the_conditional_divides_by_the_branchs_size():
    then = "axis = Const(0)\nmean = Mean(y, axis)\nreturn mean"
    compiled = CompiledOnce(conditional([[2]], [[5]], then=then))
    assert [compiled(p=p, x=X)[0] for p in (True, False)] == [1.5, 3.0]


def test_an_index_out_of_range_runs_the_last_branch():
    text = conditional([[1]], [[4]], [[2]])
    compiled = CompiledOnce(text)
    assert result_types(text) == ["f32[<=4]"]
    assert [len(compiled(p=p, x=X)[0]) for p in (0, 1, 2, -1, 7)] == [1, 4, 2, 2, 2]


def test_different_ranks_are_an_error_that_names_the_output_and_both_shapes():
    with pytest.raises(BranchRankError, match=r"'y'.*output 0 is f32\[2\].*f32\[2,4\]"):
        dynamic_conditional(specialized(conditional([[2]], [[2, 4]])))


def test_a_smaller_branch_keeps_a_size_that_is_itself_known_only_at_run_time():
    compiled = CompiledOnce("""
        function kept(x: f32) -> (r: f32) {
            limit = Const(2.5)
            small = Less(x, limit)
            where = Where(small)
            r = GatherNd(x, where)
            return r
        }
        function twice(x: f32) -> (r: f32) {
            axis = Const(0)
            r = ConcatV2(x, x, axis)
            return r
        }
        p = Placeholder(dtype=bool, shape=[])
        x = Placeholder(dtype=f32, shape=[3])
        y = StatelessIf(p, x, then_branch=@kept, else_branch=@twice)
        return y
    """)
    assert compiled(p=True, x=[1, 9, 2])[0].tolist() == [1, 2]
    assert compiled(p=False, x=[1, 9, 2])[0].tolist() == [1, 9, 2] * 2
