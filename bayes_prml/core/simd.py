"""A vector of `WIDTH` doubles for compiled code, held in the processor's SIMD registers.

Numba vectorises simple loops, but it neither keeps a tile of sums in registers nor vectorises `exp` or `argmax`.
The RBF kernel and SMO need these. LLVM maps these operations to whatever instructions the processor has.
"""

import operator
import os
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, overload, register_model


def _width() -> int:
    """Four such vectors fill half the registers, which leaves the other half for operands.

    It follows the processor that Numba compiles for, which `NUMBA_CPU_NAME` can make another than this one. Either
    width works on any processor, so the tests can ask for each.
    """
    if (asked := os.environ.get("BAYES_PRML_SIMD_WIDTH")) in ("8", "32"):
        return int(asked)
    features = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return 32 if "+avx512f" in features else 8


WIDTH = _width()

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)


class SimdVectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"SimdVector{WIDTH}")


@register_model(SimdVectorType)
class _SimdVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _DOUBLES)


_VECTOR = SimdVectorType()


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), _DOUBLES.as_pointer())


def _broadcast(builder: Any, value: Any) -> Any:
    """Return a vector as it is, and a number repeated in every element."""
    if value.type == _DOUBLES:
        return value
    first = builder.insert_element(ir.Constant(_DOUBLES, None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None))


def _operands(*kinds: Any) -> list[Any]:
    return [kind if kind == _VECTOR else types.float64 for kind in kinds]


def _operation(emit: Callable[..., Any]) -> Any:
    """Make a compiled function of two vectors or numbers from the LLVM instructions that `emit` writes."""

    def typed(_: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, *(_broadcast(builder, value) for value in values))

        return _VECTOR(*_operands(a, b)), generate

    return intrinsic(typed)


def _overload(symbol: Any, operation: Any) -> None:
    def choose(a: Any, b: Any) -> Any:
        def apply(a: Any, b: Any) -> Any:
            return operation(a, b)

        return apply if _VECTOR in (a, b) else None

    overload(symbol)(choose)


def _load(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=8)

    return _VECTOR(array, types.intp), generate


def _store(_: Any, array: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=8)

    return types.void(array, types.intp, _VECTOR), generate


def _full(_: Any, value: Any) -> Any:
    return _VECTOR(types.float64), lambda context, builder, signature, values: _broadcast(builder, values[0])


def _fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f64")
        return builder.call(function, [_broadcast(builder, value) for value in values])

    return _VECTOR(*_operands(a, b, c)), generate


def _where_above(_: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, yes, no = (_broadcast(builder, value) for value in values)
        return builder.select(builder.fcmp_ordered(">", a, b), yes, no)

    return _VECTOR(*_operands(a, b, yes, no)), generate


def _largest(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [_DOUBLES])
        function = cgutils.get_or_insert_function(
            builder.module, kind, f"llvm.vector.reduce.fmax.v{WIDTH}f64"
        )
        return builder.call(function, values, fastmath=("nnan",))

    return types.float64(_VECTOR), generate


def _add_to_exponent(builder: Any, value: Any, bits: Any) -> Any:
    shift = builder.shl(builder.bitcast(bits, _INTEGERS), ir.Constant(_INTEGERS, [52] * WIDTH))
    return builder.bitcast(builder.add(builder.bitcast(value, _INTEGERS), shift), _DOUBLES)


# `start` counts elements from the beginning of a C-contiguous array. Nothing checks the bounds.
load = intrinsic(_load)
store = intrinsic(_store)
full = intrinsic(_full)
multiply_add = intrinsic(_fused)
where_above = intrinsic(_where_above)  # yes if a > b else no, element by element
largest = intrinsic(_largest)
maximum = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
# value × 2ⁿ, where n stands in the lowest bits of the second argument.
add_to_exponent = _operation(_add_to_exponent)

_overload(operator.add, _operation(lambda builder, a, b: builder.fadd(a, b)))
_overload(operator.sub, _operation(lambda builder, a, b: builder.fsub(a, b)))
_overload(operator.mul, _operation(lambda builder, a, b: builder.fmul(a, b)))
_overload(operator.truediv, _operation(lambda builder, a, b: builder.fdiv(a, b)))
