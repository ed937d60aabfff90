"""Stabilizes the random functions of `random_functions.py`, and prints what became of each.

    python stabilized_functions.py SEED...

A call counts only if the original gives what TensorFlow gives without XLA, whose own bounded
shapes are at times wrong. Each seed is printed first, since XLA may end the process.
"""

import runpy
import sys
import warnings
from pathlib import Path

import numpy as np
import tensorflow as tf

import jitscope

Writer = runpy.run_path(str(Path(__file__).with_name("random_functions.py")))["Writer"]
CALLS = [(6, 2), (4, 3), (7, 1)]
SPECS = [tf.TensorSpec([None]), tf.TensorSpec([], tf.int32)]


def is_close(got, want):
    return got.shape == want.shape and np.allclose(got, want, 1e-3, 1e-4, equal_nan=True)


def outcome(seed):
    def function(x, n):
        return Writer(seed, [n]).block(x)

    plain, original = (
        tf.function(function, SPECS, autograph=False, jit_compile=flag) for flag in (False, True)
    )
    stable, answered = jitscope.stabilize(original, bounds="x:0=9"), False
    for length, n in CALLS:
        call = np.random.default_rng(seed).standard_normal(length, np.float32), np.int32(n)
        try:
            want = plain(*call)
            if not is_close(original(*call), want):
                continue
        except (tf.errors.OpError, ValueError, TypeError, LookupError, AssertionError):
            continue
        try:
            got, answered = stable(*call), True
        except tf.errors.OpError as error:
            return f"wrong: {' '.join(error.message.split())[-200:]}"
        if not is_close(got, want):
            return f"wrong: {got} for {want}"
    if reason := stable.stabilization.fallback:
        return f"left: {reason}"
    return "padded" if answered else "refused"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for number in map(int, sys.argv[1:]):
        print(number, end=" ", flush=True)
        print(" ".join(outcome(number).split()), flush=True)
