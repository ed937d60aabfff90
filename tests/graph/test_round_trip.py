import pytest

from jitscope.formats import from_graphdef, to_graphdef
from jitscope.graph.text import parse, to_text
from jitscope.graph.validation import find_problems
from support.corpus import cases

each_case = pytest.mark.parametrize("case", cases(), ids=str)


@each_case
def test_a_graph_that_tensorflow_wrote_has_no_problems(case):
    assert find_problems(case.graph) == []
    assert len(case.graph) == case.info["nodes"]


@each_case
def test_a_graph_survives_graphdef_and_the_text_form(case):
    graph = case.graph
    assert from_graphdef(to_graphdef(graph)).nodes == graph.nodes
    assert from_graphdef(to_graphdef(parse(to_text(graph)))).nodes == graph.nodes
    assert to_text(parse(to_text(graph))) == to_text(from_graphdef(to_graphdef(graph)))
