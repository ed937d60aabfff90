"""The half of record_ops.py that runs in TensorFlow's Python: pickled graphs in, answers out."""

import pickle
import sys

import tensorflow as tf

v1 = tf.compat.v1


def take_operands(graph: v1.GraphDef) -> dict[str, object]:
    """Turns the constants into placeholders of unknown sizes, so that nothing folds the op."""
    operands = {}
    for node in graph.node:
        if node.op == "Const" and node.name != "op":
            value = operands[f"{node.name}:0"] = tf.make_ndarray(node.attr["value"].tensor)
            node.attr["shape"].shape.CopyFrom(tf.TensorShape([None] * value.ndim).as_proto())
            node.op = "Placeholder"
            del node.attr["value"]
    return operands


def import_outputs(graph: v1.GraphDef, inputs: dict[str, tf.Tensor] | None) -> list[tf.Tensor]:
    return list(tf.import_graph_def(graph, inputs, ["op"], name="")[0].outputs)


def run_kernel(graph: v1.GraphDef) -> list[v1.AttrValue]:
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    operands = take_operands(graph)
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        return [as_attribute(x) for x in session.run(import_outputs(graph, None), operands)]


def run_function(graph: v1.GraphDef, through_xla: bool) -> list[v1.AttrValue]:
    operands = {name: tf.constant(value) for name, value in take_operands(graph).items()}
    variables = {}
    for node in (node for node in graph.node if node.op == "VarHandleOp"):
        value = tf.make_ndarray(node.attr["_jitscope_value"].tensor)
        variables[f"{node.name}:0"], node.op = tf.Variable(value), "Placeholder"
        node.ClearField("attr")
        node.attr["dtype"].type = tf.resource.as_datatype_enum
    context = sys.modules["tensorflow.python.eager.context"].context()
    for definition in graph.library.function:
        if not context.has_function(definition.signature.name):
            context.add_function_def(definition)

    @tf.function(jit_compile=through_xla, autograph=False)
    def function(fed: dict[str, tf.Tensor]) -> list[tf.Tensor]:
        handles = {name: tf.convert_to_tensor(v.handle) for name, v in variables.items()}
        return import_outputs(graph, fed | handles)

    return [as_attribute(x.numpy()) for x in function(operands)]


def as_attribute(value: object) -> v1.AttrValue:
    return v1.AttrValue(tensor=tf.make_tensor_proto(value))


def answer(key: str, serialized: bytes, through_xla: bool) -> bytes | str:
    graph = v1.GraphDef.FromString(serialized)
    is_plain = not through_xla and all(node.op != "VarHandleOp" for node in graph.node)
    try:
        outputs = run_kernel(graph) if is_plain else run_function(graph, through_xla)
    except (tf.errors.OpError, ValueError) as error:
        return str(getattr(error, "message", error)).split("Original stack")[0].strip()[:400]
    result = v1.GraphDef()
    for port, value in enumerate(outputs):
        result.node.add(name=f"{key}/{port}", op="Const", attr={"value": value})
    return result.SerializeToString(deterministic=True)


if __name__ == "__main__":
    tf.get_logger().setLevel("ERROR")
    questions = pickle.load(sys.stdin.buffer)
    answers = {key: answer(key, *question) for key, question in questions.items()}
    pickle.dump(answers, sys.stdout.buffer)
