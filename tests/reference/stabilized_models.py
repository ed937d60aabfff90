"""Trains each model twice in TensorFlow, plainly and stabilized, and prints how the two differ."""

import json
import sys
import warnings

import keras
import numpy as np
import tensorflow as tf
from keras import layers

import jitscope

SIZES = [(4, 9), (3, 12), (4, 7), (1, 11), (2, 10)]
MODELS = {}


def model(make):
    MODELS[make.__name__] = make
    return make


def floats(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def tokens(rng, batch, length):
    ids = rng.integers(1, 20, (batch, length), np.int32)
    ids[0, -2:] = 0
    return ids, rng.integers(0, 3, batch, np.int32)


def sequences(rng, batch, length):
    return floats(rng, batch, length, 3), rng.integers(0, 3, batch, np.int32)


def images(rng, batch, length):
    return floats(rng, batch, length, length + 1, 2), rng.integers(0, 3, batch, np.int32)


def fitted(shape, *stack, optimizer="sgd", dtype="float32", loss=None, metrics=("accuracy",)):
    network = keras.Sequential([keras.Input(shape, dtype=dtype), *stack, layers.Dense(3)])
    loss = loss or keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    network.compile(optimizer, loss, metrics=list(metrics), jit_compile=True)
    return network


def stepped(loss_of, weights):
    optimizer = keras.optimizers.SGD(0.1, momentum=0.5)
    optimizer.build(weights)

    @tf.function(jit_compile=True)
    def step(*batch):
        with tf.GradientTape() as tape:
            loss = loss_of(*batch)
        optimizer.apply(tape.gradient(loss, weights), weights)
        return loss

    step.weights = [*weights, *optimizer.variables]
    return step


def variable(*shape):
    return keras.Variable(0.5 * floats(np.random.default_rng(shape), *shape))


@model
def masked_lstm():
    stack = layers.Embedding(20, 4, mask_zero=True), layers.LSTM(5)
    return fitted((None,), *stack, dtype="int32"), tokens


@model
def stacked_grus():
    first = layers.Bidirectional(layers.GRU(4, return_sequences=True))
    return fitted((None, 3), first, layers.SimpleRNN(4), optimizer="rmsprop"), sequences


@model
def convolutions():
    stack = (
        layers.Conv2D(4, 3, strides=2, padding="same", use_bias=False),
        layers.BatchNormalization(),
        layers.ReLU(),
        layers.MaxPooling2D(2, padding="same"),
        layers.Conv2DTranspose(3, 3, strides=2, padding="same"),
        layers.DepthwiseConv2D(2),
        layers.UpSampling2D(2),
        layers.GlobalMaxPooling2D(),
    )
    return fitted((None, None, 2), *stack), images


@model
def causal_text():
    stack = (
        layers.Conv1D(4, 3, padding="causal", dilation_rate=2, activation="gelu"),
        layers.GroupNormalization(2),
        layers.AveragePooling1D(2),
        layers.Cropping1D((1, 0)),
        layers.GlobalAveragePooling1D(),
    )
    return fitted((None, 3), *stack), sequences


@model
def transformer():
    ids = keras.Input((None,), dtype="int32")
    x = layers.Embedding(20, 8, mask_zero=True)(ids)
    x += layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True)
    x = layers.Dense(8, "silu")(layers.LayerNormalization()(x))
    network = keras.Model(ids, layers.Dense(20)(x))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=0)
    metrics = [keras.metrics.SparseTopKCategoricalAccuracy(3)]
    network.compile(
        keras.optimizers.SGD(0.1, clipnorm=1.0), loss, weighted_metrics=metrics, jit_compile=True
    )

    def batch(rng, *sizes):
        ids = tokens(rng, *sizes)[0]
        return ids, np.roll(ids, 1, 1), np.abs(floats(rng, *sizes))

    return network, batch


@model
def confusion_metrics():
    metrics = keras.metrics.AUC(from_logits=True), keras.metrics.Precision(0.0), "mae"
    loss = keras.losses.BinaryCrossentropy(from_logits=True, label_smoothing=0.1)
    network = fitted((4,), layers.Dense(5, "tanh"), loss=loss, metrics=metrics, optimizer="adamw")
    return network, lambda rng, a, b: (floats(rng, b, 4), np.float32(floats(rng, b, 3) > 0))


@model
def sparse_embeddings():
    table, touched = tf.Variable(variable(20, 4).value), tf.Variable(tf.zeros(20))
    optimizer = tf.compat.v1.train.GradientDescentOptimizer(0.1)

    @tf.function(jit_compile=True)
    def step(ids, labels):
        with tf.GradientTape() as tape:
            pooled = tf.reduce_max(tf.nn.embedding_lookup(table, ids), 1)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, pooled))
        optimizer.apply_gradients([(tape.gradient(loss, table), table)])
        touched.scatter_update(tf.IndexedSlices(tf.cast(ids + 1, tf.float32), ids))
        touched.scatter_min(tf.IndexedSlices(tf.cast(9 + labels, tf.float32), 19 - labels))
        touched[1:3].assign(tf.reduce_sum(pooled, 0)[:2])
        return loss

    step.weights = [table, touched]
    return step, tokens


@model
def contrastive():
    left, right = variable(3, 4), variable(3, 5)

    def loss(x, _):
        a = tf.math.l2_normalize(tf.reduce_mean(x[:, ::2] @ left, 1), 1)
        b = tf.math.l2_normalize(tf.reduce_logsumexp(x[:, 1::2] @ right[:, 1:], 1), 1)
        scores, pairs = tf.matmul(a, b, transpose_b=True), tf.range(tf.shape(x)[0])
        return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(pairs, scores))

    return stepped(loss, [left, right]), sequences


@model
def fused_batch_norm():
    kernel, scale, offset = variable(2, 2, 2, 3), variable(3), variable(3)

    def loss(x, _):
        x = tf.nn.conv2d(x, kernel, 1, "VALID")
        x = tf.pad(x, [[0, 0], [1, 2], [1, 1], [0, 0]], "REFLECT")
        y, mean, variance = tf.compat.v1.nn.fused_batch_norm(x, scale, offset)
        return tf.reduce_mean(tf.nn.softplus(y)) + tf.stop_gradient(mean + variance)

    return stepped(loss, [kernel, scale, offset]), images


@model
def shifted_and_joined():
    weight, first = variable(3, 3), variable(1, 1, 3)

    def loss(x, _):
        start = tf.tile(first, [tf.shape(x)[0], 1, 1])
        y = tf.concat([start, tf.tanh(tf.einsum("btd,de->bte", x, weight))], 1)
        scores = tf.einsum("...td,...sd->...ts", y, tf.cumsum(y, 1))
        error = tf.losses.huber(y[:, :-1], x) / tf.math.reduce_std(scores, [1, 2])[:, None]
        return tf.reduce_mean(error) + tf.reduce_mean(tf.reduce_prod(tf.sigmoid(y[:, -1]), 0))

    return stepped(loss, [weight, first]), sequences


@model
def scanned():
    weight = variable(3, 3)

    def loss(x, _):
        steps = tf.transpose(x, [1, 0, 2])
        states = tf.scan(lambda state, step: tf.tanh(state @ weight + step), steps)
        return tf.reduce_mean(tf.map_fn(lambda state: tf.reduce_sum(state**2, 1), states))

    return stepped(loss, [weight]), sequences


@model
def branching():
    weight = variable(3, 3)

    def loss(x, labels):
        y = tf.reshape(x, [-1, 3]) @ weight
        if labels[0] > 0:
            y = tf.sin(y)
        return tf.reduce_mean(tf.where(y > 0, y, 0.1 * y))

    return stepped(loss, [weight]), sequences


@model
def chosen_rows():
    weight = variable(3, 1)

    def loss(x, _):
        errors = tf.square(x @ weight)[..., 0]
        kept = tf.reduce_sum(tf.boolean_mask(x[..., 0], x[..., 1] > 0))
        return tf.reduce_mean(tf.math.top_k(tf.reduce_mean(errors, 0), 3).values) + kept

    return stepped(loss, [weight]), sequences


@model
def ctc():
    weight = variable(3, 5)

    def loss(x, labels):
        lengths = (tf.fill(tf.shape(labels), length) for length in (2, tf.shape(x)[1]))
        targets = tf.stack([labels + 1, labels + 2], 1)
        return tf.reduce_mean(tf.nn.ctc_loss(targets, x @ weight, *lengths, False, blank_index=0))

    return stepped(loss, [weight]), sequences


@model
def gradient_penalty():
    kernel = variable(2, 2, 2, 3)

    def loss(x, _):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.nn.leaky_relu(tf.nn.conv2d(x, kernel, 2, "SAME"))
            score = tf.reduce_mean(tf.nn.avg_pool2d(y, 2, 1, "SAME") ** 2, [1, 2])
        slopes = tf.reshape(tape.gradient(score, x), [tf.shape(x)[0], -1])
        return tf.reduce_mean((tf.norm(slopes, axis=1) - 1) ** 2)

    return stepped(loss, [kernel]), images


def trained(name, wrap):
    keras.utils.set_random_seed(0)
    (target, make_batch), rng = MODELS[name](), np.random.default_rng(0)
    batches = [make_batch(rng, *sizes) for sizes in SIZES]
    stable = wrap(target)
    if isinstance(target, keras.Model):
        results = [stable.train_on_batch(*batch) for batch in batches]
    else:
        results = [stable(*batch) for batch in batches]
    parts = [np.ravel(part) for part in (*results, *target.weights)]
    return np.concatenate(parts).astype(float), stable


def compared(name):
    want, _ = trained(name, lambda target: target)
    with warnings.catch_warnings(record=True):
        got, stable = trained(name, jitscope.stabilize)
    report = stable.stabilization
    error = np.abs(got - want) / (np.abs(want) + 0.1)
    return {"error": error.max(), "fallback": report.fallback, "padding": report.padding}


if __name__ == "__main__":
    for name in sys.argv[1:] or MODELS:
        print(json.dumps({name: compared(name)}), flush=True)
