"""A stabilized function is called as the original is."""

import threading

import keras
import numpy as np
import pytest
import tensorflow as tf
from checking import agrees, centred, check, jit, rows, same

import jitscope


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
