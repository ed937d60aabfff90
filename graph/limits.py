"""How much jitscope takes in. `docs/formats.md` states the same figures."""

from .errors import JitscopeError

MAX_FILE_BYTES = 2 << 30
"""Protobuf's own limit, so TensorFlow writes no larger graph."""
MAX_TEXT_BYTES = 512 << 20
MAX_UNPACKED_BYTES = 16 << 30
"""All of a zip, all of an `.npz`, or all the variables of a checkpoint."""
MAX_TENSOR_BYTES = 8 << 30
"""A constant once expanded, a variable, or an op's result."""
MAX_FILES = 50_000
"""The most files in a zip, or in a folder that is searched."""
MAX_NODES = 2_000_000
"""The most nodes in a graph, those of its functions included."""
MAX_LIST_LENGTH = 100_000
"""The tensors that one input or output arg of a node stands for."""
MAX_RANK = 64
"""NumPy's own limit."""
MAX_NESTING = 100
"""Messages in a protobuf, which is protobuf's own limit, and brackets in the text form.
HLO computations that call each other open in place to the same depth."""
MAX_HLO_NESTING = 16
"""Brackets in one operand or attribute of HLO text."""
MAX_HLO_COPIES = 200_000
"""The instructions that are drawn again, since their computation has several callers."""


def require_size(subject: str, size: int, limit: int, way_out: str) -> None:
    """Refuses too many bytes. `subject` starts the sentence, as in "model.zip unpacks to"."""
    if size > limit:
        raise JitscopeError(
            f"{subject} {_format_bytes(size)}, over the limit of {_format_bytes(limit)}. {way_out}"
        )


def require_nodes(count: int) -> None:
    if count > MAX_NODES:
        raise JitscopeError(
            f"The graph has {count:,} nodes, over the limit of {MAX_NODES:,}. Export a part of it."
        )


def _format_bytes(size: int) -> str:
    if size >= 1 << 60:
        return "more than an exbibyte"
    unit, name = (1 << 30, "GiB") if size >= 1 << 30 else (1 << 20, "MiB")
    return f"{size / unit:,.1f}".removesuffix(".0") + f" {name}"
