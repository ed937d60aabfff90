"""Seeded random graphs with loops, conditionals, slices, functions and variables."""

import random

import tensorflow.compat.v1 as tf

UNARY = (tf.tanh, tf.sin, tf.abs, tf.negative, tf.identity, tf.nn.relu)
BINARY = (tf.add, tf.multiply, tf.subtract, tf.maximum)


class Scope:
    """The tensors that new ops may read: float matrices, int32 scalars, and ops to wait for."""

    def __init__(self, rng, floats, ints, variables, depth=0):
        self.rng, self.variables, self.depth = rng, variables, depth
        self.floats, self.ints, self.effects = list(floats), list(ints), []

    def grow(self, steps):
        makers, weights = zip(*MAKERS.items(), strict=True)
        for maker in self.rng.choices(makers, weights, k=steps):
            pool = self.effects + [tensor.op for tensor in self.floats[-2:]]
            local = [op for op in pool if op.graph is tf.get_default_graph()]
            waits = self.rng.sample(local, 1) if local and self.rng.random() < 0.1 else []
            with tf.control_dependencies(waits), tf.name_scope(self.rng.choice("abcdef")):
                maker(self)
        return self

    def matrix(self):
        return self.rng.choice(self.floats[-self.rng.choice((2, 4, 30)) :])

    def index(self):
        return self.rng.choice(self.ints[-6:])

    def add(self, tensor):
        self.floats.append(
            tf.placeholder_with_default(tensor, [None, None]) if tensor.shape.rank != 2 else tensor
        )

    def nested(self, floats=(), ints=()):
        """The result of a random body that can also read this scope's tensors."""
        inner = Scope(
            self.rng, [*self.floats, *floats], [*self.ints, *ints], self.variables, self.depth + 1
        )
        return tf.identity(inner.grow(self.rng.randint(1, 9)).floats[-1])


def unary(scope):
    scope.add(scope.rng.choice(UNARY)(scope.matrix()))


def binary(scope):
    scope.add(scope.rng.choice(BINARY)(scope.matrix(), scope.matrix()))


def constant(scope):
    scope.add(tf.constant([[1.0]]))
    scope.ints.append(tf.constant(1))


def host_op(scope):
    scope.add(tf.debugging.check_numerics(scope.matrix(), "not finite"))


def integer(scope):
    scope.ints.append(scope.rng.choice(BINARY)(scope.index(), scope.index()))


def measure(scope):
    x = scope.matrix()
    forms = (
        lambda: tf.raw_ops.Size(input=x),
        lambda: tf.raw_ops.Shape(input=x)[0],
        lambda: tf.raw_ops.Rank(input=x),
    )
    scope.ints.append(scope.rng.choice(forms)())


def reshape(scope):
    forms = (
        lambda: tf.stack([scope.index(), -1]),
        lambda: tf.raw_ops.ShapeN(input=[scope.matrix(), scope.matrix()])[1],
        lambda: tf.raw_ops.BroadcastArgs(s0=tf.shape(scope.matrix()), s1=[1, 1]),
        lambda: tf.identity_n([scope.matrix(), tf.shape(scope.matrix())])[1],
    )
    scope.add(tf.reshape(scope.matrix(), scope.rng.choice(forms)()))


def fill(scope):
    scope.add(tf.fill([scope.index(), scope.index()], 1.0))


def window(scope):
    dtype = scope.rng.choice((tf.int32, tf.int64))
    begin = tf.cast(tf.stack([scope.index(), 0]), dtype)
    size = tf.constant(scope.rng.choices((-1, 1), k=2), dtype)
    scope.add(tf.slice(scope.matrix(), begin, size))


def variable(scope):
    weights, counter = scope.rng.choice(scope.variables)
    choice = scope.rng.random()
    if choice < 0.5:
        scope.add(tf.raw_ops.ReadVariableOp(resource=weights, dtype=tf.float32))
    elif choice < 0.8:
        scope.effects.append(tf.raw_ops.AssignVariableOp(resource=weights, value=scope.matrix()))
    elif choice < 0.9:
        scope.effects.append(tf.raw_ops.AssignAddVariableOp(resource=counter, value=1))
    else:
        scope.ints.append(tf.raw_ops.ReadVariableOp(resource=counter, dtype=tf.int32))


def group(scope):
    scope.effects.append(tf.group(scope.matrix(), scope.matrix()))


def conditional(scope):
    if scope.depth < 3:
        scope.add(tf.cond(scope.index() > 0, scope.nested, scope.nested))


def case(scope):
    if scope.depth < 2 and tf.control_flow_v2_enabled():
        scope.add(tf.switch_case(scope.index(), [scope.nested] * 3))


def loop(scope):
    if scope.depth < 3:
        limit = scope.index()
        count, result, _ = tf.while_loop(
            lambda i, x, n: i < limit,
            lambda i, x, n: (i + 1, scope.nested([x], [i, n]), n),
            [tf.constant(0), scope.matrix(), scope.index()],
            [tf.TensorShape(None), tf.TensorShape([None, None]), tf.TensorShape(None)],
        )
        scope.ints.append(count)
        scope.add(result)


def call(scope):
    if scope.depth < 2 and tf.control_flow_v2_enabled():
        body = tf.function(lambda x, n: scope.nested([x], [n]), autograph=False)
        scope.add(body(scope.matrix(), scope.index()))


MAKERS = {
    unary: 10, binary: 14, constant: 2, host_op: 4, integer: 3, measure: 3, reshape: 3, fill: 1,
    window: 3, variable: 3, group: 1, conditional: 1.2, case: 0.4, loop: 1.2, call: 0.8,
}  # fmt: skip


def random_graph(seed):
    """A GraphDef, and the tensors to fetch from it. Odd seeds use While, If and Case."""
    rng = random.Random(seed)
    (tf.enable_control_flow_v2 if seed % 2 else tf.disable_control_flow_v2)()
    with tf.Graph().as_default() as graph:
        floats = [tf.placeholder(tf.float32, [None, None], name) for name in "xy"]
        ints = [tf.placeholder(tf.int32, [], name) for name in "mn"]
        variables = [
            (
                tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[None, None], shared_name=f"w{n}"),
                tf.raw_ops.VarHandleOp(dtype=tf.int32, shape=[], shared_name=f"count{n}"),
            )
            for n in range(2)
        ]
        scope = Scope(rng, floats, ints, variables).grow(rng.randint(10, 60))
        with tf.control_dependencies(scope.effects[-2:]):
            fetches = [tf.identity(x, "out").name for x in (*scope.floats[-2:], scope.matrix())]
    graph_def = graph.as_graph_def()
    if seed % 4 == 3:
        for nodes in (graph_def.node, *(f.node_def for f in graph_def.library.function)):
            for node in nodes:
                if rng.random() < 0.7:
                    node.attr.pop("_lower_using_switch_merge", None)
    return graph_def, fetches
