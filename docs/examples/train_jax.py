"""Trains a small text classifier in JAX. Each new length of text compiles the step again."""

import jax
import numpy as np

random = np.random.default_rng(0)
embeddings = 0.1 * random.standard_normal((100, 2), np.float32)


def loss_of(embeddings, tokens, labels):
    logits = embeddings[tokens].mean(axis=1)
    return -(jax.nn.one_hot(labels, 2) * jax.nn.log_softmax(logits)).sum(axis=1).mean()


@jax.jit
def train_step(embeddings, tokens, labels):
    loss, gradient = jax.value_and_grad(loss_of)(embeddings, tokens, labels)
    return embeddings - 0.5 * gradient, loss


for length in (20, 31, 17, 20, 26, 23):
    tokens = random.integers(0, 100, (8, length), np.int32)
    embeddings, loss = train_step(embeddings, tokens, tokens[:, 0] % 2)
    print(f"length {length}: loss {float(loss):.4f}")
