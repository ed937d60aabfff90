import random
import re
from collections import Counter

import pytest

from jitscope.analysis.hlo.census import Census
from jitscope.analysis.hlo.pairing import pair_instructions
from jitscope.graph.hlo import flatten
from jitscope.graph.hlo.parser import parse_hlo
from jitscope.graph.node import SourceLine
from jitscope.view.picture import arrangement
from jitscope.view.scene.subject import Subject
from jitscope.view.state import ViewState
from support.hlo import ANSWERS, DUMPS, PUBLIC_HLO, entry

SUM = "sum { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = f32[] add(a, b) }"
WRITTEN_BY_HAND = {
    "no shapes": entry("p = f32[2] parameter(0)\nn = negate(p)\nROOT t = tuple(n, p)"),
    "wrapped, with typed operands": entry(
        """%p = (f32[2]{0}, /*index=1*/ (s32[], f32[<=8]{0:T(128)S(1)})) parameter(0)
        %e = f32[2]{0} get-tuple-element((f32[2]{0}, (s32[], f32[<=8]{0:T(128)S(1)})) %p),
            index=0
        // %x = f32[2] negate(%e)
        ROOT %r = f32[2]
            add(f32[2]{0} %e,
                f32[2] %e), control-predecessors={%p}"""
    ),
    "strings": entry(
        r"""c = f32[] custom-call(), custom_call_target="a//b", backend_config="}, x=\"{ /* ("
        ROOT d = f32[] custom-call(c), custom_call_target="t", backend_config={"a":{"b":["}",1]}}"""
    ),
    "a literal with spaces": entry(
        """a = f32[] custom-call(), custom_call_target="t", literal=s32[2]{0} {1, 2}
        ROOT b = f32[2,2] constant({ {1, 2}, {-inf, nan} })"""
    ),
    "no ENTRY, no header": SUM + " z { x = f32[] constant(1) y = f32[] call(x, x), to_apply=sum }",
    "short async": entry(
        """p = f32[2] parameter(0)
        s = ((f32[2]), f32[2], s32[]) negate-start(p)
        d = f32[2] negate-done(s)
        t = ((f32[2], f32[2]), f32[2], s32[]) add-start(d, p)
        u = ((f32[2], f32[2]), f32[2], s32[]) add-update(t)
        ROOT e = f32[2] add-done(u)"""
    ),
    "another thread": entry(
        """p = f32[] parameter(0)
        s = ((f32[], f32[]), f32[], s32[]) async-start(p, p), async_execution_thread="t", calls=sum
        ROOT d = f32[] async-done(s)""",
        f'{SUM}, execution_thread="t"',
    ),
}


def counts(module):
    sizes = {name: len(c.instructions) for name, c in module.computations.items()}
    return {"nodes": sizes[module.entry.name], "computations": sizes, "opcodes": module.opcodes}


def sizes_from_xla(text):
    from jaxlib import _hlo

    return {c.name: len(c.instructions()) for c in _hlo.hlo_module_from_text(text).computations()}


@pytest.mark.parametrize("name", ANSWERS["files"])
def test_a_dumped_file_has_the_counts_that_xla_gives(name):
    module = parse_hlo((DUMPS / name).read_text())
    assert (counts(module), module.fault) == (ANSWERS["files"][name], "")


@pytest.mark.parametrize("name", WRITTEN_BY_HAND)
def test_text_written_by_hand_is_read_as_xla_reads_it(name):
    module = parse_hlo(WRITTEN_BY_HAND[name])
    assert (counts(module)["computations"], module.fault) == (
        sizes_from_xla(WRITTEN_BY_HAND[name]),
        "",
    )


@pytest.mark.skipif(not PUBLIC_HLO.is_dir(), reason="set JITSCOPE_PUBLIC_HLO")
def test_published_modules_are_read_as_xla_reads_them():
    texts = [path.read_text() for path in PUBLIC_HLO.glob("*.hlo")]
    assert texts
    for text in texts:
        assert counts(parse_hlo(text))["computations"] == sizes_from_xla(text)


def test_a_hidden_tuple_element_is_restored_once_with_its_shape():
    module = parse_hlo(
        entry("%p = ((s32[], f32[3]{0}), pred[]) parameter(0)\n%t = tuple(%p#0#1, %p#0, %p#0#1)")
    )
    shapes = {name: item.shape for name, item in module.entry.instructions.items() if "#" in name}
    assert shapes == {"p#0": "(s32[], f32[3]{0})", "p#0#1": "f32[3]{0}"}


def test_the_line_of_python_is_the_innermost_one_that_is_the_users():
    tables = r"""
        FileNames
        1 "/work/caf\303\251.py"
        2 "/lib/site-packages/flax/linen.py"
        FunctionNames
        1 "train.<locals>.step"
        FileLocations
        1 {file_name_id=1 function_name_id=1 line=7}
        2 {file_name_id=2 function_name_id=1 line=900}
        StackFrames
        1 {file_location_id=1 parent_frame_id=1}
        2 {file_location_id=2 parent_frame_id=2}
    """
    lines = r"""
        a = f32[] parameter(0), metadata={op_name="w[\'q\']" stack_frame_id=2}
        b = f32[] negate(a), metadata={source_file="old.py" source_line=3}
        c = f32[] negate(b), metadata={source_file="dummy_file_name" source_line=10}
    """
    a, b, c = parse_hlo(entry(lines, tables)).instructions
    assert (a.op_name, a.source) == ("w['q']", SourceLine("/work/café.py", 7, "step"))
    assert (b.source, c.source) == (SourceLine("old.py", 3), None)


@pytest.mark.parametrize(
    ("lines", "fault", "read"),
    [
        ("b = f32[] frobnicate(a)", "Line 5: the opcode 'frobnicate' is unknown", "abz"),
        ("b = f32[] negate(a), novel={1}", "Line 5: the attribute 'novel' is unknown", "abz"),
        ("b = f32[] negate(a", "Line 5: this cannot be read as HLO", "az"),
        ("b = f32[] negate(q)", "Line 5: 'q' is read here, but not defined before", "abz"),
        ("b = f32[] call(a), to_apply=q", "Line 5: 'b' calls a computation that is not", "abz"),
        ("b = f32[] negate(f32[] constant(1))", "Line 5: an instruction inside another", "abz"),
        ("a = f32[] parameter(1)", "Line 5: a second instruction is named 'a'", "az"),
    ],
)
def test_a_fault_gives_one_message_with_its_line_and_the_rest_is_read(lines, fault, read):
    module = parse_hlo(entry(f"a = f32[] parameter(0)\n{lines}\nz = f32[] negate(a)"))
    assert module.fault.startswith(fault) and "more faults" not in module.fault
    assert "".join(module.entry.instructions) == read


def test_a_stray_line_does_not_swallow_what_follows_it():
    text = (
        "a { x = f32[] parameter(0)\nstray (\ny = negate(x) }\nENTRY b () -> f32[] { z = iota() }"
    )
    assert [item.name for item in parse_hlo(text).instructions] == ["x", "y", "z"]


def test_wherever_a_file_is_cut_what_is_left_opens_and_says_so():
    text = next((DUMPS / "jax_conv_loop").glob("*cpu_after_optimizations.txt")).read_text()
    first = text.index("parameter(0)") + len("parameter(0)")
    for end in range(first, len(text.rstrip()), 7):
        module = parse_hlo(text[:end])
        assert not module.is_whole and "cut, or still being written" in module.fault, end
        assert len(flatten(module)) > 0


def mutated(text, chance):
    pieces = re.findall(r"\w+|\s+|.", text)
    odd = [
        *'(){}[]",=%#/\\\n\0é',
        "/*",
        "//",
        "ROOT ",
        "ENTRY ",
        "calls=",
        "-start",
        "9" * 5000,
        "²",
    ]
    for _ in range(chance.randint(1, 8)):
        at = chance.randrange(len(pieces))
        new = chance.choice(
            [[], [chance.choice(odd)], [chance.choice(pieces)], pieces[at : at + 30]]
        )
        pieces[at : at + chance.choice([0, 1, 1, 10])] = new
    return "".join(pieces)


def test_no_mutation_crashes_the_parser_or_what_follows_it():
    chance, outcomes = random.Random(0), Counter()
    texts = [*WRITTEN_BY_HAND.values(), *((DUMPS / name).read_text() for name in ANSWERS["files"])]
    for text in chance.choices([text for text in texts if len(text) < 12_000], k=1500):
        module = parse_hlo(mutated(text, chance))
        outcomes["fault" if module.fault else "clean"] += 1
        whole, graph = flatten(parse_hlo(text)), flatten(module)
        assert Census.of(module).bytes >= 0
        aligned = whole.renamed(pair_instructions(whole, graph).alignment)
        assert len(aligned) == len(whole)
        groups = arrangement(Subject(aligned, graph), ViewState())
        assert all(groups.excerpt.card_of(name) in groups.root.members for name in graph.nodes)
        assert groups.children(groups.root) or not graph.nodes
    assert outcomes["fault"] > 500 and outcomes["clean"] > 50


@pytest.mark.parametrize(
    "piece",
    [
        "(",
        "{",
        "[",
        '"',
        '\\"',
        "/*",
        "a ",
        "a = ",
        "a=b(",
        ", a=",
        ", a=b c",
        "f (",
        "#0",
        "a {",
        "\n(",
        "1 ",
        " ",
    ],
)
@pytest.mark.parametrize(
    "start", ["", "x = f32[] add(a", "x = f32[] add(f32[] a", "x = y(a), metadata={", "x = "]
)
def test_a_long_repeat_does_not_hang(start, piece):
    """A pattern that backtracks would take hours on each."""
    text = entry(f"a = f32[] parameter(0)\n{start}{piece * 50_000})")
    assert "a" in flatten(parse_hlo(text)) or "main" in parse_hlo(text).computations


def test_computations_that_call_themselves_or_double_at_each_level_are_bounded(monkeypatch):
    monkeypatch.setattr("jitscope.graph.limits.MAX_HLO_COPIES", 1000)
    level = (
        "c{0} {{ p = f32[] parameter(0) a = call(p), to_apply=c{1} b = call(a), to_apply=c{1} }}"
    )
    levels = "\n".join(level.format(n, max(n - 1, 0)) for n in range(300))
    graph = flatten(parse_hlo(entry("x = f32[] parameter(0)\ny = call(x), to_apply=c299", levels)))
    assert 100 < len(graph) < 2000 and "%c0" in graph.functions
