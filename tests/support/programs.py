"""Programs from the text form."""

import numpy as np

from jitscope import runtime
from jitscope.formats import Model, Selection, make_program
from jitscope.graph.text import parse
from jitscope.passes import PassChoice, make_plan

OPTIONAL_INPUTS = """
    x = Placeholder(dtype=f32, shape=[?,4])
    a = Tanh(x)
    b = Exp(a)
    ones = OnesLike(x)
    mask = PlaceholderWithDefault(ones, shape=[?,4])
    c = Mul(b, mask)
    two = Const(2)
    k = PlaceholderWithDefault(two, shape=[])
    best = TopKV2(c, k)
    return best
"""


def rows(count):
    """A matrix of four columns, the same for each count."""
    return np.random.default_rng(count).uniform(-1, 1, (count, 4)).astype(np.float32)


def program_of(text, steps=None):
    """`steps` is a list of feeds by name, as arrays or as Python's lists and numbers."""
    feeds = steps and {
        f"{number}/{name}": np.asarray(value)
        for number, step in enumerate(steps)
        for name, value in step.items()
    }
    return make_program(Model("test", "text form", parse(text)), Selection(feeds=feeds))


def signatures(program, passes):
    """How many compilations the workload needs after these passes."""
    return runtime.predict(program, make_plan(PassChoice(passes=passes))).compilations
