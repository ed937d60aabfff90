"""A run's figures as the commands report them."""

import dataclasses
from typing import Any

from ..graph.wording import listed
from ..runtime.results import Cause, RunResult

_TIMES = ("compile_s", "run_s", "xla_s", "cluster_s", "host_s")


def run_as_json(result: RunResult) -> dict[str, Any]:
    steps = [
        {
            "compilations": step.compilations,
            "fallbacks": step.fallbacks,
            "causes": [dataclasses.asdict(item.cause) for item in step.compiled],
            **{name: getattr(step, name) for name in _TIMES},
            "padding_share": step.padding_share,
        }
        for step in result.steps
    ]
    return {
        "device": result.device,
        "compilations": result.compilations,
        "other_compilations": result.other_compilations,
        "fallbacks": result.fallbacks,
        **{name: getattr(result, name) for name in (*_TIMES, "jitscope_s", "total_s")},
        "compiled_ops": dict(result.compiled_ops),
        "warnings": list(result.warnings),
        "steps": steps,
    }


def describe_cause(cause: Cause) -> str:
    if not cause.changes:
        return f"{cause.cluster}: first call"
    change = cause.changes[0]
    origin = f", from {listed(cause.inputs)}" if cause.inputs else ""
    what = f"{change.kind} of {change.tensor}, {change.before} → {change.after}"
    return f"{cause.cluster}: {what}{origin}"
