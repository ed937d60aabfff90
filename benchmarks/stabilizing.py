"""`stabilize` in TensorFlow, beside the plain step and beside padding and masks written by hand.

    PYTHON benchmarks/stabilizing.py [--repeats 3]      # a Python with TensorFlow and jitscope

A two-layer transformer is trained with Adam on 30 batches of differing shapes. Each side has its
own process, the sides take turns, and each figure is a median. The first epoch includes importing
jitscope, tracing, rewriting and compiling. Warm steps are those of three epochs that compile
nothing, and memory is the process's peak during them (on Linux). The hand-written side is given
the buckets that `stabilize` ended with, so both pad alike.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

VOCABULARY, WIDTH, HEADS, LAYERS, CLASSES = 1000, 128, 4, 2, 5
SHAPES = [(12 + number % 5, 33 + (number * 7) % 30) for number in range(30)]
WARM_EPOCHS = 3


def make_step():
    """The step takes masks only if it is given them."""
    import keras
    import tensorflow as tf

    random, weights = np.random.default_rng(0), []

    def weight(*shape):
        weights.append(keras.Variable(0.05 * random.standard_normal(shape, np.float32)))
        return weights[-1]

    words, head = weight(VOCABULARY, WIDTH), weight(WIDTH, CLASSES)
    sizes = (WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)
    layers = [[weight(*size) for size in sizes] for _ in range(LAYERS)]
    optimizer = keras.optimizers.Adam(1e-3)
    optimizer.build(weights)

    def normalized(x):
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 1e-5)

    def attended(x, projection, is_token):
        rows, length = tf.shape(x)[0], tf.shape(x)[1]
        heads = tf.reshape(x @ projection, [rows, length, 3, HEADS, WIDTH // HEADS])
        query, key, value = tf.unstack(tf.transpose(heads, [2, 0, 3, 1, 4]))
        scores = tf.matmul(query, key, transpose_b=True) * (WIDTH // HEADS) ** -0.5
        if is_token is not None:
            scores += (is_token - 1) * 1e9
        mixed = tf.transpose(tf.nn.softmax(scores) @ value, [0, 2, 1, 3])
        return tf.reshape(mixed, [rows, length, WIDTH])

    def mean(x, weights, axis):
        if weights is None:
            return tf.reduce_mean(x, axis)
        return tf.reduce_sum(x * weights, axis) / tf.reduce_sum(weights)

    @tf.function(jit_compile=True, reduce_retracing=True)
    def step(tokens, labels, is_row=None, is_token=None):
        with tf.GradientTape() as tape:
            x = tf.gather(words, tokens)
            for projection, mix, expand, contract in layers:
                x = normalized(x + attended(x, projection, is_token) @ mix)
                x = normalized(x + tf.nn.gelu(x @ expand) @ contract)
            pooled = mean(x, None if is_token is None else is_token[:, None], 1)
            errors = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, pooled @ head)
            loss = mean(errors, is_row, 0)
        optimizer.apply(tape.gradient(loss, weights), weights)
        return loss

    return step


def padded_by_hand(step, buckets):
    def padded(tokens, labels):
        pairs = zip(buckets, tokens.shape, strict=True)
        gaps = [(0, min(n for n in own if n >= size) - size) for own, size in pairs]
        masks = map(np.pad, (np.ones(size, np.float32) for size in tokens.shape), gaps)
        return step(np.pad(tokens, gaps), np.pad(labels, gaps[0]), *masks)

    return padded


def measure(side, buckets):
    random, step = np.random.default_rng(0), make_step()
    batches = [random.integers(0, VOCABULARY, shape, np.int32) for shape in SHAPES]

    def epoch():
        return [float(step(tokens, tokens[:, 0] % CLASSES)) for tokens in batches]

    started = time.perf_counter()
    if side == "stabilized":
        import jitscope

        step = jitscope.stabilize(step)
    elif side == "by hand":
        step = padded_by_hand(step, buckets)
    result = {"losses": epoch(), "first_s": time.perf_counter() - started}
    while True:
        before = side == "stabilized" and step.stabilization.compilations
        Path("/proc/self/clear_refs").write_text("5")
        started = time.perf_counter()
        for _ in range(WARM_EPOCHS):
            epoch()
        result["step_ms"] = 1000 * (time.perf_counter() - started) / (WARM_EPOCHS * len(SHAPES))
        if not before or before == step.stabilization.compilations:
            break
    status = Path("/proc/self/status").read_text()
    result["peak_mb"] = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
    if side == "stabilized":
        print(step.stabilization, file=sys.stderr)
        by_name = step.stabilization.buckets
        result["buckets"] = [by_name["tokens:0,labels:0"], by_name["tokens:1"]]
    return result


def in_a_process(side, buckets=None):
    command = [sys.executable, __file__, "--side", side, "--buckets", json.dumps(buckets)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--side", help=argparse.SUPPRESS)
    parser.add_argument("--buckets", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.side:
        print(json.dumps(measure(args.side, args.buckets)))
        return
    runs = {"plain": [], "stabilized": [], "by hand": []}
    for _ in range(args.repeats):
        for side, results in runs.items():
            buckets = runs["stabilized"][-1]["buckets"] if side == "by hand" else None
            results.append(in_a_process(side, buckets))
            np.testing.assert_allclose(results[-1]["losses"], runs["plain"][0]["losses"], 2e-3)
    for key, peer in (("first_s", "plain"), ("step_ms", "by hand"), ("peak_mb", "by hand")):
        medians = {side: statistics.median(run[key] for run in own) for side, own in runs.items()}
        figures = ", ".join(f"{side} {figure:.1f}" for side, figure in medians.items())
        print(f"{key}: {figures}; {medians['stabilized'] / medians[peer]:.2f} of {peer}")


if __name__ == "__main__":
    main()
