"""Uses `stabilize` as its users would. Each check asserts, and prints its name once it has passed.

One that returns a number expects TensorFlow's log to show that many compilations.
"""

import subprocess
import sys
import threading
import traceback
import warnings

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

import jitscope

CHECKS = {}
jit = tf.function(jit_compile=True)
weights = tf.Variable(np.arange(6, dtype=np.float32).reshape(3, 2) / 5)


def check(function):
    CHECKS[function.__name__] = function
    return function


def rows(count, width=3):
    return np.random.default_rng(count).standard_normal((count, width), np.float32)


def centred(x):
    y = tf.tanh(x @ weights)
    return y - tf.reduce_mean(y, 0)


def same(got, want):
    tf.nest.assert_same_structure(got, want)
    for a, b in zip(*map(tf.nest.flatten, (got, want)), strict=True):
        if b is not None:
            np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5, strict=True)


def agrees(stable, plain, sizes=(5, 6, 7, 3)):
    for count in sizes:
        same(stable(rows(count)), plain(rows(count)))


def warned(stable, *calls):
    """The one warning that the calls give."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for call in calls:
            same(stable(*call), stable.original(*call))
    (warning,) = (item for item in caught if "jitscope" in str(item.message))
    assert stable.stabilization.fallback in str(warning.message)
    return warning


@check
def compiles_once_for_each_bucket_and_says_so():
    stable = jitscope.stabilize(jit(centred))
    agrees(stable, centred, (5, 6, 7, 3, 5, 12, 16, 0, 1))
    report = stable.stabilization
    assert (report.calls, report.compilations, report.saved) == (9, 3, 5)
    assert report.buckets == {"x:0": [8, 16]}
    assert 0.3 < report.padding < 0.4 and report.fallback is None
    assert "3 compilations instead of 8" in str(report)
    return 3


@check
def never_pads_a_function_whose_shapes_never_vary():
    original = jit(centred)
    stable = jitscope.stabilize(original)
    agrees(stable, centred, (5, 5, 5))
    assert not stable.stabilization.buckets and original.experimental_get_tracing_count() == 1
    return 1


@check
def leaves_no_general_trace_in_the_original():
    original = jit(centred)
    agrees(jitscope.stabilize(original), centred)
    assert original.experimental_get_tracing_count() == 1


@check
def takes_the_same_calls_and_returns_the_same_structures():
    def step(batch, total, scale=2.0, *rest, mode, shift=None):
        total.assign_add(tf.reduce_sum(batch["x"]) * scale)
        y = centred(batch["x"]) * batch["w"][:, None] + sum(rest)
        return {"y": (y if mode == "plain" else -y, shift), "n": [tf.shape(y)[0]], "none": None}

    stable, totals = jitscope.stabilize(jit(step)), [tf.Variable(0.0), tf.Variable(0.0)]
    for count in (3, 4, 6, 5):
        batch, one = {"x": rows(count), "w": tf.constant(rows(count)[:, 0])}, tf.constant(1.0)
        for mode in ("plain", "other"):
            got, want = (
                f(batch, total, 3.0, one, one, shift=one, mode=mode)
                for f, total in zip((stable, step), totals, strict=True)
            )
            same(got, want)
    same(*totals)
    assert set(stable.stabilization.buckets) == {"batch['w']:0,batch['x']:0"}


@check
def is_a_decorator_of_functions_and_methods():
    class Counter(tf.Module):
        def __init__(self):
            self.total = None

        @jitscope.stabilize
        @jit
        def add(self, x):
            """Adds a mean."""
            if self.total is None:
                self.total = tf.Variable(0.0)
            return self.total.assign_add(tf.reduce_mean(x))

    first, second = Counter(), Counter()
    for count in (3, 4, 2):
        first.add(rows(count))
    second.add(rows(5))
    same(first.total, sum(rows(count).mean() for count in (3, 4, 2)))
    same(second.total, rows(5).mean())
    assert (first.add.__name__, first.add.__doc__) == ("add", "Adds a mean.")
    assert first.add.stabilization.saved == 1
    agrees(jitscope.stabilize(bounds="x:0=8")(centred), centred)


@check
def plans_at_once_from_examples():
    stable = jitscope.stabilize(centred, [(rows(9),), {"x": rows(13)}, rows(7)])
    agrees(stable, centred, (9, 8, 13, 10))
    assert stable.stabilization.buckets == {"x:0": [13]}
    return 1


@check
def plans_at_once_from_bounds():
    def head(x, n):
        return tf.reduce_mean(x[: n + 1], 0)

    stable = jitscope.stabilize(head, bounds="x:0=x10; n=6")
    for count, n in ((7, 2), (9, 4), (10, 0)):
        same(stable(rows(count), np.int32(n)), head(rows(count), n))
    with pytest.raises(jitscope.JitscopeError, match="tensors are 'x' and 'n'"):
        jitscope.stabilize(head, bounds="y:0=8")(rows(2), np.int32(1))
    return 1


@check
def needs_no_bucket_for_a_window_that_only_moves():
    def window(x, at):
        return tf.tanh(x[at : at + 2] @ weights)

    stable = jitscope.stabilize(window)
    for at in range(6):
        same(stable(rows(8), np.int32(at)), window(rows(8), at))
    return 2


@check
def follows_a_length_that_is_in_the_data():
    def longest(x, lengths):
        return tf.reduce_mean(x[:, : tf.reduce_max(lengths)], 1)

    stable = jitscope.stabilize(longest)
    for lengths in ([5, 2], [6, 1, 1], [1, 7, 3, 2], [2, 8, 4]):
        call = rows(len(lengths), 9), np.int32(lengths)
        same(stable(*call), longest(*call))
    return 2


@check
def tells_sizes_apart_that_were_equal_at_first():
    def scores(a, b):
        return tf.nn.softmax(tf.matmul(a, b, transpose_b=True))

    stable = jitscope.stabilize(scores)
    for n, m in ((3, 3), (4, 4), (2, 4), (4, 1), (2, 2)):
        same(stable(rows(n), rows(m)), scores(rows(n), rows(m)))
    return 3


@check
def fails_on_a_bad_call_as_the_original_does_and_changes_nothing():
    total = tf.Variable(0.0)
    signature = [tf.TensorSpec([None, 3])] * 2

    @jitscope.stabilize
    @tf.function(jit_compile=True, input_signature=signature)
    def step(a, b):
        total.assign_add(1.0)
        return tf.reduce_sum(a * b)

    for n, m in ((3, 3), (4, 1), (2, 2)):
        same(step(rows(n), rows(m)), np.sum(rows(n) * rows(m)))
    with pytest.raises(tf.errors.InvalidArgumentError, match="Incompatible shapes"):
        step(rows(3), rows(2))
    with pytest.raises(TypeError):
        step(rows(3))
    assert total == 3 and step.stabilization.fallback is None


@check
def treats_a_stray_index_as_xla_does():
    def picked(x, at):
        return tf.gather(x, at), tf.math.unsorted_segment_sum(x[:2], at, tf.shape(x)[0])

    stable = jitscope.stabilize(picked)
    for count in (3, 5, 6):
        call = rows(count), np.int32([6, -1])
        same(stable(*call), stable.original(*call))


@check
def moves_a_window_inside_as_xla_does():
    def windows(x, at):
        start, most = tf.stack([at, 0]), tf.stack([tf.shape(x)[0] - 1, 3])
        written = (xla.dynamic_update_slice(x, -part, start) for part in (x[:1], x[2:]))
        return *written, xla.dynamic_slice(x, start, [2, 3]), xla.dynamic_slice(x, start, most)

    stable = jitscope.stabilize(windows)
    for count, at in ((4, 0), (5, 1), (6, 9), (7, -2), (3, 2)):
        same(stable(rows(count), np.int32(at)), stable.original(rows(count), np.int32(at)))
    assert stable.stabilization.fallback is None


@check
def interleaves_rows_and_gathers_from_a_list():
    def mixed(x):
        places = tf.range(tf.shape(x)[0])
        listed = tf.TensorArray(x.dtype, tf.shape(x)[0]).unstack(x).gather(places[::-2])
        return tf.dynamic_stitch([2 * places, 2 * places + 1], [x, -x]), listed

    stable = jitscope.stabilize(mixed)
    agrees(stable, mixed)
    assert stable.stabilization.fallback is None


@check
def cuts_padding_off_what_it_writes_to_a_variable():
    def steps(wrap):
        state, speed = tf.Variable(rows(2)), tf.Variable(rows(2))

        @wrap
        def step(x):
            state.assign_add(x[-2:])
            tf.raw_ops.ResourceApplyKerasMomentum(
                var=state.handle, accum=speed.handle, lr=0.1, grad=x[:2], momentum=0.5
            )

        for count in (5, 6, 7):
            step(rows(count))
        return [state.numpy(), speed.numpy()], step

    (got, stable), (want, _) = steps(jitscope.stabilize), steps(jit)
    same(got, want)
    assert stable.stabilization.saved == 1


@check
def never_draws_a_padded_class():
    stable = jitscope.stabilize(lambda logits: tf.random.categorical(logits, 500))
    for count in (7, 5, 3):
        assert np.unique(stable(tf.fill([2, count], -50.0))).tolist() == list(range(count))
    assert stable.stabilization.saved == 1


@check
def keeps_the_distribution_of_random_numbers():
    dropout = keras.layers.Dropout(0.25, seed=1)
    stable = jitscope.stabilize(
        lambda x: (dropout(x, training=True), tf.random.normal(tf.shape(x))), verify=1
    )
    kept, noise = zip(*(stable(tf.ones((n, 50))) for n in (200, 150, 150)), strict=True)
    assert np.mean(kept[1] == 0) == pytest.approx(0.25, abs=0.02)
    assert np.std(noise[1]) == pytest.approx(1, abs=0.05) and noise[1].shape == (150, 50)
    assert not np.array_equal(kept[1], kept[2]) and not np.array_equal(noise[1], noise[2])
    assert "not compared" in str(stable.stabilization)


@check
def names_the_line_that_reads_a_static_size():
    def silent(x):
        return x * (10 if x.shape[0] == 1 else 1)

    def loud(x):
        return x / len(x)

    for function in (silent, loud):
        warning = warned(jitscope.stabilize(function), [rows(2)], [rows(1)], [rows(3)])
        assert (warning.filename, warning.lineno) == (
            __file__,
            function.__code__.co_firstlineno + 1,
        )
        assert "tf.shape" in str(warning.message)


@check
def names_the_line_of_an_op_with_no_rule():
    def spectrum(x):
        return tf.abs(tf.signal.fft(tf.cast(x[:, 0], tf.complex64)))

    warning = warned(jitscope.stabilize(spectrum), [rows(2)], [rows(5)], [rows(3)])
    assert warning.lineno == spectrum.__code__.co_firstlineno + 1 and "FFT" in str(warning.message)


@check
def names_a_python_argument_that_keeps_changing():
    stable = jitscope.stabilize(lambda x, rate: x * rate)
    assert "'rate'" in str(warned(stable, *([rows(2), n / 7] for n in range(10))).message)


@check
def leaves_a_call_under_a_tape_to_the_original():
    stable = jitscope.stabilize(centred)
    with pytest.warns(UserWarning, match="GradientTape"):
        for count in (3, 4):
            with tf.GradientTape(persistent=True) as tape:
                losses = [tf.reduce_sum(f(rows(count)) ** 2) for f in (stable, centred)]
            same(*(tape.gradient(loss, weights) for loss in losses))


@check
def warns_of_a_function_that_xla_does_not_compile():
    with pytest.warns(UserWarning, match="jit_compile=True"):
        agrees(jitscope.stabilize(tf.function(centred)), centred)
    return 0


@check
def verifies_without_updating_twice():
    total = tf.Variable(0.0)
    stable = jitscope.stabilize(lambda x: total.assign_add(tf.reduce_mean(x)), verify=2)
    for count in (3, 4, 2, 1):
        stable(rows(count))
    same(total, sum(rows(count).mean() for count in (3, 4, 2, 1)))
    assert stable.stabilization.verified == 2


@check
def verifying_catches_python_that_depends_on_the_trace():
    traces, total = [], tf.Variable(0.0)

    def step(x):
        traces.append(None)
        total.assign_add(tf.reduce_sum(x * 0 + len(traces)))

    stable = jitscope.stabilize(step, verify=1)
    with pytest.warns(UserWarning, match="differs from the original"):
        stable(rows(1, 1)), stable(rows(2, 1))
    assert total == 1 + 2 * 3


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


@check
def is_shared_by_threads():
    stable, faults = jitscope.stabilize(centred), []

    def work(first):
        try:
            agrees(stable, centred, range(first, first + 8))
        except Exception as error:
            faults.append(error)

    threads = [threading.Thread(target=work, args=[first]) for first in (1, 4, 9)]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    assert not faults and stable.stabilization.calls == 24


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


@check
def shares_its_buckets_among_variables_that_are_alike():
    stable = jitscope.stabilize(lambda total, x: total.assign_add(tf.reduce_mean(x)))
    for count in range(5, 17):
        total = tf.Variable(1.0)
        stable(total, rows(21 - count))
        same(total, 1 + rows(21 - count).mean())
    assert stable.stabilization.fallback is None
    return 2


@check
def takes_a_keras_variable_and_an_object_as_tensorflow_does():
    class Scale:
        factor = 3.0

    def step(x, bias, scale):
        return tf.reduce_mean(x, 0) * scale.factor + bias

    stable, bias, scale = jitscope.stabilize(step), keras.Variable(rows(1)[0]), Scale()
    for count in (3, 4, 2):
        bias.assign_add(rows(count)[0])
        same(stable(rows(count), bias, scale), step(rows(count), bias, scale))
    assert stable.stabilization.saved == 1


def network(**options):
    keras.utils.set_random_seed(0)
    pool = keras.layers.GlobalAveragePooling1D()
    model = keras.Sequential([keras.Input((None, 3)), keras.layers.Dense(2, "tanh"), pool])
    model.compile("adam", "mse", metrics=["mae"], jit_compile=True, **options)
    return model


def dataset():
    batches = [(rows(4 * n).reshape(4, n, 3), rows(4, 2)) for n in (5, 7, 6, 8, 3, 7)]
    spec = tf.TensorSpec([4, None, 3]), tf.TensorSpec([4, 2])
    data = tf.data.Dataset.from_generator(lambda: batches, output_signature=spec)
    return data.apply(tf.data.experimental.assert_cardinality(len(batches)))


def fitted(model):
    history = model.fit(dataset(), validation_data=dataset(), epochs=2, shuffle=False, verbose=0)
    return history.history, model.predict(dataset(), verbose=0), model.get_weights()


@check
def a_keras_model_fits_evaluates_predicts_and_saves():
    model = jitscope.stabilize(network())
    same(fitted(model), fitted(network()))
    assert (model.stabilization.compilations, model.stabilization.saved) == (6, 9)
    model.compile("sgd", "mse", jit_compile=True)
    model.fit(dataset(), shuffle=False, verbose=0)
    assert model.stabilization.compilations == 8
    model.save("model.keras")
    model.export("exported", verbose=False)
    same(keras.saving.load_model("model.keras").get_weights(), model.get_weights())


@check
def a_keras_model_plans_from_its_dataset():
    fitted(jitscope.stabilize(network(), dataset().skip(1).take(3)))
    return 3


@check
def a_keras_model_takes_several_steps_at_a_time():
    models = jitscope.stabilize(network(steps_per_execution=2)), network(steps_per_execution=2)
    same(*map(fitted, models))
    assert models[0].stabilization.fallback is None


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


def main():
    for name in sys.argv[1:] or CHECKS:
        print(f"\nCHECK {name}", file=sys.stderr, flush=True)
        try:
            print(f"\nPASSED {CHECKS[name]()}", file=sys.stderr, flush=True)
        except BaseException:
            traceback.print_exc()


if __name__ == "__main__":
    main()
