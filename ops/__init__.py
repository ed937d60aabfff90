"""What each op does, by family. Every public module here registers its rules as it is imported."""

import importlib
import pkgutil

from .core import AbstractValue, Array, NodeContext, OpContext, Trait
from .core.registry import EVALUATIONS, SHAPE_RULES, evaluate, infer
from .core.traits import has_trait, ops_with

__all__ = [
    "EVALUATIONS",
    "SHAPE_RULES",
    "AbstractValue",
    "Array",
    "NodeContext",
    "OpContext",
    "Trait",
    "evaluate",
    "has_trait",
    "infer",
    "ops_with",
]

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    if "._" not in _module.name:
        importlib.import_module(_module.name)
