"""Runs each graph of a folder on its calls. A call's result is its outputs, or its error's text."""

import pickle
import sys
from pathlib import Path

import tensorflow.compat.v1 as tf


def result(session, fetches, feeds):
    try:
        return session.run(fetches, {f"{name}:0": value for name, value in feeds.items()})
    except (tf.errors.OpError, ValueError) as error:
        return str(error)


for path in sorted(Path(sys.argv[1]).glob("*.pb")):
    print(f"\ncase {path.stem}", file=sys.stderr, flush=True)
    fetches, calls = pickle.loads(path.with_suffix(".calls").read_bytes())
    with tf.Graph().as_default():
        tf.import_graph_def(tf.GraphDef.FromString(path.read_bytes()), name="")
        with tf.Session() as session:
            results = [result(session, fetches, feeds) for feeds in calls]
    path.with_suffix(".outputs").write_bytes(pickle.dumps(results))
