"""`save` writes SavedModels with workloads. `serve` pickles what they and their fixes give."""

import pickle
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

RANDOM = np.random.default_rng(0)
ROWS = tf.TensorSpec([None, 4], name="x")
SIZES = (2, 5, 3, 9, 7)


def matrix(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def save_module(name, serve, steps, **kept):
    module = tf.Module()
    for key, value in kept.items():
        setattr(module, key, value)
    other = tf.function(lambda x: {"doubled": 2 * x}, input_signature=[ROWS])
    module.serve, module.other = serve, other
    tf.saved_model.save(module, name, {"serving_default": serve, "other": other})
    save_steps(name, steps)


def save_steps(name, steps):
    feeds = {f"{n}/{key}": x for n, step in enumerate(steps) for key, x in step.items()}
    np.savez(f"{name}.npz", **feeds)


def attention():
    """An embedding behind an assertion, and a mask that is broadcast, under `jit_compile=True`."""
    table, weights = tf.Variable(matrix(20, 4)), tf.Variable(matrix(4, 4))
    tokens = tf.TensorSpec([None, None], tf.int32)

    @tf.function(jit_compile=True, input_signature=[tokens, tokens])
    def serve(input_ids, mask):
        tf.debugging.assert_less(input_ids, 20)
        hidden = tf.gather(table, input_ids)
        for _ in range(3):
            batch = tf.shape(hidden)[0]
            scores = tf.matmul(hidden @ weights, hidden, transpose_b=True)
            scores += 1e4 * tf.cast(mask - 1, tf.float32)[:, None]
            hidden = tf.tanh(tf.reshape(tf.nn.softmax(scores) @ hidden, [batch, -1, 4]))
        return {"pooled": tf.reduce_mean(hidden, 1)}

    ids = [RANDOM.integers(0, 20, (1 + n % 3, n), np.int32) for n in SIZES]
    steps = [{"input_ids": x, "mask": np.ones_like(x)} for x in ids]
    save_module("attention", serve, steps, table=table, weights=weights)


def suppression():
    specs = tf.TensorSpec([None, None, 4]), tf.TensorSpec([None, None])

    @tf.function(jit_compile=True, input_signature=specs)
    def serve(boxes, scores):
        kept, count = tf.image.non_max_suppression_padded(
            boxes, scores, 3, 0.3, 0.1, pad_to_max_output_size=True, tile_size=4
        )
        return {"kept": kept, "count": count}

    corners = [np.abs(matrix(1 + n % 2, n + 2, 2)) for n in SIZES]
    steps = [{"boxes": np.concatenate([x, x + 1], -1), "scores": x[..., 0]} for x in corners]
    save_module("suppression", serve, steps)


def counter():
    """It changes its variable in every call, and has a loop that is lowered."""
    total = tf.Variable(tf.zeros([4]))

    @tf.function(input_signature=[ROWS])
    def serve(x):
        for _ in tf.range(3):
            x = tf.tanh(tf.sin(x) * 2 + tf.cos(x))
        total.assign_add(tf.reduce_mean(tf.exp(x) * x + 1, 0))
        return {"total": total.read_value(), "rows": x}

    save_module("counter", serve, [{"x": matrix(n, 4)} for n in SIZES], total=total)


def lookup():
    """Its table is filled from an asset, so jitscope cannot run it."""
    Path("words.txt").write_text("a\nb\nc\n")
    whole, line = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER
    words = tf.lookup.TextFileInitializer("words.txt", tf.string, whole, tf.int64, line)
    ids, table = tf.lookup.StaticHashTable(words, 0), tf.Variable(matrix(3, 4))

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def serve(words):
        rows = tf.gather(table, ids.lookup(words))
        return {"mean": tf.reduce_mean(tf.tanh(rows * 2 + 1), 0)}

    steps = [{"words": RANDOM.choice([b"a", b"b", b"c", b"?"], n)} for n in (5, 6, 7, 8)]
    save_module("lookup", serve, steps, ids=ids, table=table)
    Path("words.txt").unlink()


def version_one():
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 4], "features")
        hidden = tf.tanh(x @ v1.Variable(matrix(4, 4), use_resource=False) + 1)
        mean = tf.reduce_mean(tf.sin(hidden) @ v1.Variable(matrix(4, 2)), 0, name="mean")
        session.run(v1.global_variables_initializer())
        signature = v1.saved_model.predict_signature_def
        signatures = {
            "serving_default": signature({"x": x}, {"mean": mean, "hidden": hidden}),
            "other": signature({"x": x}, {"doubled": 2 * hidden}),
        }
        builder = v1.saved_model.Builder("version_one")
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()
    save_steps("version_one", [{"x": matrix(n, 4)} for n in SIZES])


def answers(folder, workload):
    print(f"\nmodel {folder}", file=sys.stderr, flush=True)
    model, steps = tf.saved_model.load(folder), {}
    for key, value in np.load(workload).items():
        step, name = key.split("/")
        steps.setdefault(step, {})[name] = tf.constant(value)
    serve, other = model.signatures["serving_default"], model.signatures["other"]
    results = [*(serve(**feeds) for feeds in steps.values()), other(x=tf.ones([2, 4]))]
    declared = {name: str(f.structured_input_signature) for name, f in model.signatures.items()}
    return declared, [{key: x.numpy() for key, x in result.items()} for result in results]


if sys.argv[1] == "save":
    for save in (attention, suppression, counter, lookup, version_one):
        save()
else:
    found = {
        folder: answers(folder, workload)
        for workload in sorted(Path().glob("*.npz"))
        for folder in (workload.stem, f"{workload.stem}-fixed")
    }
    Path("answers.pickle").write_bytes(pickle.dumps(found))
