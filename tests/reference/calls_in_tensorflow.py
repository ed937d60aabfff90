"""Runs each graph of a folder on its calls. A call's result is its outputs, or its error's text.

python calls_in_tensorflow.py FOLDER SETTINGS
"""

import pickle
import sys
from argparse import Namespace
from pathlib import Path

import tensorflow as tf
from run_in_tensorflow import graph_caller


def result(call, fetches, feeds):
    try:
        outputs = call(feeds)
    except (tf.errors.OpError, ValueError) as error:
        return str(error)
    return [outputs[name] for name in fetches]


for path in sorted(Path(sys.argv[1]).glob("*.pb")):
    print(f"\ncase {path.stem}", file=sys.stderr, flush=True)
    fetches, calls = pickle.loads(path.with_suffix(".calls").read_bytes())
    call = graph_caller(Namespace(graph=path, fetch=fetches, settings=sys.argv[2]))
    results = [result(call, fetches, feeds) for feeds in calls]
    path.with_suffix(".outputs").write_bytes(pickle.dumps(results))
