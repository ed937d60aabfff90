"""Compiles a whole graph as one cluster, with no executor around it."""

import re
import warnings

import numpy as np

from jitscope.graph import DType
from jitscope.graph.functions import reachable_functions
from jitscope.graph.ports import output_ports
from jitscope.graph.text import parse
from jitscope.passes import PassChoice, make_plan, run_graph_passes
from jitscope.passes.compile_time import run_compile_time_passes
from jitscope.passes.tensorflow.encapsulate import cut_clusters
from jitscope.runtime import compile_time_stages, predict
from jitscope.runtime.jit.signatures import as_known, entries


def whole_cluster(text):
    """Unlike `cluster-all`, this leaves every attribute as it was written."""
    graph = parse(text) if isinstance(text, str) else text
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


def compiled_bodies(program, plan):
    """Each cluster that the workload calls, as the compile-time passes leave it for JAX."""
    *_, last = run_graph_passes(program.graph, plan)
    events = predict(program, plan, graph=last.after).events
    first_steps = {event.cluster: event.step for event in reversed(events)}
    bodies = {
        stage.cluster: stage.after
        for step in set(first_steps.values())
        for stage in compile_time_stages(program, plan, last.after, step)
    }
    assert bodies.keys() == first_steps.keys()
    return list(bodies.values())


_WIDE_FLOATS = {DType.DOUBLE, DType.COMPLEX128}
_WIDE_INTEGERS = {DType.INT64, DType.UINT64}


def lowering_faults(graph, beside_int64=False):
    """What a body, as the compile-time passes left it, must not hold on a GPU or a TPU.

    It is lowered for each, which needs no device. XLA's compilers for them do not run.
    `beside_int64` lowers it as if another of its nodes had that type, which turns all of them on.
    """
    from jitscope.runtime.compiler.executable import JaxFunction

    bodies = (graph, *map(graph.body, reachable_functions(graph, graph)))
    dtypes = {port.dtype for body in bodies for node in body for port in output_ports(node)}
    banned = [r"\bDEFAULT\b", r"custom_call @\w*callback\w*"]
    if dtypes.isdisjoint(_WIDE_FLOATS):
        banned.append(r"tensor<[\dx]*(?:f64|complex<f64>)>")
    if not beside_int64 and dtypes.isdisjoint(_WIDE_FLOATS | _WIDE_INTEGERS):
        banned.append(r"tensor<[\dx]*u?i64>")
    faults = []
    for platform in ("tpu",) if beside_int64 else ("cuda", "tpu"):
        function = JaxFunction(graph, "cluster")
        function.is_wide |= beside_int64
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # JAX warns where it narrows a type that a rule names.
            text = function.lower(platform).as_text()
        for line in text.splitlines():
            is_product = re.search(r"stablehlo\.(dot_general|convolution)\b", line)
            values = re.sub(r"(\w+ = dense<[^>]*>) : tensor<[\dx]*i64>", r"\1", line)
            if re.search("|".join(banned), values) or (is_product and "HIGHEST" not in line):
                faults.append(f"{platform}: {line.strip()[:300]}")
    return faults
