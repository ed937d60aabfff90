"""What the verdict says of JAX programs, watched in this process."""

import dataclasses
import functools
import json
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jitscope
from jitscope.runtime.compiler.monitoring import watch_compilations
from support.watching import summaries


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.fixture
def watched(tmp_path):
    jax.clear_caches()
    with jitscope.watch(tmp_path / "recording") as watch:
        yield watch


def test_the_count_is_jaxs_own_and_a_steady_program_gets_the_all_clear(tmp_path):
    step = jax.jit(lambda x, rate: x * rate)
    with watch_compilations() as xla, jitscope.watch(tmp_path) as watch:
        for rate in (0.1, 0.2, 0.3):
            step(ones(3), rate)
        assert "still running" in watch.verdict.headline
    step(ones(4), 0.1)
    verdict = watch.verdict
    assert verdict.compilations == len(xla.seconds) == verdict.traces == 1
    assert verdict.compile_s >= sum(xla.seconds)
    assert verdict.headline.endswith("Nothing recompiled.") and verdict.findings == ()
    assert jitscope.explain(tmp_path).compilations == 1


def test_arguments_that_share_a_size_are_one_finding_and_others_are_not_blamed(watched):
    @jax.jit
    def step(params, batch, edges):
        return params.sum() + batch["tokens"].sum() + batch["shifted"].sum() + edges.sum()

    for length, count in [(5, 3), (7, 3), (11, 9), (11, 4)]:
        batch = {"tokens": ones(2, length), "shifted": ones(2, length + 1), "labels": ones(2)}
        step(ones(4), batch, edges=ones(count))  # the call
    assert summaries(watched.verdict) == [
        ("shape", "batch['shifted']", "batch['tokens']", 2, "the call"),
        ("shape", "edges", 2, "the call"),
    ]
    assert {finding.axis for finding in watched.verdict.findings} == {0, 1}


@pytest.mark.parametrize(
    ("calls", "kind", "words"),
    [
        ([ones(8, 2), ones(8, 2), ones(3, 2)], "shape", "short last batch"),
        ([ones(1, n) for n in range(2, 7)], "shape", "grows by one"),
        ([ones(2), ones(2, 1)], "shape", "rank"),
        ([1.0, np.float32(1)], "dtype", "weakly typed"),
        ([ones(2), np.ones(2, np.int32)], "dtype", "float32 and int32"),
        ([{"a": 1.0}, {"a": 1.0, "b": 1.0}], "retrace", "structure"),
        ([None, ones(2)], "retrace", "structure"),
    ],
)
def test_the_everyday_causes_are_recognised(watched, calls, kind, words):
    total = jax.jit(lambda x: sum(map(jnp.sum, jax.tree.leaves(x)), 0.0))
    for call in calls:
        total(call)
    (finding,) = watched.verdict.findings
    assert (finding.kind, finding.inputs) == (kind, ("x",)) and words in finding.message


def test_committing_an_argument_to_a_device_is_named(watched):
    double = jax.jit(lambda x: 2 * x)
    double(ones(2))
    double(jax.device_put(ones(2), jax.devices()[0]))
    (finding,) = watched.verdict.findings
    assert "committed" in finding.message and watched.verdict.traces == 1


@dataclasses.dataclass(frozen=True)
class Settings:
    scale: int


def test_a_static_argument_is_named_however_it_is_passed(watched):
    @functools.partial(jax.jit, static_argnums=(1, 2))
    def scaled(x, settings, mode="same"):
        return x * settings.scale

    for scale in (1, 1, 2):
        scaled(ones(2), Settings(scale))  # by position
    (finding,) = watched.verdict.findings
    assert summaries(watched.verdict) == [("retrace", "settings", 1, "by position")]
    assert "Settings(scale=2)" in finding.message


def test_a_function_made_in_a_loop_is_blamed_and_one_wrapped_again_is_not(watched):
    def steady(x):
        return x + 1

    for scale in (1.0, 2.0, 3.0):
        jax.jit(functools.partial(lambda x, by: x * by, by=scale))(ones(2))  # anew
        jax.jit(steady)(ones(2))
    assert summaries(watched.verdict) == [("new-function", 2, "anew")]


def test_two_transformations_of_one_function_are_no_copies_of_each_other(watched):
    def loss(w):
        return jnp.sum(w * w)

    jax.jit(jax.grad(loss))(ones(2)), jax.jit(jax.vmap(loss))(ones(2))
    assert (watched.verdict.compilations, watched.verdict.findings) == (2, ())


def test_pmap_is_seen_as_the_users_own_function(watched):
    def scaled(rows, by):
        return rows * by

    mapped = jax.pmap(scaled, static_broadcasted_argnums=1)
    for size, by in [(2, 1), (3, 1), (3, 2)]:
        mapped(ones(1, size), by)  # mapped
    assert summaries(watched.verdict, "scaled") == [
        ("retrace", "by", 1, "mapped"),
        ("shape", "rows", 1, "mapped"),
    ]


def test_a_loop_outside_jit_with_a_new_body_each_time_is_a_new_function(watched):
    for _ in range(3):
        jax.lax.fori_loop(0, 3, lambda i, x: x + 1, ones(2))  # the loop
    assert summaries(watched.verdict) == [("new-function", 2, "the loop")]


def test_ops_outside_jit_on_one_changing_size_are_one_finding(watched):
    for length in (3, 5, 7):
        x = jnp.tanh(ones(length, 2))  # op by op
        jnp.max(x, axis=0)  # op by op
    jnp.exp(ones(2)), jnp.exp(ones(3))
    assert summaries(watched.verdict) == [("eager", 4, "op by op")]


def test_the_passes_of_a_gradient_are_no_recompilations_of_each_other(watched):
    @jax.jit
    def loss(w):
        return jnp.sum(jnp.sin(w))

    loss(ones(3)), jax.grad(loss)(ones(3))
    assert watched.verdict.recompilations == 0
    jax.grad(loss)(ones(4))  # a new size
    assert summaries(watched.verdict) == [("shape", "w", 2, "a new size")]


def test_compiling_ahead_of_time_and_only_tracing_are_seen(watched):
    def ahead(x):
        return x + 1

    def traced(x):
        return x + 2

    for size in (2, 5):
        jax.jit(ahead).lower(jax.ShapeDtypeStruct((size,), np.float32)).compile()  # ahead
        jax.eval_shape(traced, ones(size))  # traced
    assert summaries(watched.verdict) == [("shape", "x", 0, "traced"), ("shape", "x", 1, "ahead")]
    assert len(watched.verdict.other_findings) == 1


def test_a_call_on_a_pools_thread_points_at_the_function(watched):
    def square(x):  # defined
        return x * x

    with ThreadPoolExecutor(1) as pool:
        list(pool.map(jax.jit(square), [ones(2), ones(3)]))
    assert summaries(watched.verdict) == [("shape", "x", 1, "defined")]


def test_a_recording_holds_no_data_and_does_not_grow_with_the_steps(watched):
    secret = 1234.5
    step = jax.jit(lambda x, rate: x * rate)

    def content():
        return b"".join(path.read_bytes() for path in sorted(watched.folder.glob("*.jsonl")))

    step(np.full(2, secret, np.float32), secret)
    first = content()
    for number in range(200):
        step(ones(2), float(number))
    events = [json.loads(line) for line in first.splitlines()]
    assert content() == first
    assert str(secret) not in str([event.get("arguments") for event in events])


def test_a_jax_whose_frames_differ_is_still_counted_and_gets_no_all_clear(tmp_path, monkeypatch):
    from jitscope.probe import jax_hooks
    from jitscope.probe.journal import journal

    monkeypatch.setattr(jax_hooks, "_TRACING_FRAMES", ())
    monkeypatch.setattr(jax_hooks, "_CALLING_FRAMES", ())
    monkeypatch.setattr(
        journal, "_standing", [{"event": "framework", "name": "JAX", "version": ""}]
    )
    with jitscope.watch(tmp_path) as watch:
        assert jax.jit(lambda x: x - 1)(ones(2)).tolist() == [0, 0]
    assert watch.verdict.compilations == 1 and "Nothing recompiled" not in watch.verdict.headline
    assert "arguments of JAX's functions could not be read" in watch.verdict.warnings[0]
