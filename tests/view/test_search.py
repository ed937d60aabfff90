import pytest

from jitscope.graph import JitscopeError
from jitscope.graph.text import parse
from jitscope.view.search import Hit, search

GRAPH = parse("""
    x = Placeholder(dtype=f32) on "/device:GPU:0"
    outer/dense/product = MatMul(x, x, transpose_b=true)
    dense = MatMul(x, x)
    act = Relu(dense)

    function f(a: f32) -> (r: f32) {
      inner = Tanh(a)
      return inner
    }
""")


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("DENSE", ["dense", "outer/dense/product"]),
        ("dense:0", ["dense", "outer/dense/product"]),
        ("relu", ["act"]),
        ("op:matmul outer", ["outer/dense/product"]),
        ("op:mat", []),
        ("transpose_b=true", ["outer/dense/product"]),
        ("transpose_b=false", ["dense"]),
        ("device=gpu", ["x"]),
        ("/^(x|act)$/", ["x", "act"]),
        ("/dense/pro.*t$/", ["outer/dense/product"]),
        ("  ", []),
    ],
)
def test_a_query_finds_these_nodes_best_first(query, names):
    assert [hit.name for hit in search(GRAPH, query)] == names


def test_function_bodies_are_searched_too():
    assert search(GRAPH, "tanh") == [Hit("inner", "Tanh", "f")]


def test_a_broken_regular_expression_is_named():
    with pytest.raises(JitscopeError, match=r"/\(a/ is not a regular expression"):
        search(GRAPH, "/(a/")


@pytest.mark.parametrize("seconds", [0, 0.05])
def test_a_regular_expression_that_would_never_end_is_given_up(monkeypatch, seconds):
    monkeypatch.setattr("jitscope.view.search.REGEX_SECONDS", seconds)
    with pytest.raises(JitscopeError, match="without nested repeats"):
        search(parse(f"{'a' * 80}_ = Const(1)"), r"/^(a|aa)+\1$/")


ATTRIBUTES = parse("""
    image = Placeholder(dtype=f32, shape=[?,8,8,3])
    small = Cast(image, DstT=f16)
    brain = Cast(image, DstT=bf16)
    pool = MaxPool(image, ksize=[1,3,3,1], strides=[1,1,2,2], padding="SAME")
    leaky = LeakyRelu(small, alpha=0.001)
""")


@pytest.mark.parametrize(
    ("queries", "names"),
    [
        (("T=f32", "T=DT_FLOAT", "T=float32", "T=tf.float32", "t = float"), ["pool"]),
        (("DstT=f16", "DstT=DT_HALF", "DstT=float16"), ["small"]),
        (("strides=[1, 1, 2, 2]", "strides=(1, 1, 2, 2) pool", "strides=[1, 1, 2"), ["pool"]),
        (("strides=[1, 2, 2, 1]", "strides=[1, 1, 2, 2] image"), []),
        (("padding='SAME'", 'padding="same"', "padding=SAME", "padding= pool"), ["pool"]),
        (("shape=[None, 8, 8, 3]", "shape=(-1, 8, 8, 3)", "shape=[?,8"), ["image"]),
        (("alpha=1e-3", "alpha=0.0010", "alpha=.001"), ["leaky"]),
    ],
)
def test_a_value_is_found_however_it_is_spelled(queries, names):
    for query in queries:
        assert [hit.name for hit in search(ATTRIBUTES, query)] == names, query
