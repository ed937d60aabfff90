"""How hard XLA's CPU backend works on a cluster. Accelerators keep XLA's defaults."""

import re
from typing import Any

import jax

_TINY = 100_000
"""Elements touched in a call. Below this, optimising the machine code costs more than hundreds
of calls would win back."""

_CPU_OPTIONS: dict[str, Any] = {
    # The older emitters give code as fast as that of the MLIR ones, in half the time.
    "xla_cpu_use_fusion_emitters": False,
    # Splitting a module as small as a cluster's only repeats LLVM's set-up.
    "xla_cpu_parallel_codegen_split_count": 1,
}
_unknown: set[str] = set()
"""The options that this version of XLA has turned down."""


def compile_lowered(lowered: jax.stages.Lowered, platform: str, cells: int) -> jax.stages.Compiled:
    """XLA's options come and go, and it has no list of them, so an unknown one is dropped."""
    level = {"xla_backend_optimization_level": 0 if cells < _TINY else 1}
    wanted = _CPU_OPTIONS | level if platform == "cpu" else {}
    while True:
        options = {name: value for name, value in wanted.items() if name not in _unknown}
        try:
            return lowered.compile(options)
        except jax.errors.JaxRuntimeError as error:
            refused = options.keys() & re.findall(r"xla_\w+", str(error))
            if not refused:
                raise
            _unknown.update(refused)
