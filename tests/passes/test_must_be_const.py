import pytest

from jitscope.analysis.invariance import is_loop_invariant
from jitscope.analysis.must_be_const import constant_inputs, inside_clusters, must_be_const
from jitscope.graph.text import parse
from jitscope.passes.tensorflow.show_must_be_const import show_must_be_const

INPUTS = """
    x = Placeholder(dtype=f32)
    n = Placeholder(dtype=i32)
    p = Placeholder(dtype=bool)
"""
LIBRARY = """
    function reshaped(v: f32, dims: i32) -> (r: f32) {
        r = Reshape(v, dims)
        return r
    }
    function untouched(v: f32, dims: i32) -> (r: f32) {
        return v
    }
    function forever(v: f32, dims: i32) -> (r: bool) {
        r = Const(true)
        return r
    }
"""


def marked(text):
    return set(must_be_const(parse(INPUTS + text + LIBRARY)).nodes)


def loop_returning(lines, result):
    return f"""
        loop = While(x, n, cond=@forever, body=@step)
        function step(v: f32, dims: i32) -> (r: f32, d: i32) {{
            r = Reshape(v, dims)
            {lines}
            return r, {result}
        }}
    """


def test_a_demand_marks_everything_behind_the_operand():
    assert marked("twice = AddV2(n, n)\n y = Reshape(x, twice)") == {"twice", "n"}


def test_a_shape_op_is_marked_but_spares_its_input():
    assert marked("dims = Shape(x)\n y = Reshape(x, dims)") == {"dims"}


def test_identities_are_looked_through_but_appear_in_the_path():
    graph = parse(INPUTS + "both = IdentityN(x, n)\n same = Identity(both:1)\n y = Tile(x, same)")
    result = must_be_const(graph)
    assert set(result.nodes) == {"n"}
    assert result.local_path("n") == ("n", "both", "same", "y")
    assert str(result.operand("n")) == "the 'multiples' operand of Tile 'y'"


def test_the_shortest_path_is_the_one_reported():
    graph = parse(INPUTS + "m = Neg(n)\n z = Reshape(x, m)\n a = Tile(x, n)")
    assert must_be_const(graph).local_path("n") == ("n", "a")


@pytest.mark.parametrize(
    ("listed", "expected"), [('["size"]', {"k"}), ("[]", set()), ("[1]", {"n", "k"})]
)
def test_a_list_of_names_replaces_the_ops_own(listed, expected):
    text = f"k = Const([1])\n y = Slice(x, n, k, _XlaCompileTimeConstantInputs={listed})"
    assert marked(text) == expected


def test_a_path_continues_through_a_branch_and_a_call():
    text = """
        y = If(p, x, n, then_branch=@untouched, else_branch=@outer)
        function outer(a: f32, b: i32) -> (r: f32) {
            r = PartitionedCall(a, b, f=@reshaped)
            return r
        }
    """
    graph = parse(INPUTS + text + LIBRARY)
    result = must_be_const(graph)
    assert constant_inputs(graph, graph["y"]) == (2,)
    assert result.path("n") == (
        (None, "n"),
        (None, "y"),
        ("outer", "b"),
        ("outer", "r"),
        ("reshaped", "dims"),
        ("reshaped", "r"),
    )
    assert result.operand("n") == ("reshaped", "r", "Reshape", "shape")


def test_a_function_named_as_an_op_demands_nothing():
    assert marked("y = reshaped(x, n)") == set()


def test_a_while_demands_only_invariant_variables():
    assert marked(loop_returning("same = Identity(dims)", "same")) == {"n"}
    assert marked(loop_returning("zero = Const(0)\n same = AddV2(dims, zero)", "same")) == set()


def test_invariance_looks_into_inner_loops_and_rejects_a_swap():
    graph = parse("""
        function inner(a: i32, b: i32, c: i32) -> (r: i32, s: i32, t: i32) {
            return a, c, b
        }
        function outer(a: i32, b: i32, c: i32) -> (r: i32, s: i32, t: i32) {
            loop = While(a, b, c, cond=@inner, body=@inner)
            return loop, loop:1, loop:2
        }
    """)
    assert [is_loop_invariant(graph, "outer", index) for index in range(3)] == [True, False, False]


def test_recursive_functions_are_analysed():
    text = """
        y = PartitionedCall(x, n, f=@again)
        function again(v: f32, dims: i32) -> (r: f32) {
            flat = Reshape(v, dims)
            r = PartitionedCall(flat, dims, f=@again)
            return r
        }
    """
    assert marked(text) == {"n"}


def test_calls_nested_deeper_than_pythons_stack_are_analysed():
    depth = 1200
    calls = "".join(
        f"""
        function f{level}(v: f32, dims: i32) -> (r: f32) {{
            r = PartitionedCall(v, dims, f=@{f"f{level + 1}" if level < depth else "reshaped"})
            return r
        }}"""
        for level in range(depth + 1)
    )
    graph = parse(INPUTS + "y = PartitionedCall(x, n, f=@f0)" + calls + LIBRARY)
    assert must_be_const(graph).operand("n").function == "reshaped"


def test_an_edge_filter_stops_demands_at_the_edge_of_a_cluster():
    graph = parse(INPUTS + 'm = Neg(n, _XlaCluster="c")\n y = Reshape(x, m, _XlaCluster="c")')
    assert set(must_be_const(graph, inside_clusters).nodes) == {"m"}
    assert set(must_be_const(graph).nodes) == {"m", "n"}


def test_the_step_says_which_operand_needs_a_fed_value():
    result = show_must_be_const(parse(INPUTS + "m = Neg(n)\n y = Reshape(x, m)"))
    (finding,) = result.decisions
    assert finding.read == ("n", "m", "y")
    assert finding.reason.startswith("must be constant for the 'shape' operand of Reshape 'y'")
