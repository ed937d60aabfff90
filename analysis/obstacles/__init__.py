"""Whether TensorFlow can compile a cluster with XLA, and each obstacle if it cannot.

This follows TensorFlow's kernels, limits included. The padding rules, with which jitscope itself
runs a cluster, can do more.
"""

from .border import border_obstacles, kernel_obstacles
from .records import CompileError, Judgement, Obstacle, ObstacleKind
from .walk import depends_on_sizes, judge

__all__ = [
    "CompileError",
    "Judgement",
    "Obstacle",
    "ObstacleKind",
    "border_obstacles",
    "depends_on_sizes",
    "judge",
    "kernel_obstacles",
]
