"""The fused steps of TensorFlow's optimizers. Each rule gives its variables' new values."""

import functools
from collections.abc import Callable

from ...graph import Builder, TensorRef
from ..core import NodeContext
from ..core.decompositions import accesses
from ..core.terms import Term
from ..padding import pads
from .variables import pad_write

_Step = Callable[..., list[Term]]


def _optimizer(*names: str) -> Callable[[_Step], _Step]:
    def register(step: _Step) -> _Step:
        ops = [f"ResourceApply{name}" for name in names]
        pads(*ops)(pad_write)

        @accesses(*ops, writes=True)
        @functools.wraps(step)
        def rule(build: Builder, op: NodeContext, *operands: TensorRef) -> list[TensorRef]:
            return [new.ref for new in step(op, *(Term(build, ref) for ref in operands))]

        return step

    return register


def _sqrt(x: Term) -> Term:
    return x.apply("Sqrt")


def _decayed(average: Term, new: Term, rate: Term) -> Term:
    return average + (new - average) * (1 - rate)


def _shrunk(x: Term, by: Term) -> Term:
    """Moved towards zero, and no further."""
    return x.apply("Sign") * (abs(x) - by).apply("Maximum", 0)


@_optimizer("GradientDescent")
def gradient_descent(op: NodeContext, var: Term, rate: Term, grad: Term) -> list[Term]:
    return [var - rate * grad]


@_optimizer("ProximalGradientDescent")
def proximal(op: NodeContext, var: Term, rate: Term, l1: Term, l2: Term, grad: Term) -> list[Term]:
    return [_shrunk(var - rate * grad, rate * l1) / (rate * l2 + 1)]


@_optimizer("Momentum")
def momentum(
    op: NodeContext, var: Term, sum_: Term, rate: Term, grad: Term, mu: Term
) -> list[Term]:
    sum_ = sum_ * mu + grad
    return [var - rate * (grad + sum_ * mu if op.attr("use_nesterov") else sum_), sum_]


@_optimizer("KerasMomentum")
def keras_momentum(
    op: NodeContext, var: Term, speed: Term, rate: Term, grad: Term, mu: Term
) -> list[Term]:
    speed = speed * mu - rate * grad
    return [var + (speed * mu - rate * grad if op.attr("use_nesterov") else speed), speed]


@_optimizer("Adagrad", "AdagradV2")
def adagrad(op: NodeContext, var: Term, squares: Term, rate: Term, *others: Term) -> list[Term]:
    *epsilon, grad = others
    squares = squares + grad * grad if op.attr("update_slots") else squares
    return [var - rate * grad / sum(epsilon, _sqrt(squares)), squares]


@_optimizer("ProximalAdagrad")
def proximal_adagrad(op: NodeContext, var: Term, squares: Term, *others: Term) -> list[Term]:
    rate, l1, l2, grad = others
    squares = squares + grad * grad
    return [*proximal(op, var, rate / _sqrt(squares), l1, l2, grad), squares]


@_optimizer("AdagradDA")
def dual_averaging(
    op: NodeContext, var: Term, sum_: Term, squares: Term, *others: Term
) -> list[Term]:
    grad, rate, l1, l2, step = others
    count = Term(step.build, step.build.op("Cast", step.ref, DstT=op.attr("T")))
    sum_, squares = sum_ + grad, squares + grad * grad
    return [-rate * _shrunk(sum_, count * l1) / (count * rate * l2 + _sqrt(squares)), sum_, squares]


@_optimizer("Adadelta")
def adadelta(op: NodeContext, var: Term, squares: Term, moves: Term, *others: Term) -> list[Term]:
    rate, rho, epsilon, grad = others
    squares = _decayed(squares, grad * grad, rho)
    move = _sqrt(moves + epsilon) / _sqrt(squares + epsilon) * grad
    return [var - rate * move, squares, _decayed(moves, move * move, rho)]


@_optimizer("Adam")
def adam(op: NodeContext, var: Term, m: Term, v: Term, *others: Term) -> list[Term]:
    power1, power2, rate, beta1, beta2, epsilon, grad = others
    m, v = _decayed(m, grad, beta1), _decayed(v, grad * grad, beta2)
    way = _decayed(m, grad, beta1) if op.attr("use_nesterov") else m
    return [var - way * (rate * _sqrt(1 - power2) / (1 - power1)) / (_sqrt(v) + epsilon), m, v]


@_optimizer("AdaMax")
def adamax(op: NodeContext, var: Term, m: Term, v: Term, *others: Term) -> list[Term]:
    power, rate, beta1, beta2, epsilon, grad = others
    m, v = _decayed(m, grad, beta1), (beta2 * v).apply("Maximum", abs(grad))
    return [var - rate / (1 - power) * m / (v + epsilon), m, v]


@_optimizer("RMSProp", "CenteredRMSProp")
def rms_prop(op: NodeContext, var: Term, *others: Term) -> list[Term]:
    *means, squares, speed, rate, rho, mu, epsilon, grad = others
    means, squares = [_decayed(m, grad, rho) for m in means], _decayed(squares, grad * grad, rho)
    spread = squares - means[0] * means[0] if means else squares
    speed = speed * mu + rate * grad / _sqrt(spread + epsilon)
    return [var - speed, *means, squares, speed]


@_optimizer("Ftrl", "FtrlV2")
def ftrl(op: NodeContext, var: Term, squares: Term, linear: Term, *others: Term) -> list[Term]:
    grad, rate, l1, l2, *shrinkage, power = others
    grown = squares + grad * grad
    pull = grad + shrinkage[0] * var * 2 if shrinkage else grad
    before, after = squares**-power, grown**-power
    if op.attr("multiply_linear_by_lr"):
        pull, l1, l2 = pull * rate, l1 * rate, l2 * rate
    else:
        before, after = before / rate, after / rate
    linear = linear + pull - (after - before) * var
    return [-_shrunk(linear, l1) / (after + l2 * 2), grown, linear]


@_optimizer("AddSign", "PowerSign")
def by_sign(op: NodeContext, var: Term, m: Term, *others: Term) -> list[Term]:
    rate, base, decay, beta, grad = others
    m = _decayed(m, grad, beta)
    agreement = decay * grad.apply("Sign") * m.apply("Sign")
    scale = base + agreement if op.node.op.endswith("AddSign") else (base * agreement).apply("Exp")
    return [var - rate * scale * grad, m]
