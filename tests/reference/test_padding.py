import pickle
import re
from pathlib import Path

import pytest

from jitscope.diagnosis import exported
from jitscope.formats.saving import write_graph
from support.padding_cases import CASES, assert_same
from support.running import program_of
from support.tensorflow import tensorflow_python

pytestmark = pytest.mark.reference

SCRIPT = Path(__file__).with_name("padding_in_tensorflow.py")
COMPILED = re.compile(r"Compiled \S+ \d+ times")
FLAGS = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit --tf_xla_enable_lazy_compilation=false"


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """By case: TensorFlow's outputs for each call, and how often it compiled."""
    folder = tmp_path_factory.mktemp("padding")
    for case in CASES:
        graph = exported(program_of(case.plain), case.bucketed.graph)
        write_graph(graph, folder / f"{case}.pb")
        calls = [feeds for feeds, _ in case.workload()]
        (folder / f"{case}.calls").write_bytes(pickle.dumps((list(map(str, graph.outputs)), calls)))
    done = tensorflow_python(
        SCRIPT,
        folder,
        TF_XLA_FLAGS=FLAGS,
        TF_CPP_VMODULE="device_compilation_profiler=1",
        TF_CPP_MIN_LOG_LEVEL="0",
        TF_ENABLE_ONEDNN_OPTS="0",
    )
    logs = dict(part.split("\n", 1) for part in done.stderr.split("\ncase ")[1:])
    return {
        name: (pickle.loads((folder / f"{name}.outputs").read_bytes()), len(COMPILED.findall(log)))
        for name, log in logs.items()
    }


@pytest.mark.parametrize("case", CASES, ids=str)
def test_tensorflow_compiles_a_padding_rule_once_and_gets_the_plain_result(answers, case):
    outputs, compilations = answers[case.name]
    for (feeds, want), got in zip(case.workload(), outputs, strict=True):
        if want is None:
            assert isinstance(got, str)
        else:
            assert not isinstance(got, str), got
            assert_same(got, want, feeds)
    assert compilations == 1
