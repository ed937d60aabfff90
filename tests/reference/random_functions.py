"""Builds random `jit_compile=True` functions, and notes what TensorFlow makes of each.

    python random_functions.py FOLDER FIRST LAST

Each seed that can be traced gives `SEED.pb` and `SEED.case`: its feeds, its fetches, and its
outputs or its error. The case is first written as an abort, since XLA may end the process.
"""

import pickle
import random
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

LENGTH = 6


def floats(x):
    return tf.cast(x, tf.float32)


def length(x):
    return tf.shape(x)[0]


def count(x):
    return tf.reduce_sum(tf.cast(x > 0, tf.int32))


def column(x):
    return x[:, None]


def flat(x):
    return tf.reshape(x, [-1])


PLAIN = [
    tf.tanh,
    lambda x: x * x + 0.5,
    lambda x: x - tf.reduce_mean(x),
    lambda x: x * tf.reduce_sum(x),
    lambda x: tf.where(x > 0, x, 0.1 * x),
    lambda x: x + tf.ones_like(x),
    tf.nn.softmax,
    tf.nn.relu,
    tf.cumsum,
    tf.sort,
    lambda x: x[::-1],
    lambda x: x[1:],
    lambda x: x[:2],
    lambda x: tf.reverse(x, [0]),
    lambda x: tf.concat([x, x], 0),
    lambda x: tf.concat([x, [1.0]], 0),
    lambda x: tf.pad(x, [[1, 1]]),
    lambda x: tf.tile(x, [2]),
    lambda x: tf.gather(x, [0, 0]),
    lambda x: tf.reduce_sum(tf.stack([x, x]), 0),
    lambda x: tf.reduce_sum(column(x) @ tf.ones([1, 3]), 1),
    lambda x: tf.reduce_max(column(x) * x[None], 1),
    lambda x: flat(tf.transpose(column(x) * [1.0, 2.0])),
    lambda x: flat(tf.nn.conv1d(x[None, :, None], tf.ones([3, 1, 1]), 1, "SAME")),
    lambda x: tf.math.top_k(x, 1).values,
    lambda x: tf.reduce_sum(tf.reshape(x, [-1, 2]), 1),
    lambda x: tf.reshape(x, [3]),
    lambda x: tf.broadcast_to(x, [2, 3])[0],
    lambda x: tf.tensor_scatter_nd_add(x, [[0]], [1.0]),
    lambda x: x + floats(tf.argmax(x)),
]
SIZED_BY_DATA = [
    lambda x: tf.boolean_mask(x, x > 0),
    lambda x: floats(tf.where(x > 0)[:, 0]),
    lambda x: tf.gather(x, tf.where(x > 0)[:, 0]),
    lambda x: tf.unique(x).y,
    lambda x: tf.dynamic_partition(x, tf.cast(x > 0, tf.int32), 2)[1],
]
SIZED = [
    lambda x, n: x[:n],
    lambda x, n: x[n:],
    lambda x, n: x[n : n + 3],
    lambda x, n: x + x[n],
    lambda x, n: tf.slice(x, [0], [n]),
    lambda x, n: tf.slice(x, [n], [1]),
    lambda x, n: floats(tf.range(n)) + tf.reduce_sum(x),
    lambda x, n: tf.fill([n], tf.reduce_sum(x)),
    lambda x, n: tf.concat([x, tf.zeros([n])], 0),
    lambda x, n: tf.gather(x, n + tf.range(2)),
    lambda x, n: tf.pad(x, [[0, n]]),
    lambda x, n: tf.pad(x, [[n, 0]]),
    lambda x, n: tf.tile(x, [n]),
    lambda x, n: tf.math.top_k(x, n).values,
    lambda x, n: tf.one_hot(0, n) * tf.reduce_sum(x),
    lambda x, n: tf.broadcast_to(tf.reduce_sum(x), [n]),
    lambda x, n: tf.reshape(x[:n], [n]),
    lambda x, n: x * tf.sequence_mask(n, length(x), tf.float32),
    lambda x, n: tf.roll(x, n, 0),
    lambda x, n: tf.random.stateless_uniform([n], [1, 2]) * 0 + tf.reduce_sum(x),
    lambda x, n: tf.math.unsorted_segment_sum(x, tf.zeros_like(x, tf.int32), n),
]
ARITHMETIC = [
    lambda n: n + 1,
    lambda n: 2 * n,
    lambda n: n // 2,
    lambda n: n % 3,
    lambda n: tf.minimum(n, 3),
    lambda n: tf.maximum(n, 1),
    lambda n: tf.where(n > 2, 2, 1),
    lambda n: xla.set_bound(n, 4 * LENGTH),
]
NO_KERNEL = [
    lambda x: tf.strings.to_number(tf.strings.as_string(x)),
    lambda x: flat(tf.image.resize(x[None, :, None, None], [4, 1], "bicubic")),
]


class Writer:
    """Writes a function as it is traced. A body has its own seed, so it can be traced twice."""

    def __init__(self, seed, sizes, depth=0):
        self.random, self.sizes, self.depth = random.Random(seed), sizes, depth

    def body(self):
        seed = self.random.random()
        return lambda x, *sizes: Writer(seed, [*self.sizes, *sizes * 3], self.depth + 1).block(x)

    def block(self, x):
        kinds = {self.plain: 30, self.by_data: 8, self.sized: 16, self.no_kernel: 0.5}
        if self.depth < 2:
            nested = {self.conditional: 8, self.loop: 8, self.collect: 5, self.gradient: 9}
            kinds |= {kind: weight * (2 - self.depth) for kind, weight in nested.items()}
        for _ in range(self.random.randint(1, 2 if self.depth else 3)):
            x = self.random.choices(list(kinds), list(kinds.values()))[0](x)
        return x

    def size(self, x):
        sources = [lambda: length(x), lambda: length(tf.where(x > 0)), lambda: count(x)]
        sources += [lambda n=n: n for n in self.sizes]
        n = self.random.choice(sources)()
        return self.random.choice(ARITHMETIC)(n) if self.random.random() < 0.35 else n

    def plain(self, x):
        return self.random.choice(PLAIN)(x)

    def by_data(self, x):
        return self.random.choice(SIZED_BY_DATA)(x)

    def sized(self, x):
        return self.random.choice(SIZED)(x, self.size(x))

    def no_kernel(self, x):
        return self.random.choice(NO_KERNEL)(x)

    def conditional(self, x):
        first, second = self.body(), self.body()
        branches = [lambda: first(x), lambda: second(x)]
        if self.random.random() < 0.25:
            return tf.switch_case(count(x) % 3, [*branches, lambda: x])
        test = tf.reduce_sum(x) if self.random.random() < 0.75 else self.size(x) - 2
        return tf.cond(test > 0, *branches)

    def loop(self, x):
        body, way = self.body(), self.random.choice(["sum", "sum", "carry", "loose"])
        limit = self.random.choice([None, 3, 3, self.sizes[0]])
        stop = self.random.choice([2, 2, self.sizes[0], count(x)])

        def step(i, y):
            result = body(y, i)
            return i + 1, tf.tanh(y + tf.reduce_sum(result)) if way == "sum" else result

        loose = (tf.TensorShape([]), tf.TensorShape([None])) if way == "loose" else None
        return tf.while_loop(lambda i, _: i < stop, step, (0, x), loose, maximum_iterations=limit)[
            1
        ]

    def collect(self, x):
        body, way = self.body(), self.random.choice(["map", "scan", "array", "array"])
        if way == "map":
            return tf.map_fn(lambda item: item * tf.reduce_sum(body(x)), x)
        if way == "scan":
            return tf.scan(lambda a, item: tf.tanh(a * item + tf.reduce_sum(body(x))), x, 0.5)
        size, grows = self.random.choice([2, 2, self.size(x)]), self.random.random() < 0.2
        rows = tf.TensorArray(tf.float32, size, grows, infer_shape=self.random.random() < 0.5)
        _, rows = tf.while_loop(
            lambda i, _: i < size,
            lambda i, rows: (i + 1, rows.write(i, body(x, i))),
            (0, rows),
            maximum_iterations=self.random.choice([None, 2 * LENGTH]),
        )
        return tf.reduce_sum(rows.stack(), 0) if self.random.random() < 0.7 else rows.read(0)

    def gradient(self, x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.reduce_sum(tf.square(self.body()(x)))
        return tf.convert_to_tensor(tape.gradient(loss, x, unconnected_gradients="zero"))


def record(seed, folder):
    specs = [tf.TensorSpec([LENGTH if seed % 2 else None]), tf.TensorSpec([], tf.int32)]

    @tf.function(input_signature=specs, jit_compile=True, autograph=False)
    def function(x, n):
        return Writer(seed, [n]).block(x)

    try:
        concrete = function.get_concrete_function()
    except (ValueError, TypeError, LookupError, NotImplementedError, AssertionError):
        return
    signs = np.float32([1, -1, 1, 1, -1, 1])
    feeds = {"x": signs * np.random.default_rng(seed).random(LENGTH, np.float32), "n": np.int32(2)}
    (folder / f"{seed}.pb").write_bytes(concrete.graph.as_graph_def().SerializeToString())

    def write(answer):
        case = feeds, [tensor.name for tensor in concrete.outputs], answer
        (folder / f"{seed}.case").write_bytes(pickle.dumps(case))

    write("XLA ended the process")
    try:
        write(function(**feeds).numpy())
    except tf.errors.OpError as error:
        write(error.message)


if __name__ == "__main__":
    for number in range(int(sys.argv[2]), int(sys.argv[3])):
        print(number, flush=True)
        record(number, Path(sys.argv[1]))
