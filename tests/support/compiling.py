"""Compiles a whole graph as one cluster, with no executor around it."""

import numpy as np

from jitscope.graph.text import parse
from jitscope.passes import PassChoice, make_plan
from jitscope.passes.compile_time import run_compile_time_passes
from jitscope.passes.tensorflow.encapsulate import cut_clusters
from jitscope.runtime.jit.signatures import as_known, entries


def whole_cluster(text):
    """Unlike `cluster-all`, this leaves every attribute as it was written."""
    graph = parse(text)
    members = (node.with_cluster("all") for node in graph if node.op != "Placeholder")
    return cut_clusters(graph.edited(members))["all"]


def arguments(cluster, feeds):
    pairs = zip(cluster.inputs, cluster.body.arguments, strict=True)
    return [np.asarray(feeds[ref.node], node.attr("T").numpy) for ref, node in pairs]


def stages(text, settings, feeds):
    cluster = whole_cluster(text)
    plan = make_plan(PassChoice(passes=(), settings=settings or {}))
    return run_compile_time_passes(
        cluster, as_known(entries(cluster, arguments(cluster, feeds))), plan
    )


def stage(name, text, settings=None, /, **feeds):
    """The passes after it do not run."""
    return next(stage for stage in stages(text, settings, feeds) if stage.name == name)


class Compiled:
    """Compiled for the feeds that it is made with. A call may change all but the constant ones."""

    def __init__(self, text, settings=None, compiler=None, /, **feeds):
        from jitscope.runtime.compiler import Compiler

        self.cluster, self.feeds = whole_cluster(text), feeds
        *_, last = stages(text, settings, feeds)
        self.executable = (compiler or Compiler()).compile(last.after, self.cluster.name)

    def __call__(self, **feeds):
        outputs = self.executable(arguments(self.cluster, self.feeds | feeds))
        return [np.asarray(value).tolist() for value in outputs]
