"""Saves the pretrained all-MiniLM-L6-v2 with `jit_compile=True`, and 16 requests for it.

    pip install tensorflow-cpu==2.22.0 'transformers<5' safetensors
    pip install --no-deps tf-keras
    python benchmarks/make_minilm.py minilm        # writes minilm/ and minilm.npz

The model is by Sentence Transformers, under the Apache 2.0 licence. No two requests have the same
shape: they hold 1 to 4 sentences of 8 to 53 tokens.
"""

import sys

import numpy as np
import tensorflow as tf
import transformers
from safetensors.numpy import load_file
from transformers.modeling_tf_pytorch_utils import load_pytorch_state_dict_in_tf2_model

NAME = "sentence-transformers/all-MiniLM-L6-v2"
TOKENS = tf.TensorSpec([None, None], tf.int32)


class Encoder(tf.Module):
    def __init__(self):
        bert = transformers.TFBertModel(transformers.BertConfig.from_pretrained(NAME))
        bert.build_in_name_scope()
        checkpoint = load_file(transformers.utils.cached_file(NAME, "model.safetensors"))
        load_pytorch_state_dict_in_tf2_model(bert, checkpoint)
        self.weights = list(bert.weights)

        @tf.function(jit_compile=True, autograph=False, input_signature=[TOKENS, TOKENS])
        def encode(input_ids, attention_mask):
            return {"pooled": bert(input_ids, attention_mask=attention_mask).pooler_output}

        self.encode = encode


def requests():
    random = np.random.default_rng(0)
    for step in range(16):
        shape = 1 + step % 4, 8 + 3 * step
        yield f"{step}/input_ids", random.integers(1, 30_000, shape, np.int32)
        yield f"{step}/attention_mask", np.ones(shape, np.int32)


if __name__ == "__main__":
    encoder = Encoder()
    tf.saved_model.save(encoder, sys.argv[1], signatures=encoder.encode)
    np.savez(f"{sys.argv[1]}.npz", **dict(requests()))
