"""Programs from the text form."""

import numpy as np

from jitscope import runtime
from jitscope.formats import Model, Selection, make_program
from jitscope.graph.text import parse
from jitscope.passes import PassChoice, make_plan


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
