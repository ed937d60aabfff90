"""Has TensorFlow compile the graph of the gallery's lesson on the dynamic padder."""

import sys
from pathlib import Path

import tensorflow as tf

graph = tf.compat.v1.GraphDef.FromString(Path(sys.argv[1]).read_bytes())


@tf.function(jit_compile=True)
def peak(buffer, real):
    return tf.import_graph_def(graph, {"buffer": buffer, "real": real}, ["peak:0"], name="")[0]


peak(tf.ones([8, 3]), tf.constant(3))
