"""What to change in the model's Python, for each kind of finding."""

import keyword
import re

from .findings import Advice

_KEEP_OUT = {
    False: (
        "keep {op}, and the ops whose shapes follow from it, out of the cluster",
        "with tf.xla.experimental.jit_scope(compile_ops=False): y = {call}",
    ),
    True: (
        "take {op}, and the ops whose shapes follow from it, out of the compiled function",
        "y = tf.function(lambda: {call}, jit_compile=False)()",
    ),
}


def identifier(name: str, fallback: str) -> str:
    """A node's name as a Python variable, so that no name can change what the line does."""
    word = re.sub(r"\W", "_", name.rpartition("/")[2], flags=re.ASCII)
    return word if word.isidentifier() and not keyword.iskeyword(word) else fallback


def gather_window(source: str) -> Advice:
    offset = identifier(source, "offset")
    return Advice(
        "The window moves but keeps its size, so gather it: XLA takes a gather's indices at run "
        "time. Set `size` and `axis` to the window's.",
        f"window = tf.gather(x, {offset} + tf.range(size), axis=axis)",
    )


def roll_padding(source: str) -> Advice:
    offset = identifier(source, "offset")
    return Advice(
        "Pad by the fixed total and roll the data into place: a shift may vary at run time.",
        f"y = tf.roll(tf.pad(x, [[0, total]]), {offset}, axis=0)",
    )


def mask_extent(source: str) -> Advice:
    count = identifier(source, "count")
    return Advice(
        "Compute at the largest size and mask what lies past the real one, so that no shape "
        "depends on it. Fill with what the next op ignores: 0 for a sum, -inf for a maximum.",
        f"x = tf.where(tf.range(largest) < {count}, x, 0.0)",
    )


def pad_to_bucket(source: str, axis: int, rank: int, whole_graph: bool) -> Advice:
    name = identifier(source, "x")
    rows = ["[0, 0]"] * rank
    rows[axis] = f"[0, -{name}.shape[{axis}] % 32]"
    where = "before calling the compiled function" if whole_graph else "before feeding it"
    return Advice(
        f"Pad axis {axis} to a few fixed sizes {where}, and mask the padding wherever the model "
        "reduces over that axis.",
        f"{name} = np.pad({name}, [{', '.join(rows)}])",
    )


def mask_rows() -> Advice:
    return Advice(
        "Keep every row and zero the unwanted ones, so that no size depends on the data.",
        "kept = tf.where(mask[:, None], x, 0.0)",
    )


def keep_out(op: str, whole_graph: bool) -> Advice:
    text, code = _KEEP_OUT[whole_graph]
    return Advice(
        f"Each new value needs its own program. Use fewer values, or {text.format(op=op)}.",
        code.format(call="rest_of_model(x)"),
    )


def equal_ranks() -> Advice:
    return Advice(
        "Give both branches' results the same rank, by flattening them for instance.",
        "y = tf.cond(p, lambda: tf.reshape(a(), [-1]), lambda: tf.reshape(b(), [-1]))",
    )


def return_from_loop() -> Advice:
    return Advice(
        "A value leaves a loop only as one of its results. Make it a loop variable, and use what "
        "the loop returns.",
        "_, value = tf.while_loop(cond, body, [0, first_value])",
    )


def compile_loop() -> Advice:
    return Advice(
        "Compile the whole loop, so that XLA is called once for it.",
        "y = tf.function(loop, jit_compile=True)(x)",
    )
