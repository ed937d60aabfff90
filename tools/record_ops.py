"""Records TensorFlow's answers to the cases in tests/ops/cases.

    JITSCOPE_TF_PYTHON=/path/to/python python tools/record_ops.py [FAMILY ...]

That Python needs only TensorFlow: it runs ask_tensorflow.py.
"""

import argparse
import os
import pickle
import subprocess
import sys
from pathlib import Path

from jitscope.formats import to_graphdef
from jitscope.formats.tensorflow.messages import GraphDef

TOOLS = Path(__file__).resolve().parent
sys.path.insert(0, str(TOOLS.parent / "tests"))

from support.op_cases import FAMILIES, GRAPHS, OpCase, answers_path, cases_of  # noqa: E402


def ask(python: str, cases: list[OpCase]) -> dict[str, bytes | str]:
    """By each case's key, a GraphDef of its outputs or TensorFlow's error."""
    questions = {c.key: (to_graphdef(c.graph).SerializeToString(), c.through_xla) for c in cases}
    # oneDNN's kernels are left out, since which of them run depends on the processor.
    settings = {"TF_ENABLE_ONEDNN_OPTS": "0", "TF_CPP_MIN_LOG_LEVEL": "3"}
    reply = subprocess.run(
        [python, TOOLS / "ask_tensorflow.py"],
        input=pickle.dumps(questions),
        stdout=subprocess.PIPE,
        env=os.environ | settings,
        check=True,
    )
    return dict(pickle.loads(reply.stdout))


def write(family: str, replies: dict[str, bytes | str]) -> int:
    """Returns how many cases fail against expectation, or do not fail when they should."""
    answers, surprises = GraphDef(), 0
    for case in {case.key: case for case in cases_of(family)}.values():
        reply = replies[case.key]
        if isinstance(reply, bytes):
            answers.MergeFromString(reply)
        else:
            answers.node.add(name=f"{case.key}/error", op="NoOp")
        if case.fails != isinstance(reply, str):
            print(f"{case}\n    {'does not fail' if case.fails else reply}")
            surprises += 1
    answers_path(family).write_bytes(answers.SerializeToString(deterministic=True))
    print(f"{family}: {len(cases_of(family))} cases, {surprises} surprises")
    return surprises


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    known = [*FAMILIES, GRAPHS]
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(known))
    families = parser.parse_args().families or known
    python = os.environ.get("JITSCOPE_TF_PYTHON")
    if not python:
        parser.error("set JITSCOPE_TF_PYTHON to a Python that has TensorFlow")
    if unknown := sorted(set(families) - set(known)):
        parser.error(f"no family is named {unknown[0]}")
    replies = ask(python, [case for family in families for case in cases_of(family)])
    return min(sum(write(family, replies) for family in families), 1)


if __name__ == "__main__":
    sys.exit(main())
