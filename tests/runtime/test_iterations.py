"""A loop's planned iterations must give what a turn for every node gives."""

import random

import numpy as np
import pytest

from jitscope.graph.text import parse
from jitscope.ops.state import Variables
from jitscope.runtime.executor import Executor
from jitscope.runtime.host import Host


class RandomLoops:
    """Nested loops and branches. Some variables swap places, stand still, or die on the way."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = ["x = Placeholder(dtype=f32)", "y = Placeholder(dtype=f32)"]
        results = self.block(["x", "y"], depth=0)
        self.graph = parse("\n".join((*self.lines, f"return {', '.join(results)}")))

    def add(self, op, *arguments):
        self.lines.append(f"n{len(self.lines)} = {op}({', '.join(arguments)})")
        return f"n{len(self.lines) - 1}"

    def block(self, values, depth):
        values = list(values)
        for _ in range(self.random.randint(1, 4)):
            a, b = self.random.choices(values, k=2)
            kinds = ["arithmetic", "copy", "noise", "branch", *["loop"] * 2 * (2 - depth)]
            values += getattr(self, self.random.choice(kinds))(a, b, depth)
        return values

    def arithmetic(self, a, b, depth):
        return [self.add("Sin", self.add(self.random.choice(["AddV2", "Sub", "Mul"]), a, b))]

    def copy(self, a, b, depth):
        return [self.add("Identity", a, f"^{b.split(':')[0]}")]

    def noise(self, a, b, depth):
        return [self.add("RandomUniform", self.add("Shape", a), "dtype=f32", "seed=1")]

    def branch(self, a, b, depth):
        switch = self.add("Switch", a, self.add("Less", a, b))
        taken = self.block([self.add("Identity", f"{switch}:1")], depth + 1)[-1]
        return [self.add("Merge", switch, taken) if self.random.random() < 0.8 else taken]

    def loop(self, a, b, depth):
        name = f"loop{len(self.lines)}"
        frame = f'frame_name="{name}"'
        invariant = self.add("Enter", b, frame, "is_constant=true")
        merges = [
            self.add("Merge", self.add("Enter", start, frame), f"{name}/{index}", "T=f32")
            for index, start in enumerate([self.add("ZerosLike", a), a, b])
        ]
        trips = self.add("Const", f"{self.random.choice([0, 1, 7])}.0", f"^{merges[0]}")
        condition = self.add("LoopCond", self.add("Less", merges[0], trips))
        switches = [self.add("Switch", merge, condition) for merge in merges]
        counter, *state = (self.add("Identity", f"{switch}:1") for switch in switches)
        values = self.block([*state, self.add("Identity", invariant, f"^{counter}")], depth + 1)
        following = self.add("AddV2", counter, self.add("OnesLike", counter))
        for index, value in enumerate([following, *self.random.choices(values, k=2)]):
            self.lines.append(f"{name}/{index} = NextIteration({value})")
        return [self.add("Exit", switch) for switch in switches]


def results(graph, observer):
    executor = Executor(Host(Variables({})), observer=observer)
    steps = np.random.default_rng(0).normal(size=(8, 2)).astype(np.float32)
    runs = (executor.run(graph, {"x": np.array(x), "y": np.array(y)}) for x, y in steps)
    return [[None if value is None else float(value) for value in run] for run in runs]


@pytest.mark.parametrize("seed", range(40))
def test_random_loops_give_the_same_watched_and_unwatched(seed):
    graph = RandomLoops(seed).graph
    assert results(graph, None) == results(graph, lambda *firing: None)
