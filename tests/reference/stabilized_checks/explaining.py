"""What `run_passes` and `explain` say about `stabilize`."""

import pytest
import tensorflow as tf
from checking import agrees, centred, check, jit, rows

import jitscope


@check
def the_passes_show_what_was_done():
    stable = jitscope.stabilize(centred)
    with pytest.raises(jitscope.JitscopeError, match="No size has varied"):
        jitscope.run_passes(stable)
    agrees(stable, centred)
    *_, last = jitscope.run_passes(stable)
    reasons = " ".join(decision.reason for decision in last.decisions)
    assert last.name == "bound-shapes" and "rounds axis 0 of 'x' up to 8" in reasons


@check
def is_the_first_advice_where_it_would_work():
    workload = [{"x": rows(count)} for count in (3, 4, 5)]
    (finding,) = jitscope.explain(jit(centred), workload).findings
    assert finding.advice.text.startswith("First try `jitscope.stabilize`")
    spectrum = jit(lambda x: tf.signal.fft(tf.cast(x[:, 0], tf.complex64)))
    (finding,) = jitscope.explain(spectrum, workload).findings
    assert "stabilize" not in finding.advice.text
