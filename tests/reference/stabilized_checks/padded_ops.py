"""Ops whose padding could show in a result, a variable or a distribution."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from checking import agrees, check, jit, rows, same
from tensorflow.compiler.tf2xla.python import xla

import jitscope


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
