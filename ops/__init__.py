"""What each op does, by family. Every module here registers its rules when it is imported."""

import importlib
import pkgutil

from .context import Array, Known, NodeContext, OpContext
from .registry import EVALUATIONS, SHAPE_RULES, evaluate, infer

__all__ = [
    "EVALUATIONS",
    "SHAPE_RULES",
    "Array",
    "Known",
    "NodeContext",
    "OpContext",
    "evaluate",
    "infer",
]

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
