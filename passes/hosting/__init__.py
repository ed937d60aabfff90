"""Computes on the host, ahead of a cluster, integers that the cluster used to compute itself."""

from .host import Host, NeedsSplit
from .integers import Integer, Integers
from .rewrite import Rewrite

__all__ = ["Host", "Integer", "Integers", "NeedsSplit", "Rewrite"]
