"""A function that is worth clustering, behind each kind of node that cannot join a cluster.

`CheckNumerics` keeps the caller out. The counts are TensorFlow 2.22's for `FEEDS`.
"""

import numpy as np

FEEDS = [{"x": np.linspace(0.5, 1, size, dtype=np.float32)} for size in (2, 3, 2, 4)]

_LIBRARY = """
    function work(a: f32) -> (r: f32) {
        checked = CheckNumerics(a, message="a")
        b = Tanh(checked)
        c = Maximum(b, checked)
        d = Sub(c, b)
        r = Mul(d, b)
        return r
    }
    function delegate(a: f32) -> (r: f32) {
        r = PartitionedCall(a, f=@work, Tout=[f32])
        return r
    }
    function is_first(i: i32, a: f32) -> (r: bool) {
        one = Const(1)
        r = Less(i, one)
        return r
    }
    function own_round(i: i32, a: f32) -> (j: i32, r: f32) {
        one = Const(1)
        j = AddV2(i, one)
        checked = CheckNumerics(a, message="a")
        b = Tanh(checked)
        c = Maximum(b, checked)
        d = Sub(c, b)
        r = Mul(d, b)
        return j, r
    }
    function calling_round(i: i32, a: f32) -> (j: i32, r: f32) {
        one = Const(1)
        j = AddV2(i, one)
        r = PartitionedCall(a, f=@work, Tout=[f32])
        return j, r
    }
"""
_CALL = "PartitionedCall(x, f=@work, Tout=[f32])"


def _graph(body, result="y"):
    inputs = "x = Placeholder(dtype=f32, shape=[?])\nzero = Const(0)\nyes = Const(true)"
    return f"{inputs}\n{body}\nout = Identity({result})\nreturn out\n{_LIBRARY}"


def _if(branch):
    return _graph(f"y = If(yes, x, then_branch=@{branch}, else_branch=@{branch}, Tout=[f32])")


CALLERS = {
    "call": (_graph(f"y = {_CALL}"), 3),
    "two_calls": (_graph(f"a = {_CALL}\ny = PartitionedCall(a, f=@work, Tout=[f32])"), 3),
    "nested_call": (_graph("y = PartitionedCall(x, f=@delegate, Tout=[f32])"), 3),
    "function_as_op": (_graph("y = work(x)"), 0),
    "if": (_if("work"), 0),
    "call_in_if": (_if("delegate"), 3),
    "case": (_graph("y = Case(zero, x, branches=[@work], Tout=[f32])"), 0),
    "while": (_graph("y = While(zero, x, cond=@is_first, body=@own_round)", "y:1"), 0),
    "call_in_while": (_graph("y = While(zero, x, cond=@is_first, body=@calling_round)", "y:1"), 3),
}
