import contextlib
import json
from urllib.request import Request, urlopen

import jax
import numpy as np
import pytest

import jitscope
from jitscope.components.documents.following import made_from
from jitscope.graph import JitscopeError
from jitscope.graph.text import parse
from jitscope.passes import Kind
from support.watching import watch

MODEL = """
    x = Placeholder(dtype=f32, shape=[?,4])
    a = Exp(x)
    "a/add" = AddV2(a, x)
    y = Tanh("a/add")
"""
X = np.ones((2, 3), np.float32)


def test_a_cluster_goes_on_into_xla_and_each_instruction_knows_its_node():
    options = {"inputs": "x=[2,4]", "pipeline": "jit-compile"}
    plain = jitscope.run_passes(parse(MODEL), **options)
    stages = jitscope.run_passes(parse(MODEL), xla=True, **options)
    assert [s.name for s in stages if s.kind is not Kind.XLA] == [s.name for s in plain]
    last = stages[-1].after
    assert (stages[-1].cluster, stages[-1].census.fusions) == ("cluster_0", 1)
    ops = {
        name: {last[n].op for n in made_from(last, name)} - {"fusion"}
        for name in ("x", "a", "a/add", "y")
    }
    assert ops == {"x": {"parameter"}, "a": {"exponential"}, "a/add": {"add"}, "y": {"tanh"}}
    assert not any(node.origin.source for node in last)  # JAX's lines are those of jitscope.
    result = jitscope.run(parse(MODEL), steps=2, **options)
    assert (result.compilations, result.other_compilations) == (1, 0)


def test_a_step_that_compiles_nothing_says_so():
    with pytest.raises(JitscopeError, match="compiles no cluster"):
        jitscope.run_passes(parse(MODEL), xla=True)


def squash(x):
    return jax.numpy.tanh(x) * 2


@pytest.mark.parametrize(
    "source", [(squash, (X,)), (jax.jit(squash), (X,)), (jax.jit(squash).lower(X),)], ids=len
)
def test_a_jax_function_is_a_source(source):
    (tanh,) = jitscope.run_passes(*source)[-1].after.nodes_with_op("tanh")
    assert tanh.origin.source[::2] == (__file__, "squash") and tanh.get("inside")


def test_show_draws_a_jax_function():
    with contextlib.closing(jitscope.show(squash, (X,), wait=False)) as page:
        request = Request(f"{page.url}canvas/picture", b"{}", {"Content-Type": "application/json"})
        with urlopen(request) as answer:
            assert 'data-node="tanh' in json.load(answer)["panes"][0]


def test_a_jax_function_with_no_arguments_or_for_a_verdict_is_told_the_way():
    for call in (lambda: jitscope.show(jax.jit(squash)), lambda: jitscope.explain(squash, (X,))):
        with pytest.raises(JitscopeError, match="tuple of example arguments"):
            call()


def test_watch_keeps_each_compilations_passes_and_a_disk_cache_hides_none_from_show(tmp_path):
    folder = tmp_path / 'my \\ "runs"'  # Every path on Windows has backslashes.
    folder.mkdir()
    program = """
        import sys, jax, jitscope, numpy as np
        square = jax.jit(lambda x: x * x + 1)
        for size in (2, 5):
            square(np.ones(size, np.float32))
        jax.clear_caches()
        print(len(jitscope.run_passes(square, (np.ones(5, np.float32),))) > 2)
    """
    cache = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache")}
    cache["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    watched = watch(folder, program, "--xla", **cache)
    assert watched.done.stdout == "True\n", watched.done.stderr
    recording = watched.recording
    dumped = [recording.dump_of(item.module) for item in recording.of("compilation")[:2]]
    modules = [dump.find(name).steps[0].file.parse() for dump, name in dumped]
    assert [module.entry.parameters[0].shape for module in modules] == ["f32[2]{0}", "f32[5]{0}"]
    assert not watch(folder, "pass").recording.dumps and not list(watched.folder.glob("*.xla"))
