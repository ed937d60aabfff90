from jitscope.analysis.deadness import deadness
from jitscope.analysis.predicates import Algebra
from jitscope.graph.text import parse
from support.loops import v1_loop

INPUTS = "x = Placeholder(dtype=f32)\n p = Placeholder(dtype=bool)\n"
COND = """
    fork = Switch(x, p)
    no = Neg(fork)
    yes = Abs(fork:1)
    join = Merge(no, yes)
"""


def test_branches_differ_and_their_merge_is_as_alive_as_before():
    alive = deadness(parse(INPUTS + COND + "both = AddV2(no, yes)"))
    assert [str(alive.of(name)) for name in ("yes", "no", "both")] == ["'p'", "not 'p'", "never"]
    assert alive.of("join") is alive.of("x")


def test_two_switches_on_one_predicate_give_the_same_formula():
    alive = deadness(parse(INPUTS + COND + "again = Switch(join, p)\n also = Sin(again:1)"))
    assert alive.of("also") is alive.of("yes")


def test_a_constant_predicate_is_decided():
    alive = deadness(parse("x = Placeholder(dtype=f32)\n p = Const(true)" + COND))
    assert (str(alive.of("yes")), str(alive.of("no"))) == ("always", "never")


def test_an_exit_is_as_alive_as_the_loops_entry():
    loop = v1_loop("a", "yes", "a/y = Neg(a/x)", "a/y")
    alive = deadness(parse(INPUTS + COND + loop + "after = Neg(a/exit)"))
    assert alive.of("after") is alive.of("yes")
    assert alive.of("a/y") is not alive.of("a/less")


def test_the_merge_of_three_cases_is_not_simplified_as_in_tensorflow():
    cases = """
        k = Placeholder(dtype=i32)
        fork = _SwitchN(x, k, num_outs=3)
        join = Merge(fork, fork:1, fork:2)
    """
    alive = deadness(parse(INPUTS + cases))
    assert alive.of("join") is not alive.of("x")


def test_an_unflattened_true_goes_only_if_it_was_met_first_as_in_tensorflow():
    algebra = Algebra()
    go_on, other = algebra.symbol("go on"), algebra.symbol("other")
    loop = algebra.recurrence(algebra.true, go_on, "frame")
    after = algebra.all_of([loop, other, algebra.negation(go_on)])
    assert after.operands == (algebra.true, other)
    assert algebra.all_of([algebra.true, after]) is other
    assert algebra.all_of([after, algebra.true]) is after
