"""XLA's own files: one module's text, and the folder that `--xla_dump_to` writes."""

from .dumps import DumpedModule, DumpStep, XlaDump, is_dump_file, read_xla_dump
from .files import HloFile, is_hlo

HLO_TAKES_NO_OPTIONS = (
    "HLO is compiled already, so it takes no workload and no passes. Leave them out."
)

__all__ = [
    "HLO_TAKES_NO_OPTIONS",
    "DumpStep",
    "DumpedModule",
    "HloFile",
    "XlaDump",
    "is_dump_file",
    "is_hlo",
    "read_xla_dump",
]
