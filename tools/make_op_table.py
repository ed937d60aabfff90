"""Prints the ops that jitscope runs, by family, and those with an XLA kernel that it lacks."""

from collections import defaultdict

from jitscope.graph.facts import xla_ops
from jitscope.ops import EVALUATIONS
from jitscope.runtime.executor.interpreter import EXECUTOR_OPS


def main() -> None:
    compilable = set(xla_ops())
    families = defaultdict(list, {"the executor": sorted(EXECUTOR_OPS)})
    for op, evaluation in sorted(EVALUATIONS.items()):
        module = evaluation.rule.__module__.removeprefix("jitscope.").replace(".", "/")
        families[f"{module}.py"].append(op)
    lacking = sorted(compilable.difference(EVALUATIONS, EXECUTOR_OPS))

    print("| family | ops (* has no XLA kernel) |\n|---|---|")
    for family, ops in sorted(families.items()):
        print(f"| {family} | {', '.join(op if op in compilable else f'{op}*' for op in ops)} |")
    print(
        f"\njitscope runs {len(compilable) - len(lacking)} of the {len(compilable)} ops that have "
        f"an XLA kernel. It lacks {', '.join(lacking)}."
    )


if __name__ == "__main__":
    main()
