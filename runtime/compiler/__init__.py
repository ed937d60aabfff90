"""Lowers a specialised cluster to JAX and compiles it. Importing this package loads JAX."""

from .executable import Compiler, Executable

__all__ = ["Compiler", "Executable"]
