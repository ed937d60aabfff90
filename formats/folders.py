"""Finds the one thing to open in a folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..graph import limits
from ..graph.wording import listed
from .detect import WHAT_OPENS
from .files import GRAPH_SUFFIXES, FileError, child, children
from .hlo import is_dump_file
from .recording.records import HEADER_FILE
from .saved_model.checkpoints import latest_prefix
from .tensorflow.dumps import find_runs
from .workloads.found import is_npz

DEMO_FILE = "demo.toml"
_NOT_GRAPHS = ("fingerprint.pb", "keras_metadata.pb")
_FOREIGN_SUFFIXES = (".keras", ".h5", ".hdf5", ".tflite", ".onnx", ".index")
_LISTED = 5


def find_source(root: Path) -> Path:
    """A file, or a folder that holds a dump or event files. The shallowest find wins."""
    level, seen, strays = [root], 0, list[Path]()
    while level:
        entries = {folder: children(folder) for folder in level}
        seen += sum(map(len, entries.values()))
        if seen > limits.MAX_FILES:
            fault = f"holds over {limits.MAX_FILES:,} files. Name the model's own folder."
            raise FileError.about(root, fault)
        files = {folder: [p for p in paths if p.is_file()] for folder, paths in entries.items()}
        if found := [path for folder in level for path in _sources_in(folder, files[folder])]:
            return _only(root, found)
        strays += [path for paths in files.values() for path in paths]
        level = [
            p for paths in entries.values() for p in paths if p.is_dir() and not p.is_symlink()
        ]
    # Opening such a file finds a graph under an odd name, or says what to export in its place.
    foreign = [path for path in strays if path.suffix.lower() in _FOREIGN_SUFFIXES]
    strays = [path for path in strays if not is_npz(path)] or strays
    if foreign or len(strays) == 1:
        return (foreign or strays)[0]
    raise FileError.about(root, f"holds no graph. {WHAT_OPENS}")


def event_files(files: Sequence[Path]) -> list[Path]:
    return [path for path in files if "tfevents" in path.name.lower() and path.stat().st_size]


def _sources_in(folder: Path, files: Sequence[Path]) -> list[Path]:
    """A folder's sources, of the kind that holds the most. A training folder has several."""
    names = {path.name.lower(): path for path in files}
    for name in (DEMO_FILE, HEADER_FILE, "saved_model.pb", "saved_model.pbtxt"):
        if name in names:
            return [names[name]]
    if find_runs(files) or any(map(is_dump_file, files)):
        return [folder]
    if metas := [path for path in files if path.suffix.lower() == ".meta"]:
        prefix = latest_prefix(folder)
        latest = child(folder, f"{prefix}.meta") if prefix else None
        return [latest] if latest else metas
    graphs = [path for path in files if path.suffix.lower() in (*GRAPH_SUFFIXES, ".hlo")]
    graphs = [path for path in graphs if path.name.lower() not in _NOT_GRAPHS]
    return graphs or ([folder] if event_files(files) else [])


def _only(root: Path, found: Sequence[Path]) -> Path:
    if len(found) == 1:
        return found[0]
    folders = {path.parent for path in found}
    are_versions = all(re.fullmatch(r"[0-9]+", path.parent.name) for path in found)
    if are_versions and len(folders) == len(found) and len({f.parent for f in folders}) == 1:
        return max(found, key=lambda path: int(path.parent.name))
    # Keras logs to `train` and `validation`, and the graph to the first.
    if {path.name for path in found} == {"train", "validation"} and len(found) == 2:
        return found[0]
    names = listed(str(path.relative_to(root)) for path in found[:_LISTED])
    among = "among them " if len(found) > _LISTED else ""
    raise FileError.about(root, f"holds {len(found):,} graphs: {among}{names}. Open one of them.")
