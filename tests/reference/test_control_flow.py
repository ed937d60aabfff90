"""Loops, gradients, TensorArrays, variables and calls, beside the real TensorFlow."""

import re
from pathlib import Path

import numpy as np
import pytest

from jitscope.formats import load
from jitscope.formats.saving import write_graph
from jitscope.graph import TensorRef
from jitscope.graph.text import parse
from jitscope.passes.plan import PassChoice, make_plan
from jitscope.runtime import predict, run, run_uncompiled
from support.called_functions import CALLERS, FEEDS
from support.running import program_of
from support.tensorflow import tensorflow_python

pytestmark = pytest.mark.reference

MODELS = (
    *("nested_loops", "branch_in_loop", "loop_in_branch", "scan", "split_and_concat"),
    *("growing_array", "switch_case", "running_total", "variable_in_loop"),
)


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """The folder of graphs and outputs, and each graph's compilations."""
    folder = tmp_path_factory.mktemp("control_flow")
    for name, (text, _) in CALLERS.items():
        write_graph(parse(text), folder / f"{name}.pb")
    log = tensorflow_python(
        Path(__file__).with_name("control_flow_in_tensorflow.py"),
        folder,
        TF_XLA_FLAGS="--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit "
        "--tf_xla_enable_lazy_compilation=false",
        TF_CPP_VMODULE="device_compilation_profiler=1",
        TF_CPP_MIN_LOG_LEVEL="0",
    ).stderr
    cases = re.split(r"^case ", log, flags=re.MULTILINE)[1:]
    return folder, {c.split()[0]: len(re.findall(r"Compiled \S+ \d+ times", c)) for c in cases}


@pytest.mark.parametrize("name", [*CALLERS, *(f"{m}_v{v}" for m in MODELS for v in (1, 2))])
def test_outputs_and_compilations_are_tensorflows(answers, name):
    folder, compilations = answers
    graph = load(folder / f"{name}.pb").graph.replace(outputs=(TensorRef("out"),))
    program = program_of(graph, *FEEDS, variables={"total": np.ones((), np.float32)})
    plan = make_plan(PassChoice())
    compiled = run(program, plan)
    for result in (run_uncompiled(program), compiled):
        for key, expected in np.load(folder / f"{name}.npz").items():
            np.testing.assert_allclose(result.outputs[key], expected, 1e-4, 1e-6, strict=True)
    assert compiled.compilations == predict(program, plan).compilations == compilations[name]
