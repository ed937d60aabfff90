"""Writes formats/tensorflow/messages.binpb, the definitions of TensorFlow's protobuf messages.

    .venv-tensorflow/bin/python tools/extract_messages.py

The definitions are those of the installed TensorFlow, unchanged. messages.LICENSE credits them.
"""

import argparse
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from tensorflow.core.protobuf import config_pb2, saved_model_pb2
from tensorflow.core.util import event_pb2

TARGET = Path(__file__).resolve().parents[1] / "formats" / "tensorflow" / "messages.binpb"
SHIPPED_WITH_PROTOBUF = "google/protobuf/"


def with_imports(files) -> dict[str, bytes]:
    """Each file comes after those that it imports, which is the order that a pool needs."""
    found = {}
    for file in files:
        if not file.name.startswith(SHIPPED_WITH_PROTOBUF):
            found |= with_imports(file.dependencies) | {file.name: file.serialized_pb}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-o", "--output", type=Path, default=TARGET)
    output = parser.parse_args().output
    definitions = FileDescriptorSet()
    roots = (module.DESCRIPTOR for module in (saved_model_pb2, event_pb2, config_pb2))
    for content in with_imports(roots).values():
        definitions.file.add().MergeFromString(content)
    output.write_bytes(definitions.SerializeToString(deterministic=True))


if __name__ == "__main__":
    main()
