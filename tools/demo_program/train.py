"""Trains a small text classifier and writes with it. It recompiles for four everyday reasons."""

import numpy as np
import tensorflow as tf

VOCABULARY, WIDTH = 100, 16
random = np.random.default_rng(0)
words = tf.Variable(0.1 * random.standard_normal((VOCABULARY, WIDTH), np.float32))
readout = tf.Variable(0.1 * random.standard_normal((WIDTH, VOCABULARY), np.float32))


def logits_of(tokens):
    hidden = tf.tanh(tf.gather(words, tokens))
    return tf.reduce_mean(hidden, 1) @ readout


def loss_of(batch):
    errors = tf.nn.sparse_softmax_cross_entropy_with_logits
    return tf.reduce_mean(errors(batch["labels"], logits_of(batch["tokens"])))


@tf.function(jit_compile=True, reduce_retracing=True)
def train_step(batch):
    with tf.GradientTape() as tape:
        loss = loss_of(batch)
    readout.assign_sub(0.5 * tape.gradient(loss, readout))
    return loss


@tf.function(jit_compile=True)
def decay(rate):
    readout.assign(readout * (1 - rate))


@tf.function(jit_compile=True)
def next_token(text, filled):
    so_far = text[:, :filled]
    return tf.argmax(logits_of(so_far), 1, tf.int32)


def make_batch(length):
    tokens = random.integers(0, VOCABULARY, (8, length), np.int32)
    return {"tokens": tokens, "labels": tokens[:, 0]}


def main():
    for epoch in range(4):
        for length in random.integers(8, 40, 3):
            train_step(make_batch(length))
        decay(0.01 / (epoch + 1))
        validate = tf.function(loss_of, jit_compile=True)
        print(f"epoch {epoch}: loss {validate(make_batch(16)):.3f}")

    text = np.zeros((1, 8), np.int32)
    for position in range(1, 7):
        text[:, position] = next_token(text, tf.constant(position))
    print(text)


main()
