import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jitscope.formats import to_graphdef
from jitscope.graph import Constant, DType, Graph, JitscopeError, Node, ShapeAttr, TensorRef
from jitscope.graph.text import TextError, parse, to_text
from jitscope.graph.validation import find_problems

SAMPLE = """\
x = Placeholder(dtype=f32, shape=[?,8])
axis = Const(i32{1})
ready = NoOp()
halves = Split(axis, x, ^ready, num_split=2) on "/device:CPU:0"
y = PartitionedCall(halves:1, f=@double, _note="é")
return y, ^ready

function double(a: f32) -> (twice: f32) {
  sum = AddV2(a, a)
  return sum
}
"""


def test_text_prints_as_it_was_written():
    assert to_text(parse(SAMPLE)) == SAMPLE


def test_type_attributes_follow_from_the_inputs():
    graph = parse(SAMPLE)
    assert graph["halves"].attrs["T"] is DType.FLOAT
    assert graph["y"].attrs["Tin"] == graph["y"].attrs["Tout"] == (DType.FLOAT,)
    assert graph["y"].inputs == (TensorRef("halves", 1),)
    assert graph["x"].attrs["shape"] == ShapeAttr((None, 8))
    assert find_problems(graph) == []


@pytest.mark.parametrize(
    ("literal", "value"),
    [
        ("3", np.int32(3)),
        ("[[1, 2.5], [-3, 1e+2]]", np.float32([[1, 2.5], [-3, 100]])),
        ("[true, false]", np.array([True, False])),
        ("f64[4]{1,2}", np.float64([1, 2, 2, 2])),
        ("i64[2]{}", np.int64([0, 0])),
        ("c64{1,-2}", np.complex64(1 - 2j)),
        ("f32[2]{nan,-inf}", np.float32([np.nan, -np.inf])),
    ],
)
def test_constants(literal, value):
    constant = parse(f"k = Const({literal})").constant(TensorRef("k"))
    np.testing.assert_array_equal(constant.array, value, strict=True)


def test_line_ends_comments_and_spacing_do_not_matter():
    typed = SAMPLE.replace(" = ", "=").replace(", ", " ,\t").replace("\n", "  # why\r\n")
    assert to_text(parse(typed)) == SAMPLE


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("y = Neg(x", "expected ',' or '\\)', but found the end of the line"),
        ("y Neg(x)", "expected '='"),
        ("x = NoOp()", "already a node named 'x'"),
        ("k = Const([[1], [2, 3]])", "rows differ in length"),
        ("k = Const(i8{300})", "does not fit the type int8"),
        ("k = Const(i32[1]{1,2})", "2 values do not fit"),
        ("y = Split(x, num_split=2.5)", "'num_split' must be a whole number"),
        ('y = Neg(x, _a="open)', "quote is not closed"),
        ("function f() -> () {", "no closing brace"),
        ("k = Const(" + "[" * 200, "nest more than"),
    ],
)
def test_a_fault_names_its_line(line, fault):
    with pytest.raises(TextError, match=f"^Line 2: .*{fault}") as caught:
        parse(f"x = Placeholder(dtype=f32)\n{line}")
    assert caught.value.line == 2


@given(st.text(min_size=1), st.binary())
def test_any_name_and_any_bytes_survive(name, data):
    value = Constant(DType.STRING, (), np.array([data], object))
    attrs = {"value": value, "dtype": DType.STRING, "_s": data.decode(errors="surrogateescape")}
    graph = Graph.of([Node(name, "Const", attrs=attrs)], outputs=(TensorRef(name),))
    again = parse(to_text(graph).encode().decode())
    assert (again.nodes, again.outputs) == (graph.nodes, graph.outputs)


edits = st.tuples(
    st.integers(0, len(SAMPLE)),
    st.integers(0, 4),
    st.text('[]{}(),:=@$^"\\-.1e9?* \nif', max_size=4),
)


@settings(max_examples=400)
@given(st.lists(edits, min_size=1, max_size=3))
def test_damaged_text_is_a_graph_or_a_message(changes):
    text = SAMPLE
    for at, length, inserted in changes:
        text = text[:at] + inserted + text[at + length :]
    try:
        graph = parse(text)
    except JitscopeError as error:
        assert str(error).startswith("Line ")
    else:
        find_problems(graph)
        assert len(to_graphdef(graph).node) == len(parse(to_text(graph)))
