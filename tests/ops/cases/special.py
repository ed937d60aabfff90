from math import inf, nan

from support.op_cases import array, case, floats

BESSELS = ["I0", "I0e", "I1", "I1e", "J0", "J1", "K0", "K0e", "K1", "K1e", "Y0", "Y1"]
POSITIVE = floats(4, low=0.2, high=5)

CASES = [
    *(case(op, array([0, 0.3, -1.5, 4, inf, -inf, nan])) for op in ["Erf", "Erfc"]),
    *(case("Erfc", floats(4, dtype=dtype)) for dtype in ["f16", "bf16", "f64"]),
    *(case(op, array([0, 0.1, 0.5, 0.99, 1])) for op in ["Erfinv", "Ndtri"]),
    *(case(op, array([0, 0.3, 1, -1.5, -2, 20])) for op in ["Lgamma", "Digamma"]),
    *(case(f"Bessel{name}", POSITIVE) for name in BESSELS),
    *(case(op, POSITIVE) for op in ["Dawsn", "Expint", "Spence"]),
    *(case(op, array([[1.5], [3]]), POSITIVE) for op in ["Igamma", "Igammac", "Zeta"]),
    case("Polygamma", array([[0], [2], [1.5]]), POSITIVE),
    case("Betainc", POSITIVE, POSITIVE[::-1], floats(4, low=0, high=1)),
    case("Erf", floats(0)),
    case("IgammaGradA", floats(2, 3, low=0.5, high=4), floats(3, low=0.1, high=5)),
    case("RandomGammaGrad", floats(3, low=0.5, high=4), floats(3, low=0.1, high=5)),
]
