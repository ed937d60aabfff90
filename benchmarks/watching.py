"""What watching costs a training run, and how large its recording gets.

    python benchmarks/watching.py --tf-python PYTHON [--repeats 3]

`training` has 200 variables and a compiled step of about 20 ms, on batches of four lengths, and
runs for over a minute. `calls` makes a million calls of a tiny compiled function. Each time is a
whole process, the verdict included. The two sides take turns, and each figure is a median.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

JITSCOPE = Path(sys.executable).with_name("jitscope")
TRAINING = """
import sys, time
import tensorflow as tf

layers = [(tf.Variable(tf.eye(64)), tf.Variable(tf.zeros(64))) for _ in range(100)]
variables = [variable for layer in layers for variable in layer]

@tf.function(jit_compile=True, reduce_retracing=True)
def step(x):
    with tf.GradientTape() as tape:
        for weights, bias in layers:
            x = tf.tanh(x @ weights + bias)
        loss = tf.reduce_mean(x * x)
    for variable, gradient in zip(variables, tape.gradient(loss, variables)):
        variable.assign_sub(1e-6 * gradient)
    return loss

rows, steps = map(int, sys.argv[1:])
batches = [tf.ones([rows + 8 * n, 64]) for n in range(4)]
for batch in batches:
    step(batch)
started = time.perf_counter()
for number in range(steps):
    float(step(batches[number % 4]))
print(f"{1000 * (time.perf_counter() - started) / steps:.1f} ms a step")
"""
CALLS = """
import tensorflow as tf

step = tf.function(lambda x: x + 1, jit_compile=True)
batches = [tf.ones([n]) for n in range(1, 5)]
for number in range(1_000_000):
    step(batches[number % 4])
"""


def timed(*command):
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return time.perf_counter() - started, done.stdout.strip()


def compare(name, script, arguments, args):
    with tempfile.TemporaryDirectory() as scratch:
        folder, path = Path(scratch, "recording"), Path(scratch, "program.py")
        path.write_text(script)
        command = [args.tf_python, path, *arguments]
        turns = [
            (timed(*command), timed(JITSCOPE, "watch", "-o", folder, "--", *command))
            for _ in range(args.repeats)
        ]
        size = sum(file.stat().st_size for file in folder.iterdir())
    plain, watched = (
        statistics.median(run[0] for run in side) for side in zip(*turns, strict=True)
    )
    times = f"{plain:.1f} s plain, {watched:.1f} s watched, {watched / plain:.2f}"
    print(f"{name}: {times}; {size / 1e6:.3f} MB recorded. {turns[-1][0][1]}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tf-python", default=os.environ.get("JITSCOPE_TF_PYTHON"))
    parser.add_argument("--only", choices=("training", "calls"))
    parser.add_argument("--rows", type=int, default=440, help="sets the time of a step")
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if not args.tf_python:
        parser.error("give --tf-python, a Python that has tensorflow-cpu")
    if args.only != "calls":
        compare("training", TRAINING, [args.rows, args.steps], args)
    if args.only != "training":
        compare("calls", CALLS, [], args)


if __name__ == "__main__":
    main()
