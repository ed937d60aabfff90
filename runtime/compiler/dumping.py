"""Compiles once more, only to have XLA write out each of its passes."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jax
from jax.experimental.compilation_cache import compilation_cache

from ...formats.files import children
from ...formats.hlo import XlaDump, read_xla_dump


def dump_compilation(lowered: jax.stages.Lowered) -> XlaDump:
    """The dump is held in memory. It has the passes that changed something."""
    with tempfile.TemporaryDirectory(prefix="jitscope-") as folder, _without_disk_cache():
        lowered.compile(compiler_options={"xla_dump_to": folder, "xla_dump_hlo_pass_re": ".*"})
        return read_xla_dump(Path(folder), children(Path(folder))).in_memory()


@contextlib.contextmanager
def _without_disk_cache() -> Iterator[None]:
    """A hit in JAX's persistent cache runs no pass. JAX reads the switch only after a reset."""

    def switch(is_on: bool) -> None:
        jax.config.update("jax_enable_compilation_cache", is_on)  # type: ignore[no-untyped-call]
        compilation_cache.reset_cache()

    was_on = jax.config.values["jax_enable_compilation_cache"]
    switch(False)
    try:
        yield
    finally:
        switch(was_on)
