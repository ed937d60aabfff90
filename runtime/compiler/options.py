"""How hard XLA's CPU backend works on a cluster. Accelerators keep XLA's defaults."""

from typing import Any

import jax

TINY = 10_000
"""Elements touched in a call. Below this, optimising the machine code costs more than hundreds
of calls would win back."""

_CPU_TUNING: dict[str, Any] = {
    # The older emitters give code as fast as that of the MLIR ones, in half the time.
    "xla_cpu_use_fusion_emitters": False,
    # Splitting a module as small as a cluster's only repeats LLVM's set-up.
    "xla_cpu_parallel_codegen_split_count": 1,
}


def compile_lowered(
    lowered: jax.stages.Lowered, platform: str, quickly: bool
) -> jax.stages.Compiled:
    """XLA's options come and go, and only a compilation tells which it knows.

    JAX counts a refused one too, so after the first refusal the process does without the tuning.
    """
    if platform != "cpu":
        return lowered.compile()
    level: dict[str, Any] = {"xla_backend_optimization_level": 0 if quickly else 1}
    try:
        return lowered.compile(level | _CPU_TUNING)
    except jax.errors.JaxRuntimeError as error:
        if not any(name in str(error) for name in _CPU_TUNING):
            raise
        _CPU_TUNING.clear()
        return lowered.compile(level)
