import dataclasses

import numpy as np

from jitscope import runtime
from jitscope.diagnosis.fix.buckets import choose_buckets
from jitscope.passes.tensorflow.encapsulate import cut_clusters
from support.running import marked, plan_of, program_of


def test_the_choice_does_not_depend_on_the_order_of_a_signature():
    text = """
        x = Placeholder(dtype=f32)
        w = Placeholder(dtype=f32)
        y = MatMul(x, w) !
        return y
    """
    steps = ({"x": np.ones((rows, 4)), "w": np.ones((4, 900))} for rows in (3, 5, 8))
    program = program_of(marked(text), *steps)
    (cluster,) = cut_clusters(program.graph).values()
    uses = runtime.predict(program, plan_of()).signatures[cluster.name]
    turned = [dataclasses.replace(use, entries=use.entries[::-1]) for use in uses]
    choice = choose_buckets(cluster, uses)
    assert choice.padding_s > 0
    assert choose_buckets(cluster, turned) == choice
