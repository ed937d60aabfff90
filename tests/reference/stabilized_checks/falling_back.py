"""What is left to the original, with which warning, and what `verify` catches."""

import pytest
import tensorflow as tf
from checking import agrees, centred, check, rows, same, warned, weights

import jitscope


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
