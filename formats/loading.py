"""Opens a file, a folder or a zip as a `Model` or a `Recording`."""

import contextlib
import dataclasses
import gc
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from ..graph import JitscopeError
from ..graph.text import parse
from . import detect
from .archives import refuse_foreign_zip, unpacked
from .demos.catalog import Demo, find_demo, read_demo
from .demos.lessons import read_lesson
from .files import (
    COPY_AGAIN,
    HEAD_BYTES,
    FileError,
    blaming,
    child,
    children,
    open_file,
    read_bytes,
    read_text,
)
from .folders import DEMO_FILE, event_files, find_source
from .hlo import DumpedModule, is_dump_file, is_hlo, read_xla_dump
from .model import DEMO_PREFIX, Model
from .recording import Recording, is_recording, read_recording
from .recording.records import HEADER_FILE
from .saved_model.meta_graphs import checkpoint_beside, read_meta_graph, read_saved_model
from .saved_model.restoring import restore
from .tensorflow.dumps import find_runs, read_dump
from .tensorflow.events import is_event_file, read_events
from .tensorflow.graphdef import from_graphdef
from .tensorflow.weights import without_weights
from .workloads.feeds import refuse_single_array
from .workloads.found import find_workload_files

_Tags = Collection[str] | None
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")


def load(source: str | Path) -> Model:
    """The graph at a path or `demo:NAME`.

    `PATH#TAG,TAG` is one of a SavedModel's graphs, and `FOLDER#MODULE` one of an XLA dump's.
    """
    return require_graph(load_any(source), source)


def require_graph(found: Model | Recording, source: str | Path) -> Model:
    if isinstance(found, Recording):
        fault = "is a recording of a program, not a graph. Explain it, report it or open its page."
        raise FileError.about(source, fault)
    return found


def load_any(source: str | Path) -> Model | Recording:
    """The same, or a recording that `jitscope watch` made."""
    text = str(source)
    if text.startswith(DEMO_PREFIX):
        return _load_demo(find_demo(text.removeprefix(DEMO_PREFIX)))
    if not text.strip() or "\0" in text:
        raise JitscopeError("That is not a path. Name a file, a folder or demo:NAME.")
    with _collector_paused(), blaming(Path(text)):
        path, tags = _split_tags(text)
        model = _read_folder(path, tags) if path.is_dir() else _read_file(_graph_for(path), tags)
    if tags is not None and not (isinstance(model, Model) and (model.dump or model.tags)):
        fault = "is neither a SavedModel nor an XLA dump, so it has no tags or modules"
        raise FileError.about(path, f"{fault}. Leave them out.")
    return model


def _load_demo(demo: Demo) -> Model | Recording:
    lesson = demo.folder / "lesson.toml"
    name, steps = DEMO_PREFIX + demo.name, read_lesson(lesson) if lesson.exists() else ()
    if is_recording(demo.folder):
        recording = read_recording(demo.folder)
        return dataclasses.replace(recording, name=name, lesson=steps, lesson_title=demo.title)
    companions: dict[str, Model] = {}
    for key in dict.fromkeys(("", *(step.graph for step in steps))):
        path = demo.folder / (key or demo.graph)
        if path.resolve().parent != demo.folder.resolve() or not path.exists():
            raise JitscopeError(f"The demo '{demo.name}' has no file '{path.name}' of its own.")
        model = load(path).in_memory()
        companions[key] = dataclasses.replace(
            model, name=name, demo=demo, lesson=steps, companions=companions
        )
    companions[""] = dataclasses.replace(
        companions[""], inputs=tuple(demo.inputs), steps=demo.steps
    )
    return companions[""]


def _split_tags(text: str) -> tuple[Path, _Tags]:
    name, _, tags = text.rpartition("#")
    if name and not Path(text).exists() and Path(name).exists():
        return Path(name), [tag.strip() for tag in tags.split(",")]
    return Path(text), None


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes many objects and no cycles, so the collector would only rescan them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _graph_for(path: Path) -> Path:
    """People name a checkpoint by its prefix or its index, and mean the graph beside it."""
    if path.exists() and path.suffix.lower() != ".index":
        return path
    return child(path.parent, f"{path.stem if path.exists() else path.name}.meta") or path


def _read_folder(folder: Path, tags: _Tags, in_zip: bool = False) -> Model | Recording:
    with blaming(folder):
        source = find_source(folder)
        if source.name == DEMO_FILE:
            return _load_demo(read_demo(source.parent))
        found = _read_logs(source, tags) if source.is_dir() else _read_file(source, tags, in_zip)
        if isinstance(found, Model) and not found.is_hlo and (files := find_workload_files(folder)):
            return dataclasses.replace(found, workload_files=(*found.workload_files, *files))
        return found


def _read_logs(folder: Path, tags: _Tags) -> Model:
    """A folder of dumped passes, or of event files."""
    files = [path for path in children(folder) if path.is_file()]
    runs = find_runs(files)
    if any(map(is_dump_file, files)) and (tags or not runs):
        return Model.of_dump(read_xla_dump(folder, files), ",".join(tags) if tags else None)
    return read_dump(folder, runs) if runs else read_events(folder, event_files(files))


def _read_file(path: Path, tags: _Tags, in_zip: bool = False) -> Model | Recording:
    if path.name == HEADER_FILE and path.is_file():
        return read_recording(path.parent)
    with blaming(path):
        with open_file(path) as file:
            head = file.read(HEAD_BYTES)
        if is_event_file(head):
            return read_events(path, [path])
        if head.startswith(_ZIP_MAGIC):
            return _read_zip(path, tags, in_zip)
        refuse_single_array(path, head)
        detect.refuse_foreign(path, head)
        if detect.is_text(head):
            return _read_text(path, tags)
        content, weights = without_weights(read_bytes(path))
        parsed = detect.parse_binary(path, content)
        del content
        return _read_message(path, parsed.kind, parsed, tags, weights)


def _read_zip(path: Path, tags: _Tags, in_zip: bool) -> Model | Recording:
    refuse_foreign_zip(path)
    if in_zip:
        raise FileError.about(path, "is a zip inside a zip. Unpack the outer one first.")
    with unpacked(path) as folder:
        return _read_folder(folder, tags, in_zip=True).in_memory()


def _read_text(path: Path, tags: _Tags) -> Model:
    text = read_text(path)
    if is_hlo(path, text):
        model = Model.of_hlo(path.name, DumpedModule.of_file(path))
    elif parsed := detect.parse_text(path, text):
        model = _read_message(path, f"{parsed.kind} text", parsed, tags)
    elif detect.is_text_form(path, text):
        model = Model(path.name, "text form", parse(text))
    elif text.strip():
        raise detect.no_graph(path, f"is text, but not a graph. {detect.WHAT_OPENS}")
    else:
        raise FileError.about(path, f"is empty. {COPY_AGAIN}")
    if not model.graph.nodes and not model.graph.functions:
        raise FileError.about(path, f"holds no nodes. {' '.join((*model.notes, COPY_AGAIN))}")
    return model


def _read_message(
    path: Path,
    label: str,
    parsed: detect.Parsed,
    tags: _Tags,
    weights: Mapping[int, bytes] = {},
) -> Model:
    if parsed.kind == "SavedModel":
        return read_saved_model(path, label, parsed.message, tags)
    if parsed.kind == "MetaGraphDef":
        return read_meta_graph(path.name, label, parsed.message, *checkpoint_beside(path))
    graph = from_graphdef(parsed.message, weights=weights)
    if not graph.nodes_with_op("RestoreV2"):
        return Model(path.name, label, graph)
    index, notes = checkpoint_beside(path)
    variables, lacking = restore(graph, index)
    return Model(path.name, label, graph, variables=variables, notes=(*notes, *lacking))
