"""Gives a serialised StableHLO module static shapes, and calls it from JAX.

It imports JAX, so `ops` leaves it alone until a module is met.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import jax
import numpy as np
from jax.extend import core, mlir
from jax.interpreters import mlir as lowering
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func, stablehlo

from ...graph import DType

_Types: TypeAlias = tuple[tuple[np.dtype[Any], tuple[int, ...]], ...]
_SPELLINGS = {"i1": "bool", "complex<f32>": "c64", "complex<f64>": "c128"}
_call: Any = core.Primitive("call_module")
_call.multiple_results = True


@dataclass(frozen=True, eq=False)
class StaticModule:
    bytecode: bytes
    results: _Types

    def __call__(self, *operands: Any) -> Any:
        return jax.jit(functools.partial(_call.bind, module=self))(*operands)


@functools.lru_cache(256)
def specialized(content: bytes, operands: _Types) -> StaticModule:
    """Puts a `main` of static types around the module's own, and lets those spread."""
    with lowering.make_ir_context() as context, ir.Location.unknown():
        module = stablehlo.deserialize_portable_artifact(context, content)
        inner = ir.SymbolTable(module.operation)["main"]
        ir.SymbolTable.set_symbol_name(inner, "_polymorphic_main")
        ir.SymbolTable.set_visibility(inner, "private")
        types = [_ir_type(*operand) for operand in operands]
        with ir.InsertionPoint(module.body):
            main = func.FuncOp("main", (types, inner.type.results))
        with ir.InsertionPoint(block := main.add_entry_block()):
            pairs = zip(inner.type.inputs, block.arguments, strict=True)
            arguments = [stablehlo.convert(*pair) for pair in pairs]
            func.ReturnOp(func.CallOp(inner, arguments).results)
        bytecode = mlir.refine_polymorphic_shapes(
            lowering.module_to_bytecode(module), enable_shardy=True
        )
        results = ir.SymbolTable(ir.Module.parse(bytecode).operation)["main"].type.results
        return StaticModule(bytecode, tuple((_dtype(x), tuple(x.shape)) for x in results))


def _ir_type(dtype: np.dtype[Any], shape: Sequence[int]) -> Any:
    return ir.RankedTensorType.get(shape, lowering.dtype_to_ir_type(dtype))


def _dtype(tensor: Any) -> np.dtype[Any]:
    name = str(tensor.element_type)
    return DType.parse(_SPELLINGS.get(name, name.replace("ui", "u"))).numpy


def _results(*_: Any, module: StaticModule) -> list[Any]:
    return [jax.core.ShapedArray(shape, dtype) for dtype, shape in module.results]


def _lower(context: Any, *operands: Any, module: StaticModule) -> Any:
    outer = context.module_context
    name = lowering.merge_mlir_modules(
        outer.module, "called_module", ir.Module.parse(module.bytecode), outer.symbol_table
    )
    return func.CallOp([_ir_type(*result) for result in module.results], name, operands).results


_call.def_abstract_eval(_results)
lowering.register_lowering(_call, _lower)
