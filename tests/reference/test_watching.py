"""`jitscope watch` on programs in the real TensorFlow, which has no jitscope installed."""

import re

import numpy as np
import pytest

from jitscope.diagnosis.recording import recorded_program
from jitscope.formats import make_program
from support.tensorflow import WITH_JITSCOPE, python_with_tensorflow, tensorflow_python
from support.watching import watch

pytestmark = pytest.mark.reference

AUTO_JIT = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"
COUNTING = {"TF_CPP_VMODULE": "device_compilation_profiler=1", "TF_CPP_MIN_LOG_LEVEL": "0"}
MARKED = """
    import os, tempfile, threading
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "0" if "TF_CPP_VMODULE" in os.environ else "2"
    import numpy as np, tensorflow as tf
    ones = lambda *shape: np.ones(shape, np.float32)
    weights = tf.Variable(np.full((4, 4), 1234.5, np.float32))
    table = tf.constant(np.full((50, 4), 1234.5, np.float32))
    print(os.environ.get("TF_CPP_VMODULE"), os.environ["TF_CPP_MIN_LOG_LEVEL"])

    @tf.function(jit_compile=True)
    def nested(batch, scale):
        return (batch["x"] @ weights + table[0]) * scale + np.full((1, 4), 1234.5, np.float32)
    for rows in (2, 3, 5):
        nested({"x": ones(rows, 4), "unused": ones(1)}, tf.constant(float(rows)))  # rows

    @tf.function(jit_compile=True)
    def window(x, size, step):
        return x[:size] + tf.cast(step, x.dtype)  # needs it
    for size in (1, 2, 2):
        window(ones(5), tf.constant(size), tf.constant(size))

    @tf.function(jit_compile=True)
    def taped(x):
        return tf.reduce_sum(tf.sin(x @ weights))
    for rows in (2, 3):
        with tf.GradientTape() as tape:
            loss = taped(ones(rows, 4))  # gradient
        tape.gradient(loss, weights)  # gradient

    @tf.function(jit_compile=True)
    def inner(y, count):
        return tf.tanh(y)[:count]  # hidden
    @tf.function(input_signature=[tf.TensorSpec([None]), tf.TensorSpec([], tf.int32)])
    def outer(x, n):
        return inner(x, n)
    for size, count in ((2, 1), (5, 1), (5, 2)):
        outer(ones(size), count)  # through another

    @tf.function(jit_compile=True, input_signature=[tf.TensorSpec([None])])  # defined
    def threaded(x):
        return tf.exp(x)
    threads = [threading.Thread(target=threaded, args=[ones(n)]) for n in (2, 3, 4)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()

    @tf.function(jit_compile=True, input_signature=[tf.TensorSpec([None], name="signal")])
    def stored(signal):
        return tf.cos(signal)
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(tf.Module(), folder, stored)
        loaded = tf.saved_model.load(folder)
    for size in (2, 6):
        loaded.signatures["serving_default"](signal=tf.ones(size))  # loaded

    @tf.function(jit_compile=True, input_signature=[tf.TensorSpec([None], tf.int64)])
    def mapped(numbers):
        return numbers + 1
    list(tf.data.Dataset.range(2, 5).map(lambda n: mapped(tf.range(n))))  # in a dataset

    @tf.function
    def plain(x, factor):
        return x * factor
    for factor in (1.0, 2.0):
        plain(ones(2), factor)  # only traced

    @tf.function(jit_compile=True)
    def ragged(rows):
        return tf.sin(rows.flat_values)
    for rows in ([[1.0], [2.0]], [[1.0], [2.0, 3.0]]):
        ragged(tf.ragged.constant(rows))  # ragged
"""
CLUSTERED = """
    import numpy as np, tensorflow as tf
    ones = lambda *shape: np.ones(shape, np.float32)
    chain = lambda x: tf.reduce_sum(tf.sin(tf.cos(tf.tanh(tf.exp(x) * 2))))

    @tf.function
    def distinct(ids, gain):
        found, _ = tf.unique(ids)  # unique
        return chain(tf.cast(found, tf.float32) * gain)
    for count in (1, 2, 2, 3, 3):
        distinct(np.arange(6) % count, tf.constant(float(count)))

    @tf.function(input_signature=[tf.TensorSpec([None]), tf.TensorSpec([None], tf.string)])
    def partly(x, words):
        return chain(x), tf.strings.length(words)
    for call, size in enumerate((2, 3, 3, 4, 4)):
        partly(ones(size), ["a"] * (call + 10))  # partly

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def restless(x):
        return chain(x + 1)
    for size in [n for n in range(1, 14) for _ in range(2)] + [99] * 3000:
        restless(ones(size))  # restless

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        fed = tf.compat.v1.placeholder(tf.float32, [None], "fed")
        out = tf.identity(chain(fed), "out")
        for size in (2, 5, 5):
            session.run(out, {fed: ones(size)})  # session
"""


def watched_in_tensorflow(folder, script, **environment):
    return watch(folder, script, python=python_with_tensorflow(), XLA_FLAGS="", **environment)


def logged_count(watched, **environment):
    log = tensorflow_python(watched.script, **COUNTING, **environment).stderr
    return len(re.findall(r"\] Compiled \S+ \d+ times", log))


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    return watched_in_tensorflow(tmp_path_factory.mktemp("marked"), MARKED)


@pytest.fixture(scope="module")
def clustered(tmp_path_factory):
    return watched_in_tensorflow(tmp_path_factory.mktemp("auto"), CLUSTERED, TF_XLA_FLAGS=AUTO_JIT)


def test_the_count_is_tensorflows_own_although_the_program_silences_the_log(marked):
    assert marked.verdict.compilations == logged_count(marked)
    assert marked.verdict.warnings == ()


def test_the_program_sees_and_prints_what_it_does_unwatched(marked):
    plain = tensorflow_python(marked.script)
    assert marked.done.stdout == plain.stdout == "None 2\n"
    shown, usual = (set(re.findall(r"\w+\.cc:\d+", run.stderr)) for run in (marked.done, plain))
    assert shown <= usual


@pytest.mark.parametrize(
    ("function", "findings"),
    [
        ("nested", [("shape", "batch['x']", 2, "rows")]),
        ("window", [("value", "size", 1, "needs it")]),
        ("taped", [("shape", "x", 2, "gradient")]),
        ("inner", [("shape", "y", 1, "through another"), ("value", "count", 1, "hidden")]),
        ("threaded", [("shape", "x", 2, "defined")]),
        ("stored", [("shape", "signal", 1, "loaded")]),
        ("mapped", [("shape", "numbers", 2, "in a dataset")]),
        ("plain", [("retrace", "factor", 0, "only traced")]),
        ("ragged", [("shape", "rows.values", 1, "ragged")]),
    ],
)
def test_a_marked_function_gets_its_findings(marked, function, findings):
    assert marked.findings(function) == findings


def test_no_weight_is_recorded_and_traces_of_fixed_shapes_open_as_one_graph(marked):
    for path in marked.folder.glob("*.pb"):
        assert np.float32(1234.5).tobytes() not in path.read_bytes()
    function = next(i.function for i in marked.recording.occurrences if i.function.name == "nested")
    model, selection, _ = recorded_program(marked.recording, function.id)
    assert len(make_program(model, selection).workload) == 3


def test_clusters_are_counted_and_blamed_on_what_reaches_them(clustered):
    assert clustered.verdict.compilations == logged_count(clustered, TF_XLA_FLAGS=AUTO_JIT)
    assert clustered.findings("distinct") == [("data", "ids", 2, "unique")]
    assert clustered.findings("Session.run(out:0)") == [("shape", "fed:0", 1, "session")]
    compiled = [f for f in clustered.verdict.findings if f.function == "partly"]
    assert [(f.inputs, f.compilations) for f in compiled] == [(("x",), 2)]


def test_every_fallback_is_counted_in_a_few_lines(clustered):
    (finding,) = (f for f in clustered.verdict.findings if f.function == "restless")
    assert (finding.compilations, finding.fallbacks) == (10, 3000 + 10 + 2 * 2)
    assert len(clustered.recording.of("fallback")) < 60
    assert any("gave up compiling part of restless" in w for w in clustered.verdict.warnings)


def test_keras_steps_are_told_apart_and_a_short_last_batch_is_recognised(tmp_path):
    script = """
        import keras, numpy as np
        model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
        model.compile("sgd", "mse", jit_compile=True)
        x, y = np.ones((10, 3)), np.ones(10)
        model.fit(x, y, 4, epochs=2, verbose=0, validation_data=(x[:8], y[:8]))  # fit
    """
    watched = watched_in_tensorflow(tmp_path, script)
    (finding,) = watched.verdict.all_findings
    assert watched.findings(finding.function) == [("shape", "data[0]", "data[1]", 1, "fit")]
    assert finding.function.endswith("train_step") and "short last batch" in finding.message


def test_the_last_words_of_c_code_are_printed_after_a_crash(tmp_path):
    script = """
        import ctypes, tensorflow
        libc = ctypes.PyDLL(None)
        libc.fputs(b"last words\\n", ctypes.c_void_p.in_dll(libc, "stderr"))
        libc._exit(3)
    """
    watched = watched_in_tensorflow(tmp_path, script)
    assert watched.done.returncode == 3 and watched.done.stderr.count("last words") == 1
    assert list(watched.folder.glob(".*")) == []


BLOCK = """
def work():
    import tensorflow as tf
    double = tf.function(lambda x: 2 * x, jit_compile=True)
    double(tf.ones(2)), double(tf.ones(3))
import jitscope
for _ in range(2):
    with jitscope.watch() as watch:
        work()
    print(watch.verdict.compilations, watch.verdict.traces, watch.verdict.is_complete)
print(watch.verdict.headline)
"""


def test_a_block_sees_compilations_only_if_tensorflow_loads_inside_one_and_says_so():
    early = tensorflow_python("-c", WITH_JITSCOPE + BLOCK)
    assert early.stdout.splitlines()[:2] == ["2 2 True"] * 2 and "xla_compiler" not in early.stderr
    late = tensorflow_python("-c", f"import tensorflow\n{WITH_JITSCOPE}{BLOCK}").stdout
    assert late.startswith("0 2 False") and "could not be seen" in late
