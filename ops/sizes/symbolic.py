"""Arithmetic on sizes that folds what it can, and the interval arithmetic that bounds them.

A comparison is a size too: 1 if it holds, else 0.
"""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

from .polynomials import (
    Atom,
    End,
    Interval,
    Polynomial,
    Size,
    SizeSource,
    all_atoms,
    as_atom,
    fingerprint,
    from_terms,
    is_fixed,
    of_atom,
    product,
    terms_of,
    total,
)

NATURAL = Interval(0, math.inf)


def fixed(source: SizeSource, within: Interval = NATURAL, origin: str = "") -> Size:
    """An integer that XLA will know while compiling."""
    return of_atom(Atom(fingerprint(source), "read", (), within, None, source, origin))


def varying(source: SizeSource, within: Interval, origin: str = "") -> Size:
    """An integer that is known only at run time. Its limits must be fixed."""
    numbers = Interval(_numbers(within.lower).lower, _numbers(within.upper).upper)
    return of_atom(Atom(fingerprint(source, within), "read", (), numbers, within, source, origin))


def value_range(size: Size) -> tuple[float, float]:
    """The least and the greatest number that it can be, in any compilation."""
    if isinstance(size, int):
        return size, size
    lower, upper = _sum_interval(size, lambda atom: atom.range)
    assert not isinstance(lower, Polynomial) and not isinstance(upper, Polynomial)
    return lower, upper


def limits(size: Size) -> Interval:
    """The least and the greatest that it can be, as fixed sizes."""
    if is_fixed(size):
        return Interval(size, size)
    return _sum_interval(size, lambda atom: atom.limits or Interval(of_atom(atom), of_atom(atom)))


def upper_bound(size: Size) -> Size | None:
    upper = limits(size).upper
    return None if isinstance(upper, float) else upper


def never_exceeds(a: Size, b: Size) -> bool:
    """Whether a <= b can be proved."""
    if b in _operands(a, "min") or a in _operands(b, "max"):
        return True
    gap = b - a
    return value_range(gap)[0] >= 0 or (not is_fixed(gap) and _is_natural(limits(gap).lower))


def minimum(a: Size, b: Size) -> Size:
    if never_exceeds(a, b):
        return a
    return b if never_exceeds(b, a) else _combine("min", *sorted((a, b), key=repr))


def maximum(a: Size, b: Size) -> Size:
    if never_exceeds(b, a):
        return a
    return b if never_exceeds(a, b) else _combine("max", *sorted((a, b), key=repr))


def clip(size: Size, lower: Size, upper: Size) -> Size:
    return minimum(maximum(size, lower), upper)


def less(a: Size, b: Size) -> Size:
    if never_exceeds(a + 1, b):
        return 1
    return 0 if never_exceeds(b, a) else _combine("<", a, b)


def at_most(a: Size, b: Size) -> Size:
    return less(a - 1, b) if isinstance(a, int) else less(a, b + 1)


def equal(a: Size, b: Size) -> Size:
    if a == b:
        return 1
    apart = never_exceeds(a + 1, b) or never_exceeds(b + 1, a)
    return 0 if apart else _combine("==", *sorted((a, b), key=repr))


def select(condition: Size, a: Size, b: Size) -> Size:
    if isinstance(condition, int) or a == b:
        return a if condition else b
    return _combine("select", condition, a, b)


def floor_div(a: Size, b: Size) -> Size:
    """The quotient, for a divisor that is not negative. A divisor of 0 counts as 1."""
    quotient, rest = _divide_terms(a, b)
    if isinstance(rest, int) and isinstance(b, int):
        return quotient + rest // max(b, 1)
    if rest == 0:
        return quotient
    return quotient + _combine("//", rest, maximum(b, 1))


def ceil_div(a: Size, b: Size) -> Size:
    return floor_div(a + b - 1, b)


def floor_mod(a: Size, b: Size) -> Size:
    """The remainder, for a divisor that is not negative. A divisor of 0 counts as 1."""
    rest = _divide_terms(a, b)[1]
    if isinstance(rest, int) and isinstance(b, int):
        return rest % max(b, 1)
    return 0 if rest == 0 else _combine("%", rest, maximum(b, 1))


OPERATIONS: Mapping[str, Callable[..., Size]] = {
    "min": minimum,
    "max": maximum,
    "<": less,
    "==": equal,
    "select": select,
    "//": floor_div,
    "%": floor_mod,
}


def evaluate(size: Size, read: Callable[[SizeSource], int]) -> int:
    """Its value in one call, given the integers that the graph held."""
    value = substituted(size, read)
    assert isinstance(value, int)
    return value


def substituted(size: Size, read: Callable[[SizeSource], Size]) -> Size:
    """The same formula of other sizes."""
    values: dict[Atom, Size] = {}

    def value_of(item: Size) -> Size:
        return total(n * product(values[atom] for atom in atoms) for atoms, n in terms_of(item))

    for atom in all_atoms([size]):
        operands = map(value_of, atom.operands)
        values[atom] = read(atom.source) if atom.source else OPERATIONS[atom.kind](*operands)
    return value_of(size)


def _operands(size: Size, kind: str) -> tuple[Size, ...]:
    atom = as_atom(size)
    return atom.operands if atom and atom.kind == kind else ()


def _divide_terms(a: Size, b: Size) -> tuple[Size, Size]:
    """Splits `a` into quotient * b + rest, as far as its terms show."""
    if a == b != 0:
        return 1, 0
    (divisor, scale), *others = terms_of(b)
    if others or scale <= 0:
        return 0, a
    whole = []
    for atoms, factor in terms_of(a):
        if factor % scale == 0 and all(atoms.count(d) >= divisor.count(d) for d in divisor):
            left = list(atoms)
            for atom in divisor:
                left.remove(atom)
            whole.append((tuple(left), factor // scale))
    quotient = from_terms(whole)
    return quotient, a - quotient * b


def _combine(kind: str, *operands: Size) -> Size:
    rule = _INTERVALS[kind]
    numbers = rule(*map(_numbers, operands))
    if isinstance(numbers.lower, int) and numbers.lower == numbers.upper:
        return numbers.lower
    within = None if all(map(is_fixed, operands)) else rule(*map(limits, operands))
    return of_atom(Atom(fingerprint(kind, operands), kind, operands, numbers, within))


def _numbers(end: End) -> Interval:
    return Interval(*value_range(end)) if isinstance(end, Polynomial) else Interval(end, end)


def _is_natural(end: End) -> bool:
    return not isinstance(end, float) and value_range(end)[0] >= 0


def _sum_interval(size: Size, interval_of: Callable[[Atom], Interval]) -> Interval:
    lower: End = 0
    upper: End = 0
    for atoms, factor in terms_of(size):
        term = functools.reduce(_product, map(interval_of, atoms), Interval(1, 1))
        low, high = term if factor >= 0 else term[::-1]
        lower, upper = _plus(lower, _times(low, factor)), _plus(upper, _times(high, factor))
    return Interval(lower, upper)


def _plus(a: End, b: End) -> End:
    return a if isinstance(a, float) else b if isinstance(b, float) else a + b


def _times(a: End, b: End) -> End:
    """An infinity may meet only a number, or a size that is not negative."""
    if not isinstance(a, float) and not isinstance(b, float):
        return a * b
    return 0 if 0 in (a, b) else math.prod(1.0 if isinstance(x, Polynomial) else x for x in (a, b))


def _least(a: End, b: End) -> End:
    if isinstance(a, float) or isinstance(b, float):
        return a if a == -math.inf or b == math.inf else b
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else minimum(a, b)


def _greatest(a: End, b: End) -> End:
    if isinstance(a, float) or isinstance(b, float):
        return a if a == math.inf or b == -math.inf else b
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else maximum(a, b)


def _product(a: Interval, b: Interval) -> Interval:
    if a == (1, 1):
        return b
    if _is_natural(a.lower) and _is_natural(b.lower):
        return Interval(_times(a.lower, b.lower), _times(a.upper, b.upper))
    for side, scale in ((a, b), (b, a)):
        if _is_natural(scale.lower) and not isinstance(scale.upper, float):
            lower = functools.reduce(_least, (_times(side.lower, end) for end in scale))
            return Interval(
                lower, functools.reduce(_greatest, (_times(side.upper, e) for e in scale))
            )
    if any(isinstance(end, float) for end in (*a, *b)):
        return Interval()
    corners = [_times(x, y) for x in a for y in b]
    return Interval(functools.reduce(_least, corners), functools.reduce(_greatest, corners))


def _quotient(a: Interval, b: Interval) -> Interval:
    def over(x: End, y: End) -> End:
        if isinstance(x, float):
            return x
        # Over a huge divisor, only the sign is left.
        return -less(x, 0) if isinstance(y, float) else floor_div(x, y)

    if _is_natural(a.lower):
        return Interval(over(a.lower, b.upper), over(a.upper, b.lower))
    lower = _least(over(a.lower, b.lower), over(a.lower, b.upper))
    return Interval(lower, _greatest(over(a.upper, b.lower), over(a.upper, b.upper)))


def _comparison(a: Interval, b: Interval) -> Interval:
    def holds(x: End, y: End, unknown: int) -> Size:
        return unknown if isinstance(x, float) or isinstance(y, float) else less(x, y)

    return Interval(holds(a.upper, b.lower, 0), holds(a.lower, b.upper, 1))


def _choice(condition: Interval, a: Interval, b: Interval) -> Interval:
    def end(first: End, second: End, either: Any) -> End:
        always, ever = condition
        if any(isinstance(x, float) for x in (first, second, always, ever)):
            return either  # type: ignore[no-any-return]
        return select(always, first, select(ever, either, second))  # type: ignore[arg-type]

    return Interval(
        end(a.lower, b.lower, _least(a.lower, b.lower)),
        end(a.upper, b.upper, _greatest(a.upper, b.upper)),
    )


_INTERVALS: Mapping[str, Callable[..., Interval]] = {
    "min": lambda a, b: Interval(*map(_least, a, b)),
    "max": lambda a, b: Interval(*map(_greatest, a, b)),
    "<": _comparison,
    "==": lambda a, b: Interval(0, 1),
    "select": _choice,
    "//": _quotient,
    "%": lambda a, b: Interval(0, _plus(b.upper, -1)),
}


def is_comparison(size: Size) -> bool:
    atom = as_atom(size)
    return atom is not None and atom.kind in ("<", "==")
