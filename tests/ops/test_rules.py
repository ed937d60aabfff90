"""Every op rule against TensorFlow's recorded answers: on the host, compiled, and as a shape."""

import contextlib

import jax
import numpy as np
import pytest

from jitscope.analysis.shapes.knowledge import is_short, with_symbols
from jitscope.graph import DType, JitscopeError, Node, TensorRef, TensorType
from jitscope.graph.facts import op_facts, xla_ops
from jitscope.ops import EVALUATIONS, AbstractValue, OpContext, Trait, evaluate, has_trait, infer
from jitscope.ops.core.dims import compatible
from jitscope.ops.sizes.symbolic import evaluate as evaluate_size
from jitscope.passes import PassChoice, make_plan
from jitscope.runtime import run, run_uncompiled
from jitscope.runtime.compiler.executable import needs_64_bits
from jitscope.runtime.executor.interpreter import EXECUTOR_OPS
from support.op_cases import FAMILIES, GRAPHS, Tracing, answer, cases_of

TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 2e-5, "complex64": 2e-5}
TOLERANCES |= {"float64": 1e-10, "complex128": 1e-10}

each_family = pytest.mark.parametrize("family", FAMILIES)


class Faults(list):
    """Gathers the cases that go wrong, so that one run shows them all."""

    @contextlib.contextmanager
    def of(self, case):
        try:
            yield
        except (Exception, pytest.fail.Exception) as error:
            self.append(f"{case}\n  {type(error).__name__}: {str(error).strip()[:700]}")


@pytest.fixture
def faults():
    return Faults()


def assert_none(faults):
    if faults:
        pytest.fail("\n\n".join(faults), pytrace=False)


def assert_answer(family, case, outputs):
    pairs = list(zip(outputs, answer(family, case), strict=True))
    for got, want in pairs[: case.compared]:
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if tolerance := TOLERANCES.get(want.dtype.name):
            got, want = (x.astype(complex if x.dtype.kind == "c" else float) for x in (got, want))
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(got, want)


@each_family
def test_the_host_gives_tensorflows_answers(family, faults):
    for case in cases_of(family):
        with faults.of(case):
            if case.fails:
                assert answer(family, case) == [], "TensorFlow does not fail"
                with pytest.raises(JitscopeError, match="'op'"):
                    evaluate(OpContext(case.node, case.graph), case.operands)
            else:
                outputs = evaluate(OpContext(case.node, case.graph), case.operands)
                assert all(isinstance(output, np.ndarray) for output in outputs)
                assert_answer(family, case, outputs)
    assert_none(faults)


def trace(case, tracers):
    """The outputs and the run-time checks; None if the case is refused, as it should be."""
    op = Tracing(case.node, case.graph)
    try:
        return evaluate(op, [tracers.get(n, x) for n, x in enumerate(case.operands)]), op.checks
    except JitscopeError:
        if not case.fails:
            raise
        return None


@each_family
@pytest.mark.parametrize("x64", [False, True], ids=["32 bits", "64 bits"])
def test_compiled_code_gives_tensorflows_answers(family, x64, faults):
    """Any other node of its cluster may turn 64-bit types on, so an op must be right either way."""
    cases = [case for case in cases_of(family) if case.can_compile]
    cases = [case for case in cases if x64 or not any(map(needs_64_bits, case.graph))]

    def trace_all(arguments):
        results = [None] * len(cases)
        for index, case in enumerate(cases):
            with faults.of(case):
                results[index] = trace(case, arguments[index])
        return results

    with jax.enable_x64(x64):
        compiled = jax.jit(trace_all)
        results = jax.device_get(compiled([case.run_time_operands for case in cases]))
    for case, result in zip(cases, results, strict=True):
        if result is not None:
            outputs, checks = result
            with faults.of(case):
                assert all(checks) != case.fails, "the run-time checks are wrong"
                if not case.fails:
                    assert_answer(family, case, outputs)
    assert_none(faults)


def known_operands(case):
    """What a prediction knows: every shape, and the values that XLA would be given."""
    slots = case.constant_slots
    if EVALUATIONS[case.node.op].host_only or EVALUATIONS[case.node.op].run_time:
        slots = range(len(case.operands))
    return [
        AbstractValue.of(x) if slot in slots else AbstractValue(TensorType.of(x))
        for slot, x in enumerate(case.operands)
    ]


def vaguer(known):
    """Ways to know less about an operand."""
    dtype, shape = known.type.dtype, known.shape
    shapes = [shape, None, (None,) * len(shape)]
    shapes += [(*shape[:axis], None, *shape[axis + 1 :]) for axis in range(len(shape))]
    yield from (AbstractValue(TensorType(dtype, each)) for each in dict.fromkeys(shapes))
    if known.value is not None and dtype.is_integer and len(shape) == 1 and shape[0]:
        yield AbstractValue(known.type, entries=(None, *known.ints[1:]))


def assert_consistent(inferred, wanted):
    for known, want in zip(inferred, wanted, strict=True):
        assert known.type.dtype.numpy == want.dtype
        assert compatible(known.shape, want.shape), f"{known.shape} is not {want.shape}"
        if known.value is not None:
            np.testing.assert_array_equal(known.value, want, strict=True)
        if known.entries is not None:
            assert compatible(tuple(known.entries), tuple(want.ravel().tolist()))


@each_family
def test_shape_rules_are_exact_on_known_shapes(family, faults):
    for case in cases_of(family):
        if not case.fails and not case.sized_by_data:
            with faults.of(case):
                inferred = infer(case.node, known_operands(case))[: case.compared]
                wanted = answer(family, case)[: case.compared]
                assert [known.shape for known in inferred] == [want.shape for want in wanted]
                assert_consistent(inferred, wanted)
    assert_none(faults)


@each_family
def test_shape_rules_are_sound_on_partly_known_shapes(family, faults):
    for case in cases_of(family):
        if case.fails:
            continue
        full = known_operands(case)
        variants = [full, [AbstractValue(TensorType(known.type.dtype)) for known in full]]
        for slot, known in enumerate(full):
            variants += [[*full[:slot], less, *full[slot + 1 :]] for less in vaguer(known)]
        with faults.of(case):
            for operands in variants:
                inferred = infer(case.node, operands)[: case.compared]
                assert_consistent(inferred, answer(family, case)[: case.compared])
    assert_none(faults)


def symbolic(known, slot):
    """The operand with a symbol for each size, or for each element that is known and a size."""
    ref, dtype = TensorRef("operand", slot), known.type.dtype
    if known.value is None:
        return with_symbols(ref, AbstractValue(TensorType(dtype, (None,) * known.rank)))
    if is_short(known) and known.value.min(initial=0) >= 0:
        return with_symbols(ref, AbstractValue(known.type), elements=True)
    return known


def with_numbers(sizes, operands):
    def read(source):
        operand = operands[source.tensor.port]
        return int((operand.shape if source.kind == "dimension" else operand.flat)[source.position])

    return sizes and tuple(size and evaluate_size(size, read) for size in sizes)


@each_family
def test_a_formula_that_a_shape_rule_gives_has_the_true_value(family, faults):
    for case in (case for case in cases_of(family) if not case.fails):
        full = known_operands(case)
        every = [symbolic(known, slot) for slot, known in enumerate(full)]
        variants = [every, *([*full[:n], every[n], *full[n + 1 :]] for n in range(len(full)))]
        with faults.of(case):
            for operands in variants:
                inferred = infer(case.node, operands)[: case.compared]
                for known, want in zip(inferred, answer(family, case), strict=False):
                    assert compatible(with_numbers(known.sizes, case.operands), want.shape)
                    entries = with_numbers(known.entries, case.operands)
                    assert compatible(entries, tuple(want.ravel().tolist()))
    assert_none(faults)


def is_plain(op):
    """Whether it maps tensors to tensors. Ops with state, handles or bounds are tested apart."""
    if has_trait(op, Trait.STATE | Trait.XLA_ONLY):
        return False
    facts = op_facts(op)
    dtypes = {arg.dtype for arg in facts.inputs + facts.outputs}
    has_refs = any(arg.is_ref for arg in facts.inputs + facts.outputs)
    handles = dtypes & {DType.RESOURCE, DType.VARIANT}
    return bool(facts.outputs) and not (facts.is_stateful or has_refs or handles)


def all_cases():
    return [case for family in FAMILIES for case in cases_of(family)]


def test_every_plain_op_has_a_case():
    covered = {case.node.op for case in all_cases() if not case.fails}
    assert sorted(set(filter(is_plain, EVALUATIONS)) - covered) == []


@pytest.mark.parametrize("case", cases_of(GRAPHS), ids=str)
def test_a_graph_gives_tensorflows_answers(case):
    program = case.program
    compiled = run(program, make_plan(PassChoice("jit-compile")))
    assert_answer(GRAPHS, case, compiled.outputs.values())
    if not case.graph.nodes_with_op("XlaRemoveDynamicDimensionSize"):
        assert_answer(GRAPHS, case, run_uncompiled(program).outputs.values())


def test_every_op_that_xla_compiles_and_jitscope_runs_has_a_recorded_answer():
    cases = [case for case in (*all_cases(), *cases_of(GRAPHS)) if not case.fails]
    covered = {node.op for case in cases for body in case.graph.all_bodies() for node in body}
    runnable = [op for op in xla_ops() if op in EVALUATIONS or op in EXECUTOR_OPS]
    assert sorted(set(runnable) - covered) == ["_Retval"]  # A function's results stand for it.
    assert len(runnable) >= 480


def test_every_attribute_is_read_or_declared_irrelevant(monkeypatch):
    cases, read, get = all_cases(), set(), Node.get

    def noting_get(node, name, fallback=None):
        read.add((node.op, name))
        return get(node, name, fallback)

    monkeypatch.setattr(Node, "get", noting_get)
    for case in cases:
        with contextlib.suppress(JitscopeError):
            evaluate(OpContext(case.node, case.graph), case.operands)
    declared = {
        (op, name)
        for op in {case.node.op for case in cases}
        for name, kind in op_facts(op).attrs.items()
        if "type" not in kind and name not in EVALUATIONS[op].ignores
    }
    assert sorted(declared - read) == []
