"""Runs models before and after pasting in a line of advice. Needs TensorFlow.

The lines come as JSON in the first argument. TensorFlow logs compilations on stderr, so each
trial is announced there.
"""

import json
import sys

import numpy as np
import tensorflow as tf

tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})

LINES = json.loads(sys.argv[1])
X = np.arange(32, dtype=np.float32).reshape(8, 4) / 40
ROW = X[:, 0]
INDICES = [np.int32(i) for i in (1, 2, 3, 4)]


def paste(kind, **names):
    """The variables after running the line among `names`."""
    names |= {"tf": tf, "np": np}
    exec(LINES[kind], names)
    return names


def tail(h):
    return tf.sigmoid(tf.cos(tf.sin(tf.exp(-tf.square(tf.tanh(h))))))


def trial(name, model, calls, whole_graph):
    """Each call's result, or None if TensorFlow refuses the model."""
    print(f"\nTRIAL {name}", file=sys.stderr, flush=True)
    specs = [tf.TensorSpec([None] * np.ndim(a), np.asarray(a).dtype) for a in calls[0]]
    function = tf.function(model, specs, jit_compile=whole_graph or None, autograph=False)
    try:
        return [function(*call).numpy() for call in calls]
    except (tf.errors.OpError, ValueError, TypeError):
        print("REFUSED", file=sys.stderr, flush=True)
        return None


def check(kind, before, after, calls, modes=(False, True)):
    for whole_graph in modes:
        name = f"{kind} {'jit-compile' if whole_graph else 'auto'}"
        old = trial(f"{name} before", before, calls, whole_graph)
        new = trial(f"{name} after", after, calls, whole_graph)
        for a, b in zip(old or new, new, strict=True):
            np.testing.assert_allclose(a, b, rtol=1e-5)


def window(x, i):
    return tail(paste("window", x=x, i=i, size=3, axis=0)["window"])


def rolled(x, i):
    return tail(paste("roll", x=x, i=i, total=5)["y"])


def masked(x, i):
    return tail(tf.reduce_sum(paste("extent", x=x, i=i, largest=8)["x"]))


def loop(step):
    return lambda x: tf.while_loop(
        lambda i, _: i < 4, lambda i, s: (i + 1, s + step(x, i)), [0, 0.0]
    )[1]


def repeated(x, i):
    return tail(tf.reduce_sum(tf.tile(x, [i])))


check("window", lambda x, i: tail(x[i : i + 3]), window, [(X, i) for i in INDICES])
check("roll", lambda x, i: tail(tf.pad(x, [[i, 5 - i]])), rolled, [(ROW, i) for i in INDICES])
check("extent", lambda x, i: tail(tf.reduce_sum(x[:i])), masked, [(ROW, i) for i in INDICES])
check(
    "counter",
    loop(lambda x, i: tail(tf.reduce_sum(tf.gather(x, tf.range(i))))),
    loop(masked),
    [(ROW,)],
    modes=[True],
)

for whole_graph in (False, True):
    name = f"bucket {'jit-compile' if whole_graph else 'auto'}"
    batches = [X.T[:, :n] for n in (2, 3, 5, 8)]
    padded = [paste("bucket", x=batch)["x"] for batch in batches]
    old = trial(f"{name} before", tail, [(batch,) for batch in batches], whole_graph)
    new = trial(f"{name} after", tail, [(batch,) for batch in padded], whole_graph)
    for a, b in zip(old, new, strict=True):
        np.testing.assert_allclose(a, b[:, : a.shape[1]], rtol=1e-5)


def filtered(x, mask):
    kept = tf.py_function(tf.boolean_mask, [x, mask], tf.float32)
    return tail(tf.reduce_sum(kept))


check(
    "rows",
    filtered,
    lambda x, mask: tail(tf.reduce_sum(paste("rows", x=x, mask=mask)["kept"])),
    [(X / 9, np.arange(8) < i) for i in INDICES],
    modes=[False],
)


def kept_out(x, i):
    return paste("keep out auto", x=tail(x), rest_of_model=lambda h: repeated(h, i))["y"]


check("keep-out", lambda x, i: repeated(tail(x), i), kept_out, [(ROW, i) for i in INDICES], [False])

calls = [(ROW, i) for i in INDICES]
old = trial("keep-out jit-compile before", lambda x, i: repeated(tail(x), i), calls, True)
print("\nTRIAL keep-out jit-compile after", file=sys.stderr, flush=True)
head = tf.function(tail, jit_compile=True)
for (x, i), want in zip(calls, old, strict=True):
    names = paste("keep out jit-compile", x=head(x), rest_of_model=lambda h, i=i: repeated(h, i))
    np.testing.assert_allclose(names["y"], want, rtol=1e-5)

check(
    "ranks",
    lambda x, p: tf.cond(p, lambda: x, lambda: x[0]),
    lambda x, p: paste("ranks", p=p, a=lambda: x, b=lambda: x[0])["y"],
    [(X, np.bool_(p)) for p in (True, False)],
    modes=[True],
)


def leaking(x):
    inner = []

    def body(i, value):
        inner.append(tail(value))
        return i + 1, inner[-1]

    tf.while_loop(lambda i, _: i < 2, body, [0, x])
    return inner[-1]


def returning(x):
    body = lambda i, value: (i + 1, tail(value))  # noqa: E731
    return paste("frame", cond=lambda i, _: i < 2, body=body, first_value=x)["value"]


check("frame", leaking, returning, [(X,)], modes=[True])
