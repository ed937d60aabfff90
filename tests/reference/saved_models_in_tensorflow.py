"""Writes TensorFlow's answers to the working folder. The arguments are FOLDER MODEL..."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

tf1 = tf.compat.v1


def run_signatures(path):
    """Every signature that takes numbers, on two batch sizes."""
    random, feeds, outputs = np.random.default_rng(0), {}, {}
    model = tf.saved_model.load(str(path))
    for name, function in model.signatures.items():
        specs = function.structured_input_signature[1]
        if any(spec.dtype == tf.string for spec in specs.values()):
            continue
        for step, batch in enumerate((2, 3)):
            arrays = {}
            for key, spec in specs.items():
                sizes = [None] if spec.shape.rank is None else spec.shape.as_list()
                shape = [batch if size is None else size for size in sizes]
                arrays[key] = random.normal(size=shape).astype(spec.dtype.as_numpy_dtype)
                feeds[f"{name}/{step}/{key}"] = arrays[key]
            results = function(**{key: tf.constant(value) for key, value in arrays.items()})
            outputs |= {f"{step}/{name}/{key}": value.numpy() for key, value in results.items()}
    np.savez(f"{path.name}.feeds.npz", **feeds)
    np.savez(f"{path.name}.outputs.npz", **outputs)


def save_awkward_checkpoint():
    """Sharded, partitioned, renamed and of many types, with an index of several blocks."""
    Path("awkward").mkdir()
    with tf.Graph().as_default():
        parts = tf1.fixed_size_partitioner(3)
        table = tf1.get_variable("table", [20_000, 2], partitioner=parts)
        wide = tf1.get_variable("wide", [2, 300], partitioner=tf1.fixed_size_partitioner(2, axis=1))
        plain = {
            "words": tf1.Variable([b"", b"caf\xc3\xa9", b"x" * 300], name="words"),
            "another_name": tf1.Variable(np.int64(7), name="count", use_resource=False),
            "flags": tf1.Variable([True, False], name="flags"),
            "empty": tf1.Variable(np.zeros((0, 3), np.float16), name="empty"),
        }
        plain |= {f"{n}{'_' * 3000}": tf1.Variable(float(n), name=f"v{n}") for n in range(100)}
        saver = tf1.train.Saver({"table": table, "wide": wide, **plain}, sharded=True)
        with tf1.Session() as session:
            session.run(tf1.global_variables_initializer())
            saver.save(session, "./awkward/model", global_step=5)
            values = session.run({v.op.name: v for v in tf1.global_variables()})
    np.savez(
        "awkward.npz", **{k: v.astype(bytes) if v.dtype == object else v for k, v in values.items()}
    )


if __name__ == "__main__":
    for name in sys.argv[2:]:
        run_signatures(Path(sys.argv[1]) / name)
    save_awkward_checkpoint()
