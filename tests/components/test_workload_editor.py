import pytest

from jitscope.components.documents.registry import documents
from jitscope.components.panels.workload import edited, following
from jitscope.formats import Model, Selection, Signature
from jitscope.graph import TensorRef
from jitscope.graph.text import parse

MODEL = Model(
    "model",
    "SavedModel",
    parse("""
        serving_default_ids = Placeholder(dtype=i32, shape=[?])
        encode_ids = Placeholder(dtype=i32, shape=[?,4])
        decode_state = Placeholder(dtype=f32, shape=[3])
        a = Neg(serving_default_ids)
        b = Neg(encode_ids)
        c = Neg(decode_state)
    """),
    {
        key: Signature({name: TensorRef(f"{key}_{name}")}, {"out": TensorRef(out)})
        for key, name, out in (
            ("serving_default", "ids", "a"),
            ("encode", "ids", "b"),
            ("decode", "state", "c"),
        )
    },
)


def form(signature, inputs):
    rest = {"fetches": [], "source": "specs", "steps": 2, "seed": 0}
    return {"signature": signature, "inputs": inputs, **rest}


@pytest.mark.parametrize(
    ("signature", "before", "after"),
    [
        ("encode", "ids=int32[2]:1", "ids=int32[2,4]:1"),
        ("decode", "ids=int32[2]:1", "state=float32[3]:-1..1"),
        ("encode", "serving_default_ids=[1..9,4]", "ids=[1..9,4]"),
        ("decode", "ids=[1..9]", "# ids=[1..9]\nstate=float32[3]:-1..1"),
        (None, "# ids=[1..9]\nstate=float32[3]:-1..1", "ids=[1..9]"),
        ("encode", "# a note\nb:0=[1,4]", "# a note\nb:0=[1,4]\nids=int32[2,4]:1"),
    ],
)
def test_the_lines_follow_the_signature_and_nothing_typed_is_lost(signature, before, after):
    assert following(documents.open(MODEL), form(signature, before)) == after


def test_a_comment_is_no_input():
    selection = edited(Selection(), form("decode", "# ids=[1..9]\n state=[3] \n"))
    assert selection.inputs == ("state=[3]",)
