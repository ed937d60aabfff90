"""Computes on the host, ahead of a cluster, integers that the cluster used to compute itself."""

from .host import Hoister, NeedsSplit
from .rewrite import Hoisting

__all__ = ["Hoister", "Hoisting", "NeedsSplit"]
