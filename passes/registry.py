"""Every pass and pipeline, by name."""

import importlib

from ..graph import JitscopeError
from .base import Pass

_BUILT_IN = {
    "prune": "tensorflow.prune",
    "lower-control-flow": "tensorflow.lower_control_flow",
    "clone-constants": "tensorflow.clone_constants",
    "frames": "tensorflow.show_frames",
    "must-be-const": "tensorflow.show_must_be_const",
    "cluster": "tensorflow.cluster",
    "increase-dynamism": "tensorflow.increase_dynamism",
    "decluster": "tensorflow.decluster",
    "cluster-all": "tensorflow.cluster_all",
    "cluster-marked": "tensorflow.cluster_marked",
    "inline-calls": "fix.inline_calls",
    "keep-inputs": "fix.keep_inputs",
    "dynamic-windows": "fix.dynamic_windows",
    "hoist-shape-math": "fix.hoist_shape_math",
    "keep-checks": "fix.keep_checks",
    "bound-shapes": "fix.bound_shapes",
    "specialize": "xla.specialize",
    "constant-arguments": "xla.constant_arguments",
    "dynamic-conditional": "xla.dynamic_conditional",
    "pad-dynamic": "xla.pad_dynamic",
    "space-to-batch": "xla.space_to_batch",
}
"""The module whose `PASS` each name stands for. It is imported on first use."""

_registered: dict[str, Pass] = {}

_PREPARE = ("prune", "lower-control-flow", "clone-constants", "frames", "must-be-const")
_JIT_COMPILE = ("prune", "frames", "must-be-const", "cluster-all")
_MARKED = ("prune", "lower-control-flow", "frames", "must-be-const", "cluster-marked")
REWRITES = ("dynamic-windows", "hoist-shape-math", "bound-shapes")
"""The passes that make a fix."""
PIPELINES = {
    "tensorflow": (*_PREPARE, "cluster", "increase-dynamism", "decluster"),
    "jit-compile": _JIT_COMPILE,
    "marked": _MARKED,
    "fix": (*_PREPARE, "cluster", *REWRITES),
    "fix-jit-compile": (*_JIT_COMPILE, *REWRITES),
    "fix-marked": (*_MARKED, *REWRITES),
}
FIXES = {"tensorflow": "fix", "jit-compile": "fix-jit-compile", "marked": "fix-marked"}
"""For each way in which TensorFlow compiles, the pipeline that improves on it."""
ORIGINALS = {fix: original for original, fix in FIXES.items()}
TARGETS = ("cpu", "gpu")
"""The machines that `cluster` can cluster for."""
CLUSTERING = ("cluster", "cluster-all", "cluster-marked")
COMPILE_TIME = ("specialize", "constant-arguments", "dynamic-conditional", "pad-dynamic")
"""The passes that run on every cluster. Others follow them, when they are named."""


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
