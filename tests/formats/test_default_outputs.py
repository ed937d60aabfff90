from jitscope.formats.workloads.tensors_by_name import default_outputs
from jitscope.graph.text import parse

LOOP = """
    x = Placeholder(dtype=bool)
    enter = Enter(x, frame_name="loop")
    merge = Merge(enter, next)
    go = LoopCond(merge)
    switch = Switch(merge, go)
    inside = LogicalNot(switch:1)
    next = NextIteration(switch:1)
    exit = Exit(switch)
"""


def names(text):
    return [ref.node for ref in default_outputs(parse(text))]


def test_a_tensor_inside_a_loop_is_never_a_default_output():
    assert names(LOOP) == ["exit"]


def test_an_unread_exit_gives_way_to_any_other_result():
    assert names(LOOP + "y = LogicalNot(x)") == ["y"]


SAVER = """
    x = Placeholder(dtype=f32)
    y = Neg(x)
    file = Const("model")
    names = Const(["x"])
    save = SaveV2(file, names, names, x)
    saved = Identity(file, ^save)
    restored = RestoreV2(file, names, names, dtypes=[f32])
    traced = StatefulPartitionedCall(file, f=@write)

    stateful function write(path: string) -> (done: string) {
      merge = MergeV2Checkpoints(path, path)
      done = Identity(path, ^merge)
      return done
    }
"""


def test_a_saver_is_no_default_output():
    assert names(SAVER) == ["y"]
