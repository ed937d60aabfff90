"""What to change in a live program, in words: a recording holds nothing to try code on."""

from ..verdict.findings import Advice

DROP_LAST_BATCH = Advice(
    "It costs one compilation in all. To save that, drop the short batch, or pad it and give the "
    "padding no weight."
)
PREALLOCATE = Advice(
    "Keep it in a buffer of the final size, write each new part into its place, and mask what is "
    "not filled yet."
)
ONE_RANK = Advice("Give it the same number of axes in every call.")
ONE_PLACEMENT = Advice("Put it where it will stay, with `jax.device_put`, before the first call.")
NOT_STATIC = Advice(
    "If it sets no shape and no branch, take it out of `static_argnums` or `static_argnames`. "
    "Otherwise keep to a few values."
)
ONE_OBJECT = Advice(
    "It is compared as a Python object, so pass the same one in each call, or let the function "
    "close over it."
)
ONE_STRUCTURE = Advice(
    "Pass the same keys and lengths in each call, with a neutral value for what is missing."
)
MAKE_ONCE = Advice(
    "Make the function, or the object that owns it, once outside the loop, and pass what changes "
    "as arguments."
)
COMPILE_OR_LEAVE = Advice(
    "Do this work in NumPy, which compiles nothing. Or pad to a few sizes and put it in one jitted "
    "function."
)
COMPILE_THE_CALL = Advice(
    "If this builds a model, it happens once and can stay. Otherwise jit the call as a whole, and "
    "pad its arguments to a few sizes."
)
STABILIZED = "stabilized_"
"""How the name of a function that `stabilize` has padded begins."""
FEWER_BUCKETS = Advice(
    "These are the buckets of `jitscope.stabilize`, which compile once each. For fewer, give it "
    "`examples` or `bounds`."
)
