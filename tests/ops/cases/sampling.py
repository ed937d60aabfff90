import numpy as np

from jitscope.graph import DType
from support.op_cases import array, case, const, floats

SEED = const(array([7, -3], "i32"))
STATE = (array([2**63 + 5], "u64"), const(np.array([2**64 - 1, 9], np.uint64)), 1)
FIXED_STATE = (const(STATE[0]), *STATE[1:])
SEEDED = {"seed": 11, "seed2": 2**40}
# These use other algorithms than TensorFlow's; tests/ops/test_sampling.py checks their values.
OWN_VALUES = {"compared": 0}

CASES = [
    case("StatelessRandomUniformV2", [2, 3], *STATE),
    *(case("StatelessRandomUniform", [5], SEED, dtype=d) for d in [DType.HALF, DType.DOUBLE]),
    case("StatelessRandomUniform", [0, 2], SEED),
    case("StatelessRandomNormal", [5], SEED),
    case("StatelessRandomNormalV2", [3], *FIXED_STATE, dtype=DType.DOUBLE),
    case("StatelessRandomUniformInt", [5], SEED, array(-4, "i32"), 100),
    case("StatelessRandomUniformInt", [5], SEED, array(4, "i32"), 4, fails=True),
    case("StatelessRandomUniformIntV2", [3], *FIXED_STATE, array(-(2**40), "i64"), 5),
    case("StatelessRandomUniformFullInt", [3], SEED, dtype=DType.INT32),
    case("StatelessRandomUniformFullIntV2", [3], *FIXED_STATE),
    case("StatelessRandomGetKeyCounter", SEED.value),
    case("StatelessRandomGetKeyCounterAlg", SEED),
    case("StatelessRandomGetAlg"),
    case("RandomUniform", [2, 3], dtype=DType.FLOAT, **SEEDED),
    case("RandomStandardNormal", [3], dtype=DType.FLOAT, **SEEDED),
    case("RandomUniformInt", [3], array(0, "i32"), 10, **SEEDED),
    case("TruncatedNormal", [3], dtype=DType.FLOAT, **SEEDED, **OWN_VALUES),
    case("StatelessTruncatedNormal", [3], SEED, **OWN_VALUES),
    case("StatelessTruncatedNormalV2", [3], *FIXED_STATE, **OWN_VALUES),
    case("Multinomial", array([[0, 99, 0], [99, 0, 0]]), 3, **SEEDED),
    case("StatelessMultinomial", array([[0, 0, 99]]), 2, SEED, output_dtype=DType.INT32),
    case("RandomShuffle", floats(1, 3), **SEEDED),
    case("ParameterizedTruncatedNormal", [2, 3], array([0, 9]), 1.0, -1.0, 12.0, **OWN_VALUES),
    case("StatelessParameterizedTruncatedNormal", [3], SEED, 0.0, 1.0, -1.0, 2.0, **OWN_VALUES),
    case("StochasticCastToInt", array([-3, 0, 5, 1e4]), *STATE, Tout=DType.INT8, through_xla=True),
]
