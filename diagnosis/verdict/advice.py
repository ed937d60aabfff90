"""What to change in the model's Python, in words, for each kind of finding."""

from collections.abc import Sequence

from ...graph.wording import joined
from .findings import Advice

GATHER_WINDOW = Advice(
    "The window moves but keeps its size, so gather it at its offset plus a fixed `tf.range`: XLA "
    "takes a gather's indices at run time."
)
ROLL_PADDING = Advice(
    "Pad by the fixed total, and move the data into place with `tf.roll`: a shift may vary at run "
    "time."
)
MASK_ROWS = Advice(
    "Keep every row and blank the unwanted ones with `tf.where`, so that no size depends on the "
    "data. Fill with what the next op ignores, and divide a mean by the count of real rows."
)
RETURN_FROM_LOOP = Advice(
    "A value leaves a loop only as one of its results. Make it a loop variable, and use what the "
    "loop returns."
)
COMPILE_LOOP = Advice(
    "Put the whole loop in a function with `jit_compile=True`, so that XLA is called once for it."
)
ONE_TYPE = Advice("Convert it to one type before the call.")
PASS_AS_TENSOR = Advice(
    "Pass a number as a tensor, with `tf.constant`. If it sets a shape or a branch, keep to a few "
    "values."
)
STABILIZE = (
    "First try `jitscope.stabilize` on the function or the Keras model: it pads and masks exactly, "
    "or says why it cannot."
)
ONE_SIGNATURE = (
    "To trace once, give the function an `input_signature` with `None` for each size that varies."
)


def after_stabilize(by_hand: Advice) -> Advice:
    text = by_hand.text
    return Advice(f"{STABILIZE} By hand: {text[0].lower()}{text[1:]}", by_hand.code)


def mask_extent(size: str) -> Advice:
    return Advice(
        f"Compute at the largest size, and mask each position from {size} on, so that no shape "
        "depends on it. Fill with what the next op ignores: 0 for a sum, -inf for a maximum."
    )


def resize(source: str) -> Advice:
    return Advice(f"Resize or pad the result of {source} to a few fixed sizes before XLA gets it.")


def keep_out(op: str, is_marked: bool) -> Advice:
    way = (
        f"move {op}, and the ops whose shapes follow from it, out of the compiled function"
        if is_marked
        else f"keep {op}, and the ops whose shapes follow from it, out of the cluster with "
        "`tf.xla.experimental.jit_scope(compile_ops=False)`"
    )
    return Advice(f"Each new value needs its own program. Use fewer values, or {way}.")


def pad_axes(groups: Sequence[Sequence[str]], masked: Sequence[str] | None = None) -> str:
    """`groups` are axes of equal size. `masked` are the ops that would mix padding in, if known."""
    parts = [joined(axes) + " together" * (len(axes) > 1) for axes in groups]
    text = f"Pad {', and '.join(parts)} to a few fixed sizes, with zeros, before the call. "
    if masked is None:
        return (
            text + "Each op that reduces, normalises or contracts over padding then needs a mask."
        )
    if not masked:
        return text + "No op then needs a mask. Cut the padding off the results."
    return text + f"The padding then needs a mask before {joined(masked)}."
