"""Builds graphs of control flow and state in TensorFlow, and runs each with auto-clustering on.

For each it writes NAME.pb, and NAME.npz with `<step>/out:0`. Graphs that are in the folder
already are run too. Standard error gets `case NAME` before TensorFlow's log of that case.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

SIZES = (2, 3, 2, 4)


def work(x):
    y = tf.tanh(x)
    return (tf.maximum(y, 0.5 * x) - 0.25 * y) * y


def rounds(x, body, start):
    count = tf.size(x)
    _, last = tf.while_loop(lambda i, _: i < count, lambda i, v: (i + 1, body(i, v)), (0, start))
    return last


def gradient(y, x):
    return tf.convert_to_tensor(tf.gradients(y, x)[0])


def nested_loops(x):
    return gradient(rounds(x, lambda i, v: rounds(x, lambda j, w: work(w) + x, v), x), x)


def branch_in_loop(x):
    def body(i, v):
        return tf.cond(tf.equal(i % 2, 0), lambda: work(v), lambda: v * x)

    return gradient(rounds(x, body, x), x)


def loop_in_branch(x):
    y = tf.cond(tf.size(x) > 2, lambda: rounds(x, lambda i, v: work(v), x), lambda: -x)
    return gradient(y, x)


def scan(x):
    return gradient(tf.scan(lambda total, row: work(total) + row, tf.stack([x, 2 * x, x * x])), x)


def split_and_concat(x):
    array = tf.TensorArray(tf.float32, size=2, infer_shape=False)
    pieces = array.split(work(x), [1, tf.size(x) - 1])
    return gradient(work(pieces.concat()), x)


def growing_array(x):
    array = tf.TensorArray(tf.float32, size=0, dynamic_size=True)
    return rounds(x, lambda i, a: a.write(i, tf.reduce_sum(work(x[: i + 1]))), array).stack()


def switch_case(x):
    return tf.switch_case(tf.size(x) - 3, [lambda: work(x), lambda: work(-x), lambda: x[:1]])


def running_total(x):
    total = tf.get_variable("total", initializer=1.0, use_resource=True)
    with tf.control_dependencies([total.assign_add(tf.reduce_sum(work(x)))]):
        return work(x) * total.read_value()


def variable_in_loop(x):
    total = tf.get_variable("total", initializer=1.0, use_resource=True)

    def body(i, v):
        with tf.control_dependencies([total.assign(tf.reduce_mean(work(v)))]):
            return v + total.read_value()

    return rounds(x, body, x)


MODELS = (
    *(nested_loops, branch_in_loop, loop_in_branch, scan, split_and_concat, growing_array),
    *(switch_case, running_total, variable_in_loop),
)


def run(path):
    print(f"case {path.stem}", file=sys.stderr, flush=True)
    config = tf.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    with tf.Graph().as_default() as graph, tf.Session(config=config) as session:
        tf.import_graph_def(tf.GraphDef.FromString(path.read_bytes()), name="")
        session.run([op for op in graph.get_operations() if op.name == "total/Assign"])
        feeds = (np.linspace(0.5, 1, size, dtype=np.float32) for size in SIZES)
        outputs = [session.run("out:0", {"x:0": x}) for x in feeds]
    np.savez(path.with_suffix(".npz"), **{f"{k}/out:0": y for k, y in enumerate(outputs)})


def main(folder):
    for version, choose in (("v1", tf.disable_control_flow_v2), ("v2", tf.enable_control_flow_v2)):
        choose()
        for model in MODELS:
            with tf.Graph().as_default() as graph:
                tf.identity(model(tf.placeholder(tf.float32, [None], name="x")), name="out")
            path = folder / f"{model.__name__}_{version}.pb"
            path.write_bytes(graph.as_graph_def().SerializeToString())
    for path in sorted(folder.glob("*.pb")):
        run(path)


if __name__ == "__main__":
    tf.disable_eager_execution()
    main(Path(sys.argv[1]))
