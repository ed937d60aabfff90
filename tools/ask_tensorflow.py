"""The half of record_ops.py that runs in TensorFlow's Python: pickled graphs in, answers out."""

import pickle
import sys

import tensorflow as tf

v1 = tf.compat.v1


def import_outputs(graph: v1.GraphDef) -> list[tf.Tensor]:
    return list(tf.import_graph_def(graph, return_elements=["op"])[0].outputs)


def run_kernel(graph: v1.GraphDef) -> list[v1.AttrValue]:
    """Feeds the operands and turns the optimisers off, so that only the op's kernel answers."""
    feeds = {}
    for node in graph.node:
        if node.name != "op":
            feeds[f"import/{node.name}:0"] = tf.make_ndarray(node.attr["value"].tensor)
            node.op = "Placeholder"
            del node.attr["value"]
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        return [as_attribute(value) for value in session.run(import_outputs(graph), feeds)]


def run_through_xla(graph: v1.GraphDef) -> list[v1.AttrValue]:
    compiled = tf.function(lambda: import_outputs(graph), jit_compile=True, autograph=False)
    return [as_attribute(value.numpy()) for value in compiled()]


def as_attribute(value: object) -> v1.AttrValue:
    return v1.AttrValue(tensor=tf.make_tensor_proto(value))


def answer(key: str, serialized: bytes, through_xla: bool) -> bytes | str:
    try:
        outputs = (run_through_xla if through_xla else run_kernel)(
            v1.GraphDef.FromString(serialized)
        )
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
