"""Chooses buckets while calls arrive, with no view of those to come.

It starts with one wide bucket for each size. It adds another once the padding which that would
have saved has cost as much as the compilations that it takes, so neither cost can run away.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ...passes.fix.bound_shapes import Buckets
from .buckets import Sizes, ladder_for

_LEAST_GAIN = 1 / 8
"""The share of their work that a new bucket must save the calls that move to it."""
_CANDIDATES = 16
_PATIENCE = 1.5
"""How much more padding there must have been before a search that found nothing is repeated."""


def first_buckets(seen: Sequence[int], is_sample: bool) -> Buckets:
    """A `sample` stands for all calls. Otherwise larger sizes are likely to come."""
    if is_sample:
        return ladder_for(tuple(seen), 2)
    return Buckets((Buckets().of(max(*seen, 1)),))


@dataclass
class BucketLearner:
    buckets: list[Buckets]
    """One for each size."""
    given: Sequence[bool]
    """Which of them a user chose, and are never changed."""
    seconds: Callable[[Sizes], float]
    """About how long a call takes in these buckets."""
    compile_s: float
    compiled: set[Sizes] = field(default_factory=set)
    calls: Counter[Sizes] = field(default_factory=Counter)
    _padding_s: float = 0.0
    _searched_at_s: float = 0.0

    def admit(self, sizes: Sizes) -> Sizes:
        """Counts a call, and gives its buckets."""
        self.calls[sizes] += 1
        rounded = _rounded(self.buckets, sizes)
        self._padding_s += self.seconds(rounded) - self.seconds(sizes)
        if self._padding_s > max(self.compile_s, _PATIENCE * self._searched_at_s):
            self._refine()
            rounded = _rounded(self.buckets, sizes)
        self.compiled.add(rounded)
        return rounded

    def _refine(self) -> None:
        now = {sizes: _rounded(self.buckets, sizes) for sizes in self.calls}
        gains = ((self._gain(now, rival), rival) for rival in self._rivals())
        gain, best = max(gains, key=lambda pair: pair[0], default=(0.0, self.buckets))
        if gain > 0:
            self.buckets, self._padding_s = best, 0.0
        self._searched_at_s = self._padding_s

    def _rivals(self) -> Iterator[list[Buckets]]:
        """The buckets with one more, which is a size that was seen."""
        for at, buckets in enumerate(self.buckets):
            seen = sorted({sizes[at] for sizes in self.calls if sizes[at] > 0})
            used = {*buckets.sizes, *(n for n in buckets.ladder if seen and n < 2 * seen[-1])}
            for size in () if self.given[at] else seen[:: -1 - len(seen) // _CANDIDATES]:
                finer = Buckets(tuple(sorted({*used, size})))
                yield [*self.buckets[:at], finer, *self.buckets[at + 1 :]]

    def _gain(self, now: dict[Sizes, Sizes], rival: Sequence[Buckets]) -> float:
        """What the calls so far would have saved, less the compilations."""
        moved = {s: new for s, old in now.items() if (new := _rounded(rival, s)) != old}
        before = sum(self.calls[sizes] * self.seconds(now[sizes]) for sizes in moved)
        saved = before - sum(self.calls[sizes] * self.seconds(new) for sizes, new in moved.items())
        cost = self.compile_s * len(set(moved.values()) - self.compiled)
        return saved - cost if saved > _LEAST_GAIN * before else 0.0


def _rounded(buckets: Sequence[Buckets], sizes: Sizes) -> Sizes:
    return tuple(map(Buckets.of, buckets, sizes))
