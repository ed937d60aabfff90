"""Every pass and pipeline, by name."""

import importlib

from ..graph import JitscopeError
from .base import Pass

_BUILT_IN = {
    "prune": "prune",
    "lower-control-flow": "lower_control_flow",
    "clone-constants": "clone_constants",
    "frames": "show_frames",
    "must-be-const": "show_must_be_const",
    "cluster": "cluster",
    "increase-dynamism": "increase_dynamism",
    "decluster": "decluster",
    "cluster-all": "cluster_all",
    "inline-calls": "inline_calls",
    "keep-inputs": "keep_inputs",
    "dynamic-windows": "dynamic_windows",
    "hoist-shape-math": "hoist_shape_math",
    "keep-checks": "keep_checks",
    "bound-shapes": "bound_shapes",
    "specialize": "specialize",
    "constant-arguments": "constant_arguments",
    "dynamic-conditional": "dynamic_conditional",
    "pad-dynamic": "pad_dynamic",
    "space-to-batch": "space_to_batch",
}
"""The module whose `PASS` each name stands for. It is imported on first use."""

_registered: dict[str, Pass] = {}

_PREPARE = ("prune", "lower-control-flow", "clone-constants", "frames", "must-be-const")
_JIT_COMPILE = ("prune", "frames", "must-be-const", "cluster-all")
REWRITES = ("dynamic-windows", "hoist-shape-math", "bound-shapes")
"""The passes that make a fix."""
PIPELINES = {
    "tensorflow": (*_PREPARE, "cluster", "increase-dynamism", "decluster"),
    "jit-compile": _JIT_COMPILE,
    "fix": (*_PREPARE, "cluster", *REWRITES),
    "fix-jit-compile": (*_JIT_COMPILE, *REWRITES),
}
FIXES = {"tensorflow": "fix", "jit-compile": "fix-jit-compile"}
"""For each way in which TensorFlow compiles, the pipeline that improves on it."""
ORIGINALS = {fix: original for original, fix in FIXES.items()}
CLUSTERING = ("cluster", "cluster-all")
COMPILE_TIME = ("specialize", "constant-arguments", "dynamic-conditional", "pad-dynamic")
"""These run on every cluster. Other compile-time passes follow them, when they are named."""


def pass_names() -> list[str]:
    return [*_BUILT_IN, *_registered]


def find_pass(name: str) -> Pass:
    if name in _registered:
        return _registered[name]
    if name not in _BUILT_IN:
        raise JitscopeError(f"There is no pass '{name}'. Choose from {', '.join(pass_names())}.")
    found: Pass = importlib.import_module(f".{_BUILT_IN[name]}", __package__).PASS
    return found


def register(step: Pass) -> None:
    """Adds a user's pass, or replaces an earlier one of theirs."""
    if step.name in _BUILT_IN:
        raise JitscopeError(f"'{step.name}' is a built-in pass. Choose another name.")
    _registered[step.name] = step
