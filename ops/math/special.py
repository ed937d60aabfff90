"""Special functions, from SciPy on the host and from its JAX counterpart in compiled code."""

import importlib
from collections.abc import Callable
from typing import cast

import numpy as np

from ..core import AbstractValue, Array, NodeContext, OpContext, SymbolicShape, infers
from ..core.broadcasting import broadcast_shape, broadcasts
from ..core.numerics import lax, lowest, widened
from ..xla.bridge import through_jax

_SCIPY_NAMES = {
    "BesselI0": "i0",
    "BesselI0e": "i0e",
    "BesselI1": "i1",
    "BesselI1e": "i1e",
    "Betainc": "betainc",
    "Erf": "erf",
    "Erfc": "erfc",
    "Erfinv": "erfinv",
    "Igamma": "gammainc",
    "Igammac": "gammaincc",
    "Lgamma": "gammaln",
    "Ndtri": "ndtri",
    "Zeta": "zeta",
}
_HOST_NAMES = {
    "BesselJ0": "j0",
    "BesselJ1": "j1",
    "BesselK0": "k0",
    "BesselK0e": "k0e",
    "BesselK1": "k1",
    "BesselK1e": "k1e",
    "BesselY0": "y0",
    "BesselY1": "y1",
    "Dawsn": "dawsn",
    "Expint": "expi",
    "Spence": "spence",
}
"""XLA has no kernel for these, so no cluster holds them."""


def scipy_function(op: OpContext, name: str) -> Callable[..., Array]:
    module = importlib.import_module("jax.scipy.special" if op.compiled else "scipy.special")
    return cast(Callable[..., Array], getattr(module, name))


@broadcasts(*_SCIPY_NAMES)
@widened
def as_in_scipy(op: OpContext, *operands: Array) -> Array:
    return scipy_function(op, _SCIPY_NAMES[op.node.op])(*operands)


@broadcasts(*_HOST_NAMES, host_only=True)
@widened
def as_in_scipy_alone(op: OpContext, x: Array) -> Array:
    return scipy_function(op, _HOST_NAMES[op.node.op])(x)


@broadcasts("Digamma")
@widened
def digamma(op: OpContext, x: Array) -> Array:
    return op.xp.where(x == 0, lowest(x.dtype), scipy_function(op, "digamma")(x))


@broadcasts("Polygamma")
@widened
def polygamma(op: OpContext, order: Array, x: Array) -> Array:
    whole = order == op.xp.floor(order)
    values = scipy_function(op, "polygamma")(order.astype("int32"), x)
    return op.xp.where(whole, values, x.dtype.type(np.nan))


@infers("IgammaGradA", "RandomGammaGrad")
def gamma_gradient_shape(op: NodeContext, a: AbstractValue, x: AbstractValue) -> SymbolicShape:
    return broadcast_shape(op, a, x)


@through_jax("IgammaGradA", "RandomGammaGrad")
@widened
def gamma_gradient(op: OpContext, a: Array, x: Array) -> Array:
    """SciPy has neither."""
    gradient = lax().igamma_grad_a if op.node.op == "IgammaGradA" else lax().random_gamma_grad
    return gradient(*op.xp.broadcast_arrays(a, x))
