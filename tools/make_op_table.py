"""Writes the table in docs/ops.md from the rules that are registered."""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

from jitscope.graph.facts import xla_ops
from jitscope.ops import EVALUATIONS
from jitscope.runtime.executor.interpreter import EXECUTOR_OPS

PAGE = Path(__file__).resolve().parents[1] / "docs" / "ops.md"
MARKER = "<!-- tools/make_op_table.py writes everything below. -->\n"


def table() -> str:
    families = defaultdict(list)
    for op, evaluation in sorted(EVALUATIONS.items()):
        module = evaluation.rule.__module__.removeprefix("jitscope.ops.").replace(".", "/")
        families[module].append(f"{op}†" if evaluation.host_only else op)
    rows = [
        f"| [{module}](../ops/{module}.py) | {', '.join(ops)} |"
        for module, ops in sorted(families.items())
    ]
    heading = (
        f"{len(EVALUATIONS)} ops have a rule. † marks those whose rule is for the host alone. "
    )
    heading += "A cluster rewrites or lowers those on variables and TensorLists in its own way."
    lacking = [op for op in xla_ops() if op not in EVALUATIONS and op not in EXECUTOR_OPS]
    coverage = (
        f"jitscope runs **{len(xla_ops()) - len(lacking)} of the {len(xla_ops())}** ops that have "
        "an XLA kernel, those that the runtime handles included, and each is tested against "
        "TensorFlow's recorded answers. The others need several devices, native code, "
        "differentiation or ahead-of-time compilation, or fail in TensorFlow itself: "
        f"{', '.join(lacking)}."
    )
    return "\n".join(["", coverage, "", heading, "", "| Family | Ops |", "|---|---|", *rows, ""])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only say whether the page is current")
    checking = parser.parse_args().check
    page = PAGE.read_text(encoding="utf-8")
    current = page.partition(MARKER)[0] + MARKER + table()
    if not checking:
        PAGE.write_text(current, encoding="utf-8")
    elif page != current:
        print("docs/ops.md is out of date: run tools/make_op_table.py", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
