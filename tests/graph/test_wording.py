import pytest

from jitscope.graph.wording import format_seconds, route


@pytest.mark.parametrize(
    ("seconds", "text"), [(0.00004, "0.04 ms"), (0.0123, "12.3 ms"), (0.9999, "1.00 s")]
)
def test_times_read_in_a_fitting_unit(seconds, text):
    assert format_seconds(seconds) == text


@pytest.mark.parametrize(("names", "text"), [("abcd", "a → b → c → d"), ("abcde", "a → b → … → e")])
def test_a_route_loses_its_middle_only_if_that_shortens_it(names, text):
    assert route(names, first=2, last=1) == text
