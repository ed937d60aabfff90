"""Makes a rewritten graph into a file that TensorFlow runs in place of the original."""

from .encapsulation import encapsulated
from .files import check_target, download, is_saved_model_path, save
from .interface import exported
from .notes import export_notes
from .splitting import split_for_step

__all__ = [
    "check_target",
    "download",
    "encapsulated",
    "export_notes",
    "exported",
    "is_saved_model_path",
    "save",
    "split_for_step",
]
