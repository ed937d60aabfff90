"""Opens a path as a `Model`."""

from pathlib import Path

from google.protobuf import text_format
from tensorboard.compat.proto.graph_pb2 import GraphDef

from ..graph import JitscopeError
from ..graph.text import parse
from .demos import PREFIX, find_demo
from .graphdef import from_graphdef
from .model import Model


def load(source: str | Path) -> Model:
    """Opens a file, a folder or `demo:NAME`."""
    if str(source).startswith(PREFIX):
        return find_demo(str(source).removeprefix(PREFIX)).load()
    path = Path(source)
    if not path.is_file():
        raise JitscopeError(f"{path}: there is no such file. Check the path.")
    if path.suffix == ".graph":
        return Model(path.name, "text form", parse(path.read_text("utf-8-sig")))
    if path.suffix == ".pbtxt":
        message = text_format.Parse(path.read_bytes(), GraphDef(), allow_unknown_field=True)
        return Model(path.name, "GraphDef text", from_graphdef(message))
    return Model(path.name, "GraphDef", from_graphdef(GraphDef.FromString(path.read_bytes())))
