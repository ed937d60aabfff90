"""Reads attribute values of the text form."""

import math
import re
from typing import Any

import numpy as np

from ..attributes import AttrValue, AttrVariable, FunctionRef, Scalar, ShapeAttr
from ..dtypes import SPELLINGS, DType
from ..errors import UnsupportedError
from ..tensors import Constant, Dim, Shape, static_shape
from .tokens import Tokens, fault

_INTEGER = re.compile(r"[-+]?\d{1,20}")
_BOOLEANS = {"true": True, "false": False, "True": True, "False": False}
_KINDS: dict[str, tuple[type, str]] = {
    "bool": (bool, "true or false"),
    "int": (int, "a whole number"),
    "float": (float, "a number"),
    "string": (str, "text in double quotes"),
    "type": (DType, "a type such as f32"),
    "shape": (ShapeAttr, "a shape such as [?,8]"),
    "tensor": (Constant, "a tensor such as i32[2]{1,2}"),
    "func": (FunctionRef, "a function such as @body"),
}


def read_attr(tokens: Tokens, name: str, kind: str = "") -> AttrValue:
    """Reads an attribute's value. `kind` is the type that the op declares for it, if any."""
    if tokens.skip("$"):
        return AttrVariable(tokens.name())
    if kind.startswith("list(") or (not kind and tokens.peek() == "["):
        items = tokens.items("[]", lambda: _declared(tokens, name, kind[len("list(") : -1]))
        if len({type(item) for item in items}) > 1:
            raise fault(tokens.line, f"the list '{name}' mixes kinds of value.")
        return tuple(items)
    return _declared(tokens, name, kind)


def read_dtype(tokens: Tokens) -> DType:
    if tokens.peek() not in SPELLINGS:
        raise tokens.unexpected(_KINDS["type"][1])
    return SPELLINGS[tokens.take()]


def _declared(tokens: Tokens, name: str, kind: str) -> Scalar:
    if kind == "shape" and tokens.peek() == "[":
        return ShapeAttr(_shape(tokens))
    if kind == "tensor" and tokens.peek() not in SPELLINGS:
        return _inferred_tensor(tokens)
    value = _scalar(tokens)
    if kind == "float" and type(value) is int:
        return float(value)
    if kind and type(value) is not _KINDS[kind][0]:
        raise fault(tokens.line, f"'{name}' must be {_KINDS[kind][1]}.")
    if type(value) is int and not -(2**63) <= value < 2**63:
        raise fault(tokens.line, f"'{name}' does not fit in 64 bits.")
    return value


def _scalar(tokens: Tokens) -> Scalar:
    if tokens.skip("@"):
        name = tokens.name("a function's name")
        attrs = tokens.items("()", lambda: _pair(tokens)) if tokens.peek() == "(" else []
        return FunctionRef(name, dict(attrs))
    if tokens.skip("shape"):
        return ShapeAttr(_shape(tokens))
    if tokens.peek() in SPELLINGS:
        dtype = read_dtype(tokens)
        return _tensor(tokens, dtype) if tokens.peek() in ("[", "{") else dtype
    return _literal(tokens)


def _pair(tokens: Tokens) -> tuple[str, AttrValue]:
    name = tokens.name("an attribute's name")
    tokens.expect("=")
    return name, read_attr(tokens, name)


def _literal(tokens: Tokens) -> bool | int | float | str:
    token = tokens.peek()
    if token.startswith('"'):
        return tokens.string()
    if token in _BOOLEANS:
        return _BOOLEANS[tokens.take()]
    try:
        number = int(token) if _INTEGER.fullmatch(token) else float(token)
    except ValueError:
        raise tokens.unexpected("a value") from None
    tokens.take()
    return number


def _shape(tokens: Tokens) -> Shape:
    def size() -> Dim:
        if tokens.skip("?") or tokens.skip("-1") or tokens.skip("None"):
            return None
        return tokens.count("a size or ?")

    if tokens.peek(1) == "*":
        for token in "[*]":
            tokens.expect(token)
        return None
    return tuple(tokens.items("[]", size))


def _tensor(tokens: Tokens, dtype: DType) -> Constant:
    """`f32[2,3]{1,2}`: the last value repeats. A complex value is its two parts in a row."""
    shape = static_shape(_shape(tokens)) if tokens.peek() == "[" else ()
    if shape is None:
        raise fault(tokens.line, "a tensor's shape cannot hold ? or *.")
    stored = _array(tokens, tokens.items("{}", lambda: _literal(tokens)), dtype)
    if len(stored) > math.prod(shape):
        raise fault(tokens.line, f"{len(stored)} values do not fit in the shape {list(shape)}.")
    return Constant(dtype, shape, stored)


def _inferred_tensor(tokens: Tokens) -> Constant:
    """`3`, `[1,2]` or `[[0.5],[1]]`, typed as TensorFlow types Python's values."""
    values: list[Any] = []

    def nested() -> tuple[int, ...]:
        if tokens.peek() != "[":
            values.append(_literal(tokens))
            return ()
        rows = tokens.items("[]", nested)
        if len(set(rows)) > 1:
            raise fault(tokens.line, "a tensor's rows differ in length.")
        return (len(rows), *(rows[0] if rows else ()))

    shape = nested()
    kinds = {type(value) for value in values}
    by_kind = ((str, DType.STRING), (float, DType.FLOAT), (int, DType.INT32), (bool, DType.BOOL))
    dtype = next((dtype for kind, dtype in by_kind if kind in kinds), DType.INT32)
    return Constant(dtype, shape, _array(tokens, values, dtype))


def _array(tokens: Tokens, values: list[Any], dtype: DType) -> Any:
    if not values and dtype in (DType.RESOURCE, DType.VARIANT):
        return np.empty(0, object)
    try:
        target = dtype.numpy
        allowed: tuple[type, ...] = {"O": (str,), "b": (bool,)}.get(target.kind, (int,))
        if dtype.is_floating or target.kind == "c":
            allowed = (int, float)
        if any(type(value) not in allowed for value in values):
            raise ValueError
        if dtype is DType.STRING:
            values = [value.encode(errors="surrogateescape") for value in values]
        if target.kind == "c":
            return np.array(values, np.finfo(target).dtype).view(target)
        with np.errstate(over="raise"):
            return np.array(values, target)
    except (ValueError, OverflowError, FloatingPointError, UnsupportedError):
        raise fault(tokens.line, f"a value does not fit the type {dtype}.") from None
