from jitscope.runtime import trace_step
from support.running import counting_loop, program_of

PROGRAM = program_of(counting_loop(), {"n": 100}, {"n": 2})


def test_a_trace_shows_each_iterations_live_and_dead_tensors():
    trace = trace_step(PROGRAM, step=1)
    assert trace.complete
    assert [(f.frames, f.outputs) for f in trace.firings if f.node == "switch"] == [
        ((("loop", 0),), (None, "i32[] = 0")),
        ((("loop", 1),), (None, "i32[] = 1")),
        ((("loop", 2),), ("i32[] = 2", None)),
    ]
    assert [f.dead for f in trace.firings if f.node == "count"] == [True, True, False]


def test_a_trace_stops_at_its_limit():
    trace = trace_step(PROGRAM, limit=30)
    assert (len(trace.firings), trace.complete) == (30, False)
