import pytest

from jitscope.graph.text import find_faults, parse
from jitscope.graph.validation import find_problems

TEXT = """signal = Placeholder(dtype=f32)

# A comment.
out = Tanh(signal)
call = PartitionedCall(out, f=@double)
return call

function double(value: f32) -> (twice: f32) {
  twice = AddV2(value, value)
  return twice
}
"""


def test_a_sound_text_has_no_faults():
    assert find_faults(TEXT) == []


@pytest.mark.parametrize(
    ("right", "wrong", "line", "ending"),
    [
        ("Tanh(signal)", "Tanh(singal)", 4, "Did you mean 'signal'?"),
        ("Tanh", "Tnah", 4, "Did you mean 'Tanh'?"),
        ("Placeholder", "placeholder", 1, "Did you mean 'Placeholder'?"),
        ("Tanh", "SentencepieceOp", 4, "It can be drawn, but not run."),
        ("Tanh(signal)", "Tanh(signal, signal)", 4, "takes 1 inputs, but has 2."),
        ("@double", "@doubel", 5, "Did you mean 'double'?"),
        ("return call", "return cal", 6, "Did you mean 'call'?"),
        ("value, value", "value, valeu", 9, "Did you mean 'value'?"),
    ],
)
def test_the_first_fault_is_the_mistake_with_its_line(right, wrong, line, ending):
    first, *_ = find_faults(TEXT.replace(right, wrong))
    assert first.line == line
    assert str(first).startswith(f"Line {line}: ") and str(first).endswith(ending)


def test_what_only_follows_from_a_mistake_is_not_listed():
    assert [fault.line for fault in find_faults(TEXT.replace("(signal)", "(singal)"))] == [4]


def test_a_graph_from_any_file_is_offered_the_nearest_op():
    [problem] = find_problems(parse("x = Matmul()"))
    assert problem.message.endswith("Did you mean 'MatMul'?")
