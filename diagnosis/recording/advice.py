"""What to change in a live program, for each kind of finding."""

from ..verdict.findings import Advice


def pad_to_bucket(name: str, axis: int, rank: int) -> Advice:
    rows = ["(0, 0)"] * rank
    rows[axis] = f"(0, -{name}.shape[{axis}] % 32)"
    return Advice(
        f"Pad axis {axis} to a few fixed sizes before the call, and mask the padding wherever the "
        "model reduces over that axis.",
        f"padded = np.pad({name}, [{', '.join(rows)}])",
    )


def drop_last_batch(is_jax: bool) -> Advice:
    code = "dataset = dataset.batch(batch_size, drop_remainder=True)"
    return Advice(
        "It costs one compilation in all. To save that, drop the short batch, or pad it and give "
        "the padding no weight.",
        "starts = range(0, len(data) - batch_size + 1, batch_size)" if is_jax else code,
    )


def preallocate(is_jax: bool, axis: int) -> Advice:
    code = f"buffer = jax.lax.dynamic_update_slice_in_dim(buffer, new, position, {axis})"
    return Advice(
        "Keep it in a buffer of the final size, write each new part into its place, and mask what "
        "is not filled yet.",
        code if is_jax else "buffer = tf.tensor_scatter_nd_update(buffer, indices, new)",
    )


def one_rank(name: str) -> Advice:
    return Advice("Give it the same number of axes in every call.", f"x = np.atleast_2d({name})")


def one_type(name: str, dtype: str, is_jax: bool) -> Advice:
    code = f"jnp.asarray({name}, jnp.{dtype})" if is_jax else f"tf.cast({name}, tf.{dtype})"
    return Advice("Convert it to one type before the call.", f"typed = {code}")


def one_placement(name: str) -> Advice:
    return Advice(
        "Put it where it will stay before the first call.",
        f"placed = jax.device_put({name}, sharding)",
    )


def pass_as_tensor(name: str, is_jax: bool) -> Advice:
    if is_jax:
        return Advice(
            "If it sets no shape and no branch, take it out of `static_argnums` or "
            "`static_argnames`. Otherwise keep to a few values.",
            "step = jax.jit(function)",
        )
    return Advice(
        "Pass a number as a tensor. If it sets a shape or a branch, keep to a few values.",
        f"value = tf.constant({name})",
    )


def one_object() -> Advice:
    return Advice(
        "It is compared as a Python object, so pass the same one in each call, or let the function "
        "close over it.",
        "step = functools.partial(function, config)  # Once, before it is compiled.",
    )


def one_structure(name: str) -> Advice:
    return Advice(
        "Pass the same keys and lengths in each call, with a neutral value for what is missing.",
        f"filled = defaults | {name}",
    )


def make_once(is_jax: bool) -> Advice:
    return Advice(
        "Make the function, or the object that owns it, once outside the loop, and pass what "
        "changes as arguments.",
        "step = jax.jit(function)" if is_jax else "step = tf.function(function, jit_compile=True)",
    )


def compile_or_leave() -> Advice:
    return Advice(
        "Do this work in NumPy, which compiles nothing. Or pad to a few sizes and put it in one "
        "jitted function.",
        "x = np.asarray(x)",
    )


def compile_the_call() -> Advice:
    return Advice(
        "If this builds a model, it happens once and can stay. Otherwise jit the call as a whole, "
        "and pad its arguments to a few sizes.",
        "apply = jax.jit(apply)",
    )
