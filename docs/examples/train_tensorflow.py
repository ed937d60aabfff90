"""Trains a small text classifier in TensorFlow. Each new length of text compiles the step again.

With `--stabilize` it compiles far less, and prints the same losses.
"""

import sys

import numpy as np
import tensorflow as tf

import jitscope

random = np.random.default_rng(0)
embeddings = tf.Variable(0.1 * random.standard_normal((100, 2), np.float32))


@tf.function(jit_compile=True)
def train_step(tokens, labels):
    with tf.GradientTape() as tape:
        logits = tf.reduce_mean(tf.gather(embeddings, tokens), axis=1)
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
    embeddings.assign_sub(0.5 * tf.convert_to_tensor(tape.gradient(loss, embeddings)))
    return loss


if "--stabilize" in sys.argv:
    train_step = jitscope.stabilize(train_step)

for length in range(17, 33):
    tokens = random.integers(0, 100, (8, length), np.int32)
    print(f"length {length}: loss {train_step(tokens, tokens[:, 0] % 2):.4f}")
