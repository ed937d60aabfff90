import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitscope.graph import JitscopeError
from jitscope.graph.text import parse, to_text
from jitscope.passes.tensorflow.cluster import ClusterOptions, cluster
from jitscope.passes.tensorflow.cluster.cycles import CycleGraph
from support.loops import v1_loop

X = "x = Placeholder(dtype=f32)\n"
ANY_SIZE = ClusterOptions(min_cluster_size=1)


def partition(result):
    return [" ".join(members) for members in result.graph.clusters.values()]


def test_four_ops_become_a_cluster():
    before = X + "a = Neg(x)\n b = Abs(a)\n c = Sin(b)\n d = Cos(c)"
    marks = '_XlaCluster="cluster_0", _XlaAlreadyClustered=true'
    after = f"""
        x = Placeholder(dtype=f32)
        a = Neg(x, {marks})
        b = Abs(a, {marks})
        c = Sin(b, {marks})
        d = Cos(c, {marks})
    """
    assert to_text(cluster(parse(before)).graph) == to_text(parse(after))


def test_const_and_identity_do_not_count_towards_the_minimum():
    graph = parse(
        X + "k = Const(1.0)\n a = AddV2(x, k)\n b = Identity(a)\n c = Abs(b)\n d = Sin(c)"
    )
    result = cluster(graph)
    assert result.graph is graph
    assert "has 3 ops besides Const and Identity, and a cluster needs 4" in result.reason_for("a")
    assert partition(cluster(graph, ClusterOptions(min_cluster_size=3))) == ["k a b c d"]


def test_a_path_through_the_host_splits_a_cluster():
    text = 'a = Neg(x)\n host = CheckNumerics(a, message="")\n b = AddV2(a, host)'
    result = cluster(parse(X + text), ANY_SIZE)
    assert partition(result) == ["a", "b"]
    assert result.reason_for("host") == "stays on the host: XLA would drop the check"
    assert "one cluster would feed itself" in result.reason_for("cluster_1")


def test_nodes_that_do_not_run_together_are_kept_apart():
    text = """
        p = Placeholder(dtype=bool)
        fork = Switch(x, p)
        always = Neg(x)
        sometimes = AddV2(fork:1, always)
    """
    result = cluster(parse(X + text), ANY_SIZE)
    assert partition(result) == ["always", "sometimes"]
    assert "(live when: 'p'; against: always)" in result.reason_for("cluster_1")


def test_a_cluster_does_not_wrap_around_a_loop():
    loop = v1_loop("w", "before", "w/y = Neg(w/x)", "w/y")
    graph = parse(X + "before = Neg(x)" + loop + "after = AddV2(before, w/exit)")
    assert partition(cluster(graph, ANY_SIZE)) == ["before", "w/limit w/less", "w/x w/y", "after"]


def test_a_variable_is_not_read_in_the_cluster_that_wrote_it():
    text = """
        v = VarHandleOp(dtype=f32, shape=[])
        old = ReadVariableOp(v, dtype=f32)
        write = AssignVariableOp(v, old)
        new = ReadVariableOp(v, ^write, dtype=f32)
    """
    result = cluster(parse(text), ANY_SIZE)
    assert partition(result) == ["old write", "new"]
    assert "could not read a variable after writing one" in result.reason_for("cluster_1")


def test_different_internal_scopes_are_kept_apart():
    text = 'a = Neg(x, _XlaInternalScope="one")\n b = Neg(a, _XlaInternalScope="two")'
    assert partition(cluster(parse(X + text), ANY_SIZE)) == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("y = Neg(x, _XlaCompile=false)", "it has _XlaCompile=false"),
        ("y = AsString(x)", "XLA has no kernel for AsString"),
        ("u = Placeholder(dtype=u8)\n y = Sin(u)", "XLA has no kernel for Sin with T=uint8"),
        ('y = Const("text")', "leaves string constants out"),
        ("v = VariableV2(dtype=f32, shape=[])\n y = Identity(v)", "it forwards a reference"),
        ("l = Placeholder(dtype=variant)\n y = Identity(l)", "takes or gives a variant"),
        ("y = Mystery(x)", "TensorFlow has no op Mystery"),
        ("n = Const([2])\n y = Fill(n, x)", "no op of its group reads it"),
        (
            "v = VarHandleOp(dtype=i32, shape=[1])\n y = ReadVariableOp(v, dtype=i32)\n"
            "z = Reshape(x, y)",
            "it is stateful, so XLA could not evaluate it for the 'shape' operand of Reshape 'z'",
        ),
        (
            "y = PartitionedCall(x, f=@f)\n function f(a: f32) -> (r: f32) {\n"
            'r = CheckNumerics(a, message="")\n return r\n }',
            "it runs CheckNumerics 'r' of function 'f', and XLA would drop the check",
        ),
        (
            "y = PartitionedCall(x, f=@f)\n function f(a: f32) -> (r: f32) {\n"
            "r = PartitionedCall(a, f=@f)\n return r\n }",
            "the function 'f' calls itself",
        ),
    ],
)
def test_a_node_that_is_left_out_says_why(text, why):
    result = cluster(parse(X + text), ANY_SIZE)
    assert result.graph["y"].cluster is None
    assert why in result.reason_for("y")


def test_a_small_group_is_kept_if_it_holds_an_if_or_asks_to_be():
    text = """
        p = Placeholder(dtype=bool)
        y = If(p, x, then_branch=@same, else_branch=@same)
        z = Neg(x, _XlaMustCompile=true)
        function same(a: f32) -> (r: f32) {
            return a
        }
    """
    assert partition(cluster(parse(X + text))) == ["y", "z"]


def test_a_graph_that_is_already_clustered_is_left_alone():
    graph = parse(X + "a = Neg(x, _XlaAlreadyClustered=true)")
    assert cluster(graph, ANY_SIZE).graph is graph


def test_inputs_from_different_frames_are_refused():
    graph = parse(X + v1_loop("w", "x", "sum = AddV2(x, w/x)", "sum"))
    with pytest.raises(JitscopeError, match="'sum', in frame 'w', reads 'x', in no frame"):
        cluster(graph)


def test_a_graph_with_an_illegal_cycle_is_not_clustered():
    graph = parse(X + "a = AddV2(x, b)\n b = Neg(a)")
    assert cluster(graph, ANY_SIZE).graph is graph


def test_a_missing_input_does_not_stop_the_rest():
    assert partition(cluster(parse("a = Neg(lost, T=f32)\n b = Abs(a)"), ANY_SIZE)) == ["a b"]


def test_a_session_breaks_a_tie_differently_from_a_bare_import():
    """Both answers are TensorFlow's."""
    graph = parse("""
        x = Placeholder(dtype=f32)
        y = Placeholder(dtype=f32)
        group = NoOp(^x, ^y)
        neg = Neg(y)
        sin = Sin(neg)
        tanh = Tanh(sin)
        twice = AddV2(tanh, tanh)
        thrice = AddV2(twice, tanh)
        relu = Relu(sin)
        sub = Sub(relu, twice)
        host = CheckNumerics(thrice, message="")
        out = Identity(sub, ^group)
        out_1 = Identity(host, ^group)
        out_2 = Identity(neg, ^group)
        return out, out_1, out_2
    """)
    assert partition(cluster(graph)) == ["group neg sin tanh twice thrice relu sub out out_2"]
    assert partition(cluster(graph, ClusterOptions(as_session=True))) == [
        "neg sin tanh twice thrice"
    ]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 7), st.integers(0, 7)), max_size=60))
def test_the_cycle_graph_refuses_exactly_what_would_close_a_cycle(moves):
    cycles, model = CycleGraph(8), nx.empty_graph(8, nx.DiGraph)
    for contracts, source, target in moves:
        if source not in model or target not in model:
            continue
        if contracts and model.has_edge(source, target):
            has_detour = len(list(nx.all_simple_paths(model, source, target))) > 1
            kept = cycles.contract(source, target)
            assert (kept is None) == has_detour
            if kept is not None:
                model = nx.contracted_nodes(model, kept, source + target - kept, self_loops=False)
        else:
            is_safe = not nx.has_path(model, target, source)
            assert cycles.insert(source, target) == is_safe
            if is_safe:
                model.add_edge(source, target)
    order = cycles.by_descending_rank(list(model))
    assert all(order.index(source) > order.index(target) for source, target in model.edges)


def test_in_a_session_a_call_that_must_compile_does_so_alone():
    graph = parse("""
        x = Placeholder(dtype=f32)
        y = PartitionedCall(x, f=@checked, _XlaMustCompile=true)
        z = Neg(y)
        function checked(a: f32) -> (r: f32) {
            r = CheckNumerics(a, message="")
            return r
        }
    """)
    assert partition(cluster(graph)) == []
    assert partition(cluster(graph, ClusterOptions(as_session=True))) == ["y"]
