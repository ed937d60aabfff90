"""Boolean formulas for deadness, simplified by TensorFlow's rules and then compared by form."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

_MAX_DEPTH = 8
"""TensorFlow stops simplifying at this depth of rewrites, which bounds the work."""


class Connective(enum.Enum):
    SYMBOL = "symbol"
    NOT = "not"
    AND = "and"
    OR = "or"
    RECURRENCE = "recurrence"
    """Of a start and a step: true at first if the start is, and then while the step is."""


_DUAL = {Connective.AND: Connective.OR, Connective.OR: Connective.AND}


@dataclass(frozen=True, eq=False, slots=True)
class Formula:
    """Equal formulas from one `Algebra` are the same object."""

    connective: Connective
    operands: tuple[Formula, ...]
    label: str
    """What a symbol stands for, or a recurrence's frame."""
    serial: int

    def __str__(self) -> str:
        return self._spell(levels=2)

    def mentions(self, other: Formula) -> bool:
        pending, seen = [self], {self}
        while pending and other not in seen:
            fresh = set(pending.pop().operands) - seen
            seen |= fresh
            pending += fresh
        return other in seen

    def _spell(self, levels: int) -> str:
        if self.connective is Connective.SYMBOL:
            return self.label
        if self.connective is Connective.RECURRENCE:
            return f"in the loop '{self.label}'"
        if self.connective is Connective.NOT:
            return f"not {self.operands[0]._spell(levels)}"
        if not self.operands:
            return "always" if self.connective is Connective.AND else "never"
        if not levels:
            return "…"
        parts = [
            f"({part._spell(levels - 1)})" if part.connective in _DUAL else part._spell(levels)
            for part in self.operands[-4:]
        ]
        return f" {self.connective.value} ".join(["…"] * (len(self.operands) > 4) + parts)


class Algebra:
    """Makes formulas."""

    def __init__(self) -> None:
        self._formulas: dict[tuple[Connective, tuple[Formula, ...], str], Formula] = {}
        self._with: dict[Connective, set[Formula]] = {kind: set() for kind in Connective}
        self._negations: dict[Formula, Formula] = {}
        self._conjunctions: dict[tuple[Formula, ...], Formula] = {}
        self.true = self._joined(Connective.AND, ())
        self.false = self._joined(Connective.OR, ())

    def symbol(self, label: str) -> Formula:
        return self._make(Connective.SYMBOL, (), label)

    def recurrence(self, start: Formula, step: Formula, frame: str) -> Formula:
        return self._make(Connective.RECURRENCE, (start, step), frame)

    def all_of(self, operands: Iterable[Formula]) -> Formula:
        key = tuple(dict.fromkeys(operands))
        if key not in self._conjunctions:
            self._conjunctions[key] = self._combine(Connective.AND, key, depth=1)
        return self._conjunctions[key]

    def any_of(self, operands: Iterable[Formula]) -> Formula:
        return self._combine(Connective.OR, tuple(operands), depth=1)

    def negation(self, formula: Formula, depth: int = 1) -> Formula:
        if formula not in self._negations:
            self._negations[formula] = self._negate(formula, depth)
        return self._negations[formula]

    def _negate(self, formula: Formula, depth: int) -> Formula:
        if depth < _MAX_DEPTH and formula.connective in _DUAL:
            operands = [self.negation(operand, depth + 1) for operand in formula.operands]
            return self._combine(_DUAL[formula.connective], operands, depth + 1)
        if depth < _MAX_DEPTH and formula.connective is Connective.NOT:
            return formula.operands[0]
        return self._make(Connective.NOT, (formula,))

    def _combine(self, connective: Connective, operands: Sequence[Formula], depth: int) -> Formula:
        if depth >= _MAX_DEPTH:
            return self._joined(connective, operands)
        terms, present = _flatten(connective, operands)
        if len(terms) == 1:
            return terms[0]
        # Terms pile up along a chain of loops, so they are handled by whole sets.
        for term in itertools.filterfalse(self._negations.__contains__, terms):
            self.negation(term, depth + 1)
        negated = set(map(self._negations.__getitem__, terms))
        opened = (part.operands for part in negated & self._with[connective])
        if not present.isdisjoint(negated) or any(map(present.issuperset, opened)):
            return self.false if connective is Connective.AND else self.true
        if connective is Connective.AND:
            terms = self._leave_loops(terms, negated)
        return self._factor(connective, terms, depth)

    def _leave_loops(self, terms: list[Formula], negated: set[Formula]) -> list[Formula]:
        """A recurrence AND NOT its step is its start: an Exit is as alive as the loop's entry."""
        loops = filter(self._with[Connective.RECURRENCE].__contains__, terms)
        ended = [loop for loop in loops if loop.operands[1] in negated]
        if not ended:
            return terms
        spent = {*ended, *(self.negation(term.operands[1]) for term in ended)}
        return [term for term in terms if term not in spent] + [term.operands[0] for term in ended]

    def _factor(self, connective: Connective, terms: list[Formula], depth: int) -> Formula:
        """(a AND b) OR (a AND c) becomes a AND (b OR c), and likewise for the dual."""
        dual = _DUAL[connective]
        if not terms or any(term.connective is not dual for term in terms):
            return self._joined(connective, terms)
        common = [part for part in terms[0].operands if all(part in t.operands for t in terms)]
        if not common:
            return self._joined(connective, terms)
        rests = [
            self._combine(dual, [part for part in term.operands if part not in common], depth + 1)
            for term in terms
        ]
        return self._combine(
            dual, [self._combine(connective, rests, depth + 1), *common], depth + 1
        )

    def _joined(self, connective: Connective, operands: Iterable[Formula]) -> Formula:
        return self._make(connective, tuple(sorted(operands, key=attrgetter("serial"))))

    def _make(self, connective: Connective, parts: tuple[Formula, ...], label: str = "") -> Formula:
        key = connective, parts, label
        fresh = Formula(connective, parts, label, serial=len(self._formulas))
        formula = self._formulas.setdefault(key, fresh)
        self._with[connective].add(formula)
        return formula


def _flatten(
    connective: Connective, operands: Sequence[Formula]
) -> tuple[list[Formula], set[Formula]]:
    """The distinct terms after opening one level of the same connective, and all that was met.

    What was met before is skipped, not opened, so the result depends on the operands' order:
    `true AND (true AND a)` gives `a`, but `(true AND a) AND true` stays `true AND a`.
    """
    terms: list[Formula] = []
    met: set[Formula] = set()
    for operand in operands:
        if operand not in met:
            parts = operand.operands if operand.connective is connective else (operand,)
            terms += itertools.filterfalse(met.__contains__, dict.fromkeys(parts))
            met.update(parts, (operand,))
    return terms, met
