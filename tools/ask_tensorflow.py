"""The half of record_ops.py that runs in TensorFlow's Python: pickled graphs in, answers out."""

import pickle
import sys

import tensorflow as tf

v1 = tf.compat.v1


def take_operands(graph: v1.GraphDef) -> dict[str, object]:
    """Turns the constants into placeholders of unknown sizes, so that nothing folds the op."""
    operands = {}
    for node in graph.node:
        if node.name != "op":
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


def run_through_xla(graph: v1.GraphDef) -> list[v1.AttrValue]:
    operands = {name: tf.constant(value) for name, value in take_operands(graph).items()}
    compiled = tf.function(lambda xs: import_outputs(graph, xs), jit_compile=True, autograph=False)
    return [as_attribute(x.numpy()) for x in compiled(operands)]


def as_attribute(value: object) -> v1.AttrValue:
    return v1.AttrValue(tensor=tf.make_tensor_proto(value))


def answer(key: str, serialized: bytes, through_xla: bool) -> bytes | str:
    run = run_through_xla if through_xla else run_kernel
    try:
        outputs = run(v1.GraphDef.FromString(serialized))
    except (tf.errors.OpError, ValueError) as error:
        return str(getattr(error, "message", error)).split("Original stack")[0].strip()[-250:]
    result = v1.GraphDef()
    for port, value in enumerate(outputs):
        result.node.add(name=f"{key}/{port}", op="Const", attr={"value": value})
    return result.SerializeToString(deterministic=True)


if __name__ == "__main__":
    tf.get_logger().setLevel("ERROR")
    questions = pickle.load(sys.stdin.buffer)
    answers = {key: answer(key, *question) for key, question in questions.items()}
    pickle.dump(answers, sys.stdout.buffer)
