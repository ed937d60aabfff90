"""TensorFlow's messages are jitscope's own copies."""

import subprocess
import sys

import pytest
from google.protobuf import text_format

from jitscope.formats import load
from jitscope.formats.tensorflow.messages import POOL, AssetFileDef, MetaGraphDef, NodeDef
from support.corpus import ROOT
from support.tensorflow import tensorflow_python

DEFINES_A_NODE_DEF = """
from google.protobuf import descriptor_pb2, descriptor_pool
file = descriptor_pb2.FileDescriptorProto(name="tensorflow/core/framework/node_def.proto")
file.package = "tensorflow"
file.message_type.add(name="NodeDef")
descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
"""
USES_OURS = """
from jitscope.formats.tensorflow.messages import NodeDef
assert NodeDef(name="x").SerializeToString() == b"\\n\\x01x"
"""


@pytest.mark.parametrize("script", [DEFINES_A_NODE_DEF + USES_OURS, USES_OURS + DEFINES_A_NODE_DEF])
def test_another_version_of_the_messages_can_be_loaded_before_or_after(script):
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_field_of_a_later_tensorflow_survives():
    content = NodeDef(name="x").SerializeToString() + b"\xa0\x06\x07"
    assert NodeDef.FromString(content).SerializeToString() == content


def test_text_may_spell_out_a_packed_message(tmp_path):
    message = MetaGraphDef()
    message.graph_def.node.add(name="path", op="NoOp")
    asset = AssetFileDef(filename="words.txt", tensor_info={"name": "path:0"})
    message.collection_def["saved_model_assets"].any_list.value.add().Pack(asset)
    text = text_format.MessageToString(message, descriptor_pool=POOL)
    assert "[type.googleapis.com/tensorflow.AssetFileDef]" in text
    (tmp_path / "model.pbtxt").write_text(text)
    assert load(tmp_path / "model.pbtxt").asset_names == {"path:0": "words.txt"}


@pytest.mark.reference
def test_the_definitions_are_tensorflows(tmp_path):
    tensorflow_python(ROOT / "tools" / "extract_messages.py", "-o", tmp_path / "fresh")
    kept = ROOT / "formats" / "tensorflow" / "messages.binpb"
    assert (tmp_path / "fresh").read_bytes() == kept.read_bytes()
