"""Activation functions, and the gradient ops of these and other elementwise functions."""

import numpy as np

from ..core import Array, OpContext, Trait
from ..core.broadcasting import broadcasts
from ..core.numerics import lax, widened

_SELU_SCALE = 1.0507009873554804934193349852946
_SELU_SCALED_ALPHA = 1.7580993408473768599402175208123


@broadcasts("Relu", traits=Trait.EXACT)
def relu(op: OpContext, x: Array) -> Array:
    return op.xp.maximum(x, np.zeros((), x.dtype))


@broadcasts("Relu6", traits=Trait.EXACT)
def relu6(op: OpContext, x: Array) -> Array:
    return op.xp.minimum(relu(op, x), np.array(6, x.dtype))


@broadcasts("LeakyRelu")
@widened
def leaky_relu(op: OpContext, x: Array) -> Array:
    return op.xp.where(x > 0, x, x * op.attr("alpha"))


@broadcasts("Elu")
@widened
def elu(op: OpContext, x: Array) -> Array:
    return op.xp.where(x < 0, op.xp.expm1(x), x)


@broadcasts("Selu")
@widened
def selu(op: OpContext, x: Array) -> Array:
    return op.xp.where(x < 0, _SELU_SCALED_ALPHA * op.xp.expm1(x), _SELU_SCALE * x)


@broadcasts("Sigmoid")
@widened
def sigmoid(op: OpContext, x: Array) -> Array:
    return lax().logistic(x) if op.compiled else op.xp.reciprocal(1 + np.exp(-x))


@broadcasts("Softplus")
@widened
def softplus(op: OpContext, x: Array) -> Array:
    return relu(op, x) + op.xp.log1p(op.xp.exp(-op.xp.abs(x)))


@broadcasts("Softsign")
@widened
def softsign(op: OpContext, x: Array) -> Array:
    return x / (op.xp.abs(x) + 1)


@broadcasts("ReluGrad", traits=Trait.EXACT)
def relu_grad(op: OpContext, gradient: Array, x: Array) -> Array:
    return gradient * (x > 0).astype(gradient.dtype)


@broadcasts("Relu6Grad", traits=Trait.EXACT)
def relu6_grad(op: OpContext, gradient: Array, x: Array) -> Array:
    return gradient * ((x > 0) & (x < 6)).astype(gradient.dtype)


@broadcasts("LeakyReluGrad")
@widened
def leaky_relu_grad(op: OpContext, gradient: Array, x: Array) -> Array:
    return op.xp.where(x > 0, gradient, gradient * op.attr("alpha"))


@broadcasts("EluGrad")
@widened
def elu_grad(op: OpContext, gradient: Array, y: Array) -> Array:
    return op.xp.where(y < 0, gradient * (y + 1), gradient)


@broadcasts("SeluGrad")
@widened
def selu_grad(op: OpContext, gradient: Array, y: Array) -> Array:
    return gradient * op.xp.where(y < 0, y + _SELU_SCALED_ALPHA, y.dtype.type(_SELU_SCALE))


@broadcasts("SoftplusGrad")
@widened
def softplus_grad(op: OpContext, gradient: Array, x: Array) -> Array:
    return gradient / (op.xp.exp(-x) + 1)


@broadcasts("SoftsignGrad")
@widened
def softsign_grad(op: OpContext, gradient: Array, x: Array) -> Array:
    return gradient / op.xp.square(op.xp.abs(x) + 1)


@broadcasts("SigmoidGrad")
@widened
def sigmoid_grad(op: OpContext, y: Array, gradient: Array) -> Array:
    return gradient * y * (1 - y)


@broadcasts("TanhGrad")
@widened
def tanh_grad(op: OpContext, y: Array, gradient: Array) -> Array:
    return gradient * (1 - y * y)


@broadcasts("SqrtGrad")
@widened
def sqrt_grad(op: OpContext, y: Array, gradient: Array) -> Array:
    return 0.5 * gradient / op.xp.conj(y)


@broadcasts("RsqrtGrad")
@widened
def rsqrt_grad(op: OpContext, y: Array, gradient: Array) -> Array:
    return -0.5 * gradient * op.xp.conj(y * y * y)


@broadcasts("ReciprocalGrad", "InvGrad")
@widened
def reciprocal_grad(op: OpContext, y: Array, gradient: Array) -> Array:
    return -gradient * op.xp.conj(y * y)
