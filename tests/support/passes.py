"""Passes that are registered for one test. Import the fixture into a conftest.py."""

import pytest

from jitscope.passes import Kind, Pass, registry


@pytest.fixture
def add_pass(monkeypatch):
    def add(name, run, kind=Kind.GRAPH, **fields):
        step = Pass(name, kind, "A pass of my own.", run, **fields)
        monkeypatch.setitem(registry._registered, name, step)

    return add
