"""Uses each documented name, argument and address of the release."""

from pathlib import Path
from urllib.request import urlopen

import numpy as np

import jitscope
from jitscope.formats import load
from jitscope.view import ViewState, render_svg

stored = Path(__file__).parent / "stored"
model = jitscope.load("demo:size-minus-one")
analysis = jitscope.analyze(model)
assert "position" in analysis.must_be_const and not analysis.problems and not analysis.frames
assert isinstance(model.graph, jitscope.Graph) and not analysis.functions
assert isinstance(model.graph["position"], jitscope.Node)
assert isinstance(model.graph.outputs[0], jitscope.TensorRef)

workload = [{"signal": np.ones((16, 4), np.float32), "position": i} for i in range(3)]
verdict = jitscope.explain(model, workload, policy="strict")
assert verdict.compilations == 3 and verdict.headline
assert verdict.findings[0].inputs == ("position",) and verdict.findings[0].advice.code
run = jitscope.run(model, workload, policy="lazy", device="cpu")
assert run.compilations == 1 and len(run.steps) == 3 and not run.warnings
assert run.compile_s > 0 and run.run_s > 0 and len(run.outputs) == 3

proof = jitscope.fix(model, workload, device="cpu")
assert (proof.original.compilations, proof.fixed.compilations) == (3, 1)
assert proof.difference.agrees and proof.choices is not None
for name in "fixed.pb", "fixed.pbtxt", "fixed.graph":
    jitscope.save(proof.graph, name)
    assert jitscope.explain(name, workload).compilations == 1

recording = stored / "recording"
replay = jitscope.run(recording / "graph.pb", recording / "feeds.npz", pipeline="jit-compile")
rows = np.arange(32, dtype=np.float32).reshape(8, 4)[3:6] / 100
np.testing.assert_allclose(replay.outputs["3/Identity:0"], np.tanh(rows @ np.ones((4, 2))), 1e-5)


@jitscope.register_pass("tanh-to-relu")
def tanh_to_relu(graph):
    """Swaps each Tanh for a Relu."""
    nodes = graph.nodes_with_op("Tanh")
    decisions = tuple(jitscope.Decision(n.name, "is now a Relu", applied=True) for n in nodes)
    return jitscope.PassResult(graph.edited(n.replace(op="Relu") for n in nodes), decisions)


first, *_ = jitscope.run_passes("demo:moving-window", passes=["tanh-to-relu", "cluster"], step=0)
assert first.name == "tanh-to-relu" and first.changed and first.decisions
assert (first.before["dense/Tanh"].op, first.after["dense/Tanh"].op) == ("Tanh", "Relu")
assert "<svg" in render_svg(load("demo:nested-loops").graph, ViewState(direction="right"))

page = jitscope.show("demo:moving-window", port=0, wait=False)
assert urlopen(f"{page.url}?document=demo:slice-rewrite&stage=6&mode=split").status == 200
page.close()
assert callable(jitscope.record)
try:
    jitscope.load("missing.pb")
except jitscope.JitscopeError:
    pass
else:
    raise AssertionError("a missing file was not refused")
