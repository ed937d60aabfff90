"""A stabilized function traced into another function or a SavedModel."""

import subprocess
import sys

import pytest
import tensorflow as tf
from checking import agrees, centred, check, jit, rows, warned, weights

import jitscope


@check
def works_inside_another_function():
    stable = jitscope.stabilize(centred)
    general = tf.function(lambda x: stable(x) + 1, input_signature=[tf.TensorSpec([None, 3])])
    agrees(general, lambda x: centred(x) + 1, (5, 6, 7, 8))
    exact = tf.function(lambda x: stable(x) * stable(x).shape[0])
    agrees(exact, lambda x: centred(x) * len(x), (6, 7))
    return 1


@check
def is_the_original_inside_compiled_code():
    stable = jitscope.stabilize(centred)
    agrees(jit(lambda x: stable(x)), centred, (5, 6))
    return 2


@check
def refuses_a_gradient_through_padding():
    stable = jitscope.stabilize(centred)
    outer = tf.function(lambda x: stable(x), input_signature=[tf.TensorSpec([None, 3])])
    outer(rows(2))
    with pytest.raises(LookupError, match="inside the function"), tf.GradientTape() as tape:
        tape.gradient(outer(rows(3)), weights)


LOADING = """
import sys, numpy as np, tensorflow as tf
sys.modules["jitscope"] = None
model = tf.saved_model.load("saved")
for count in (5, 6, 7):
    x = np.random.default_rng(count).standard_normal((count, 3), np.float32)
    y = np.tanh(x @ model.weights.numpy())
    served = model.signatures["serving_default"](x=x)["output_0"]
    for got in (model.learnt(x), model.declared(x), served):
        np.testing.assert_allclose(got, y - y.mean(0), atol=1e-5)
"""


@check
def is_saved_and_needs_no_jitscope_to_load():
    module = tf.Module()
    module.weights, module.learnt = weights, jitscope.stabilize(centred)
    signature = [tf.TensorSpec([None, 3], name="x")]
    module.declared = jitscope.stabilize(
        tf.function(centred, jit_compile=True, input_signature=signature)
    )
    agrees(module.learnt, centred)
    tf.saved_model.save(module, "saved", signatures=module.declared)
    done = subprocess.run([sys.executable, "-c", LOADING], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert done.stderr.count("] Compiled ") - done.stderr.count("Compiled cluster") <= 3


@check
def saves_each_trace_of_a_function_that_was_left_as_it_is():
    module = tf.Module()
    module.scaled = jitscope.stabilize(lambda x: x * x.shape[0])
    warned(module.scaled, [rows(2)], [rows(3)])
    tf.saved_model.save(module, "left")
    agrees(tf.saved_model.load("left").scaled, lambda x: x * len(x), (2, 3))
