import json

import pytest

from support.corpus import ROOT
from support.tensorflow import WITH_JITSCOPE, tensorflow_python, with_jitscope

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

(finding,) = jitscope.explain(embed, [call(3), call(3) | {"double": False}]).findings
assert (finding.kind, finding.inputs, finding.traces) == ("retrace", ("double",), 1)
with pytest.raises(jitscope.JitscopeError, match="differ in a Python argument"):
    jitscope.fix(embed, [call(3), call(3) | {"double": False}])
"""
MARKED = """
import keras, numpy as np, pytest, tensorflow as tf, jitscope

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
marked = lambda function: tf.function(function, jit_compile=True)
x = np.float32([1, 2, 3])

total = tf.Variable(5.0)
@marked
def add(x):
    return total.assign_add(tf.reduce_sum(x)) * 1, tf.cast(x, tf.bfloat16)
recorder = jitscope.record(add)
results = [float(recorder(x[:n])[0]) for n in (2, 3)]
again = jitscope.run(*recorder.save("kept"), policy="lazy")
assert again.compilations == 2 and len(again.outputs) == 4
assert [float(value) for value in again.outputs.values() if not value.shape] == results == [8, 14]

with tf.device("CPU:1"):
    far = tf.Variable(1.0)
(finding,) = jitscope.explain(marked(lambda x: x * far), [{"x": x}]).findings
assert finding.kind == "device"
with pytest.raises(tf.errors.InvalidArgumentError):
    marked(lambda x: x * far)(x)

(finding,) = jitscope.explain(marked(lambda x: (x, tf.constant("a"))), [{"x": x}]).findings
assert finding.kind == "border" and "patches" not in str(finding.source)

def decode(data):
    return tf.tanh(tf.image.resize(tf.io.decode_jpeg(data, 3), [8, 8]) * 2 + 1) ** 2
pictures = [{"data": tf.io.encode_jpeg(np.zeros((n, n, 3), np.uint8))} for n in (20, 30)]
verdict = jitscope.explain(tf.function(decode), pictures)
assert "assumed" in verdict.warnings[0] and "Resize or pad" in verdict.findings[0].advice.text

weigh = marked(lambda x, mask: tf.reduce_sum(tf.tanh(x) * mask))
calls = [{"x": x[:n], "mask": x[:n] / 2} for n in (1, 2, 3)]
(finding,) = jitscope.explain(weigh, calls).findings
assert finding.inputs == ("x", "mask")
for call in calls:
    exec(finding.advice.code, scope := dict(call))
    assert scope["x"].shape == (32,)
    np.testing.assert_allclose(weigh(scope["x"], scope["mask"]), weigh(**call), rtol=1e-6)
average = marked(lambda x, mask: tf.reduce_mean(tf.tanh(x) * mask))
(finding,) = jitscope.explain(average, calls).findings
assert "np.pad" not in finding.advice.code

model = keras.Sequential([keras.Input((None, 3)), keras.layers.LSTM(4), keras.layers.Dense(1)])
model.compile("adam", "mse", jit_compile=True)
before = model.get_weights()
batches = [(np.ones((2, n, 3), np.float32), np.ones((2, 1), np.float32)) for n in (3, 4, 5, 4)]
verdict = jitscope.explain(model, batches)
assert verdict.compilations == 3 and verdict.findings[0].inputs == ("data[0]",)
np.testing.assert_equal(model.get_weights(), before)
"""
FIELD = ROOT / "tests" / "data" / "field"
CASES = {path.parent.name: json.loads(path.read_text()) for path in FIELD.glob("*/case.json")}


@pytest.fixture(scope="module")
def situations():
    return json.loads(with_jitscope("situations_in_tensorflow.py", FIELD).stdout.splitlines()[-1])


@pytest.mark.parametrize("name", sorted(name for name, case in CASES.items() if "live" in case))
def test_a_reported_function_is_followed_and_left_alone(situations, name):
    found, case = situations[name], CASES[name]["live"]
    assert (found["traces left"], found["is unchanged"], found["runs alike"]) == (0, True, True)
    for count in ["traces"] if "counts" in case else ["traces", "compilations"]:
        assert found[count][0] == found[count][1]
    assert all(word in str(found["inputs"]) for word in case.get("names", ()))
    assert "fixed_at_most" not in case or 1 <= found["fixed"] <= case["fixed_at_most"]


@pytest.mark.parametrize("script", [SCRIPT, MARKED], ids=["plain", "marked"])
def test_functions_run_and_record_as_in_tensorflow(tmp_path, script):
    done = tensorflow_python("-c", WITH_JITSCOPE + script + "print('checked')", cwd=tmp_path)
    assert done.stdout.strip() == "checked"
