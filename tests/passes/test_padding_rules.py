import numpy as np
import pytest

from jitscope.graph import JitscopeError
from jitscope.passes.tensorflow.encapsulate import cut_clusters
from support.bounded import CompiledOnce
from support.padding_cases import BOUNDS, CASES, assert_same
from support.running import evaluate_graph

GARBAGE = {"f": (np.nan, np.inf, -np.inf, 1e30), "i": (0, -1, 10**9), "b": (True, False)}


def on_buffers(case):
    """The case's graph, with inputs that come at their bounds and are then given their sizes."""
    lines = []
    for size, bound in BOUNDS.items():
        lines += [
            f"{size}_fed = Placeholder(dtype=i32, shape=[])",
            f"{size}_bound = Const({bound})",
            f"{size} = XlaSetBound({size}_fed, {size}_bound)",
        ]
    for name, (dtype, dims) in case.types.items():
        last = f"{name}_fed"
        shape = ",".join(str(BOUNDS.get(dim, dim)) for dim in dims)
        lines.append(f"{last} = Placeholder(dtype={dtype}, shape=[{shape}])")
        for axis, dim in enumerate(dims):
            if dim in BOUNDS:
                lines.append(f"{name}_axis{axis} = Const({axis})")
                lines.append(
                    f"{last}_ = XlaSetDynamicDimensionSize({last}, {name}_axis{axis}, {dim})"
                )
                last += "_"
        lines.append(f"{name} = Identity({last})")
    return "\n".join(lines + case.lines)


def with_garbage(case, feeds, turn):
    buffers = {f"{size}_fed": feeds[size] for size in BOUNDS}
    for name, (_, dims) in case.types.items():
        real = feeds[name]
        choices = GARBAGE[real.dtype.kind]
        shape = [int(BOUNDS.get(dim, dim)) for dim in dims]
        buffer = buffers[f"{name}_fed"] = np.full(shape, choices[turn % len(choices)], real.dtype)
        buffer[(*map(slice, real.shape), ...)] = real
    return buffers


@pytest.mark.parametrize("case", CASES, ids=str)
def test_one_compilation_gives_the_plain_result_at_every_size_whatever_the_padding(case):
    compiled, answered = CompiledOnce(on_buffers(case)), 0
    for feeds, want in case.workload():
        for turn in range(len(GARBAGE["f"])):
            if want is None:
                with pytest.raises(JitscopeError):
                    compiled(**with_garbage(case, feeds, turn))
            else:
                assert_same(compiled(**with_garbage(case, feeds, turn)), want, feeds)
                answered += 1
    assert answered
    assert not any(node.op.startswith("Xla") for node in compiled.graph)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_buckets_give_the_plain_result_without_a_compiler_and_past_the_bound(case):
    result = case.bucketed
    assert not result.details["c"].declined
    cluster = cut_clusters(result.graph)["c"]
    constants = {cluster.inputs[index].node.rpartition("/")[2] for index in cluster.constants}
    assert constants <= {"bucket"}
    for feeds, want in case.workload(past=1):
        if want is None:
            with pytest.raises(JitscopeError):
                evaluate_graph(result.graph, **feeds)
        else:
            assert_same(evaluate_graph(result.graph, **feeds), want, feeds)
