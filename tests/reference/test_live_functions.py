import pytest

from support.tensorflow import WITH_JITSCOPE, tensorflow_python

pytestmark = pytest.mark.reference

SCRIPT = """
import numpy as np, pytest, tensorflow as tf, jitscope

table = tf.Variable(np.arange(12, dtype=np.float32).reshape(6, 2))
scale = tf.constant(np.linspace(1, 2, 200, dtype=np.float32))

@tf.function
def embed(batch, gain, double=False):
    rows = tf.gather(table, batch["ids"]) * batch["weights"][:, None] * scale[7]
    return tf.tanh(tf.reduce_sum(rows, 0) * gain) * (2.0 if double else 1.0)

def call(n):
    batch = {"weights": np.full(n, 0.01, np.float32), "ids": np.arange(n, dtype=np.int32) % 6}
    return {"gain": np.float32(0.5), "batch": batch, "double": True}

workload = [call(n) for n in (3, 20, 3)]
result = jitscope.run(embed, workload)
assert result.compilations == 2
np.testing.assert_allclose(result.outputs["1/Identity:0"], embed(**workload[1]), rtol=1e-5)

concrete = tf.function(lambda x: x + 1).get_concrete_function(tf.TensorSpec([None], name="x"))
for source in (concrete, concrete.graph.as_graph_def()):
    assert jitscope.run(source, [{"x": [1.0]}]).outputs["0/Identity:0"].tolist() == [2]

declared = tf.function(lambda n: tf.range(n), input_signature=[tf.TensorSpec([], tf.int32)])
assert jitscope.run(declared, [{"n": 2}]).outputs["0/Identity:0"].tolist() == [0, 1]

recorder = jitscope.record(embed, shapes_only=True)
for step in workload:
    recorder(**step)
graph, feeds = recorder.save("private")
saved = {key: value for key, value in np.load(feeds).items() if value.any()}
assert [value.tolist() for value in saved.values()] == [[0, 1, 2]] * 2
assert table.numpy().tobytes() not in graph.read_bytes()
assert jitscope.explain(graph, feeds).compilations == 2

def body(x):
    return [tf.sin(x)]
looping = tf.function(lambda: tf.while_loop(lambda x: x > 0.5, body, [1.0])).get_concrete_function()
(sine,) = (n for b in jitscope.load(looping).graph.all_bodies() for n in b.nodes_with_op("Sin"))
assert sine.origin.source[1:] == (body.__code__.co_firstlineno + 1, "body")

with pytest.raises(jitscope.JitscopeError, match="retracing"):
    jitscope.run(embed, [call(3), call(3) | {"double": False}])
"""


def test_functions_run_and_record_as_in_tensorflow(tmp_path):
    done = tensorflow_python("-c", WITH_JITSCOPE + SCRIPT + "print('checked')", cwd=tmp_path)
    assert done.stdout.strip() == "checked"
