"""Every cluster of the corpus, lowered for a GPU and a TPU. That needs neither."""

import pytest

from jitscope.passes import PassChoice, make_plan
from support.compiling import compiled_bodies, lowering_faults
from support.corpus import cases


@pytest.mark.parametrize("case", cases(), ids=str)
def test_a_cluster_brings_in_no_64_bit_type_and_no_lower_precision(case):
    bodies = compiled_bodies(case.program, make_plan(PassChoice()))
    assert bodies or not case.info["tf_compilations"]
    if case.info["tf_jit_compile_compilations"]:
        bodies += compiled_bodies(case.program, make_plan(PassChoice("jit-compile")))
    assert [fault for body in bodies for fault in lowering_faults(body)] == []
