"""Writes the large graphs that the other benchmarks open. Run it with TensorFlow's Python.

    python benchmarks/make_large.py FOLDER [--sizes 1k 10k 100k] [--no-text] [--check]

A graph is a stack of tiny transformer blocks, named `stage_N/block_M`. In turn a block has moving
windows, nested v1 loops with a conditional, or neither. TensorFlow builds each kind once, and the
rest are copies of its nodes.

The inputs are `tokens` (int32[batch, length], below 32, with a length of 4 or more), `offset` (up
to length - 4) and `steps` (the loops' trips). The output is `out:0`, float32[batch, 8].
"""

import argparse
import pathlib

import numpy as np
import tensorflow.compat.v1 as tf

WIDTH, HEADS, WINDOW, VOCABULARY, BLOCKS_PER_STAGE = 8, 2, 4, 32, 12


def weight(name, *shape):
    values = np.random.default_rng(0).normal(0, 0.3, shape)
    return tf.constant(values, tf.float32, name=name)


def dense(x, n_in, n_out, name):
    with tf.name_scope(name):
        return tf.nn.bias_add(tf.matmul(x, weight("kernel", n_in, n_out)), weight("bias", n_out))


def layer_norm(x, name):
    with tf.name_scope(name):
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return (x - mean) * tf.rsqrt(variance + 1e-3) + weight("beta", WIDTH)


def attention(x):
    with tf.name_scope("attention"):
        shape = tf.shape(x)
        batch, length = shape[0], shape[1]

        def heads(name):
            y = tf.reshape(dense(x, WIDTH, WIDTH, name), [batch, length, HEADS, WIDTH // HEADS])
            return tf.transpose(y, [0, 2, 1, 3])

        scores = tf.matmul(heads("query"), heads("key"), transpose_b=True) * 0.5
        context = tf.transpose(tf.matmul(tf.nn.softmax(scores), heads("value")), [0, 2, 1, 3])
        return dense(tf.reshape(context, [batch, length, WIDTH]), WIDTH, WIDTH, "output")


def feed_forward(x):
    with tf.name_scope("ffn"):
        return dense(tf.nn.relu(dense(x, WIDTH, 2 * WIDTH, "up")), 2 * WIDTH, WIDTH, "down")


def refine(x, offset, steps):
    def body(i, h):
        h = tf.tanh(dense(h, WIDTH, WIDTH, "cell"))
        _, h = tf.while_loop(
            lambda j, _: j < 2, lambda j, v: (j + 1, 0.5 * (v + x)), [0, h], name="inner"
        )
        return i + 1, tf.cond(tf.equal(i % 2, 0), lambda: h + 0.1, lambda: h * 0.9)

    with tf.name_scope("refine"):
        return x + tf.while_loop(lambda i, _: i < steps, body, [0, x])[1]


def local_window(x, offset, steps):
    with tf.name_scope("local_window"):
        window = tf.slice(x, [0, offset, 0], [-1, WINDOW, -1], name="window")
        tail = tf.slice(x, [0, tf.shape(x)[1] - 2, 0], [-1, -1, -1], name="tail")
        strided = x[:, offset : offset + 2]
        summary = tf.reduce_mean(tf.concat([window, tail, strided], 1), 1, keepdims=True)
        return x + tf.tanh(dense(summary, WIDTH, WIDTH, "project"))


def block_template(extra):
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [None, None, WIDTH], "x")
        offset = tf.placeholder(tf.int32, [], "offset")
        steps = tf.placeholder(tf.int32, [], "steps")
        x = layer_norm(x + attention(x), "norm_1")
        if extra:
            x = extra(x, offset, steps)
        tf.identity(layer_norm(x + feed_forward(x), "norm_2"), "output")
    return graph.as_graph_def()


def append_copy(graph_def, template, scope, x, rng):
    """Appends `template` under `scope`, reading tensor `x`, with fresh weights."""
    outer = {"x": x, "offset": "offset", "steps": "steps"}

    def rename(ref):
        if ref.startswith("^"):
            return "^" + rename(ref[1:])
        return outer.get(ref) or f"{scope}/{ref}"

    for source in template.node:
        if source.op == "Placeholder":
            continue
        node = graph_def.node.add()
        node.CopyFrom(source)
        node.name = rename(source.name)
        node.input[:] = [rename(ref) for ref in source.input]
        if "_class" in node.attr:
            del node.attr["_class"]
        if node.op == "Enter":
            node.attr["frame_name"].s = scope.encode() + b"/" + node.attr["frame_name"].s
        if node.name.endswith(("/kernel", "/bias", "/beta")):
            tensor = node.attr["value"].tensor
            count = len(tensor.tensor_content) // 4
            tensor.tensor_content = rng.normal(0, 0.3, count).astype("<f4").tobytes()


def build(target_nodes):
    rng = np.random.default_rng(target_nodes)
    templates = [block_template(extra) for extra in (local_window, refine, None)]
    with tf.Graph().as_default() as graph:
        tokens = tf.placeholder(tf.int32, [None, None], "tokens")
        tf.placeholder(tf.int32, [], "offset")
        tf.placeholder(tf.int32, [], "steps")
        with tf.name_scope("embedding"):
            x = tf.gather(weight("table", VOCABULARY, WIDTH), tokens).op.name
    graph_def = graph.as_graph_def()
    index = 0
    while len(graph_def.node) < target_nodes - 60:
        scope = "stage_{}/block_{}".format(*divmod(index, BLOCKS_PER_STAGE))
        append_copy(graph_def, templates[index % len(templates)], scope, x, rng)
        x, index = f"{scope}/output", index + 1
    with tf.Graph().as_default() as graph:
        tf.reduce_mean(tf.placeholder(tf.float32, [None, None, WIDTH], "x"), 1, name="pool")
    append_copy(graph_def, graph.as_graph_def(), "head", x, rng)
    out = graph_def.node.add(name="out", op="Identity", input=["head/pool"])
    out.attr["T"].type = tf.float32.as_datatype_enum
    return graph_def


def check(graph_def):
    config = tf.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default():
        tf.import_graph_def(graph_def, name="")
        with tf.Session(config=config) as runner:
            out = runner.run(
                "out:0", {"tokens:0": np.arange(12).reshape(2, 6), "offset:0": 1, "steps:0": 2}
            )
    assert out.shape == (2, WIDTH) and np.isfinite(out).all()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--sizes", nargs="+", default=["1k", "10k", "100k"])
    parser.add_argument("--no-text", action="store_true", help="skip the .pbtxt copies")
    parser.add_argument("--check", action="store_true", help="run each graph once in TensorFlow")
    args = parser.parse_args()
    tf.disable_eager_execution()
    tf.disable_control_flow_v2()
    args.folder.mkdir(parents=True, exist_ok=True)
    for size in args.sizes:
        graph_def = build(int(size.replace("k", "000")))
        (args.folder / f"{size}.pb").write_bytes(graph_def.SerializeToString(deterministic=True))
        if not args.no_text:
            (args.folder / f"{size}.pbtxt").write_text(str(graph_def))
        if args.check:
            check(graph_def)
        print(f"{size}: {len(graph_def.node)} nodes", flush=True)


if __name__ == "__main__":
    main()
