"""What padding rules are made of. They turn an op on bounded tensors into ops on static buffers.

A bounded axis has an *extent*, which is the buffer's length and is known while compiling, and a
*size*, which is known at run time. Real cells come first; the rest is padding, of any content.
"""

from .buffers import Buffer, Dimension
from .context import PadContext, pads

__all__ = ["Buffer", "Dimension", "PadContext", "pads"]
