import pytest

from jitscope.graph import JitscopeError
from jitscope.runtime.jit.cache import CompileCache, is_megamorphic


def actions(policy, calls):
    cache = CompileCache(policy)
    return [cache.request(signature, object)[0] for signature in calls]


def failing(error):
    attempts = []

    def compile():
        attempts.append(1)
        raise error

    return compile, attempts


TWICE_EACH = [*(n for n in range(14) for _ in range(2)), 0]


@pytest.mark.parametrize(("calls", "compiles"), [("AABBBCA", 3), (range(20), 20), (TWICE_EACH, 14)])
def test_strict_compiles_each_signature_once(calls, compiles):
    taken = actions("strict", calls)
    assert taken.count("compile") == compiles
    assert taken.count("hit") == len(taken) - compiles


def test_lazy_compiles_the_first_call_and_then_second_requests():
    assert " ".join(actions("lazy", "AABBBCA")) == "compile hit fallback compile hit fallback hit"


def test_lazy_never_turns_megamorphic_on_signatures_that_come_once():
    assert actions("lazy", range(20)) == ["compile"] + 19 * ["fallback"]


def test_a_megamorphic_cluster_stops_compiling_but_still_hits():
    taken = actions("lazy", TWICE_EACH)
    compiles = [call for call, action in enumerate(taken, start=1) if action == "compile"]
    assert compiles == [1, *range(4, 23, 2)]
    assert taken[22:] == 6 * ["megamorphic"] + ["hit"]


def test_a_cluster_stays_megamorphic_however_often_it_runs_later():
    assert actions("lazy", [*TWICE_EACH, *1000 * [0], 99, 99])[-1] == "megamorphic"


def test_the_boundaries_of_being_megamorphic():
    assert not is_megamorphic(compiles=10, executions=10)
    assert is_megamorphic(compiles=11, executions=549)
    assert not is_megamorphic(compiles=11, executions=550)


@pytest.mark.parametrize("policy", ["strict", "lazy"])
def test_a_failed_compilation_is_remembered_and_raised_again(policy):
    cache = CompileCache(policy)
    compile, attempts = failing(JitscopeError("not constant"))
    for _ in range(2):
        with pytest.raises(JitscopeError, match="not constant"):
            cache.request("A", compile)
    assert len(attempts) == 1
