"""Short vectors of float32 as numba values, so that a kernel can keep rows in registers.

LLVM maps them to whatever the CPU has: sixteen lanes are one AVX-512, two AVX2 or four NEON registers.
Nothing here checks bounds; offsets count elements from the start of a contiguous array.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 16
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


def intrinsic(definition: Callable[..., Any]) -> Any:
    """numba's decorator, whose own type counts the typing context among the caller's arguments."""
    return extending.intrinsic(prefer_literal=True)(definition)


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        self.llvm = ir.VectorType(_FLOAT, count)
        super().__init__(name=f"Lanes{count}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)  # type: ignore[no-untyped-call]


def _emit_address(context: Any, builder: Any, signature: Any, values: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), pointee.as_pointer())


def _emit_shuffle(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes))


@intrinsic
def load(_: Any, array: Any, offset: Any, count: Any) -> Any:
    lanes = Lanes(count.literal_value)

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_emit_address(context, builder, signature, values, lanes.llvm), align=4)

    return lanes(array, offset, count), codegen


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _emit_address(context, builder, signature, values, value.llvm), align=4)

    return types.void(array, offset, value), codegen


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _emit_address(context, builder, signature, values, ir.IntType(8))
        function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    return types.void(array, offset), codegen


@intrinsic
def splat(_: Any, value: Any, count: Any) -> Any:
    """`count` copies of one number."""
    lanes = Lanes(count.literal_value)

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = context.cast(builder, values[0], signature.args[0], types.float32)
        first = builder.insert_element(ir.Constant(lanes.llvm, ir.Undefined), number, _INT(0))
        return _emit_shuffle(builder, first, first, [0] * lanes.count)

    return lanes(value, count), codegen


@intrinsic
def clip(_: Any, value: Any, low: Any, high: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x, floor, ceiling = values
        x = builder.select(builder.fcmp_ordered(">", x, floor), x, floor)
        return builder.select(builder.fcmp_ordered("<", x, ceiling), x, ceiling)

    return value(value, low, high), codegen


@intrinsic
def sum_lanes(_: Any, a: Any, b: Any, c: Any) -> Any:
    """The four lanes (sum of a, sum of b, sum of c, sum of c), added up in a fixed order."""

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def add_shuffled(left: Any, right: Any, first: list[int], second: list[int]) -> Any:
            return builder.fadd(
                _emit_shuffle(builder, left, right, first), _emit_shuffle(builder, left, right, second)
            )

        x, y, z = (add_shuffled(v, v, list(range(8)), list(range(8, 16))) for v in values)
        even, odd = [0, 2, 8, 10, 4, 6, 12, 14], [1, 3, 9, 11, 5, 7, 13, 15]
        halves = add_shuffled(add_shuffled(x, y, even, odd), add_shuffled(z, z, even, odd), even, odd)
        return add_shuffled(halves, halves, [0, 1, 2, 3], [4, 5, 6, 7])

    return Lanes(4)(a, b, c), codegen


def _define_operator(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values, flags=["contract"])  # a * b + c becomes one FMA

        return left(left, right), codegen

    @overload(symbol, strict=False)
    def select_overload(left: Any, right: Any) -> Any:
        if isinstance(left, Lanes) and left == right:
            return lambda left, right: apply(left, right)
        return None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
