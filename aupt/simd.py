"""SIMD vectors for the Numba kernels: several neighbouring numbers handled as one value.

LLVM maps them to the registers of whatever processor it runs on. Its loop vectoriser gives up on
loops that read as many rows as ours do, will not keep a tile of sums in registers, and never
overlaps vector with scalar work such as counting. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# These are the features by which Numba's cache tells processors apart, so code never meets
# buffers that were laid out for another width.
_CHOSEN = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = get_host_cpu_features() if _CHOSEN is None else _CHOSEN
NATIVE_LANES = 16 if "+avx512f" in _FEATURES else 8

_primitive: Any = intrinsic  # Its stubs describe calls from Python, which never happen.


class SimdVector(types.Type):
    """The Numba type of a vector of `width` numbers of `dtype`."""

    def __init__(self, dtype: types.Number, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"SimdVector({dtype}, {width})")


@register_model(SimdVector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: SimdVector) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


def _address(context: Any, builder: Any, lanes: SimdVector, signature: Any, values: Any) -> Any:
    """A vector pointer to element `values[1]` of the contiguous array `values[0]`."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    element = builder.gep(data, [values[1]], inbounds=True)
    return builder.bitcast(element, context.get_value_type(lanes).as_pointer())


def _broadcast(builder: Any, value: Any, width: int) -> Any:
    """Repeat a scalar in every lane. A vector is returned as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    vector = builder.insert_element(
        ir.VectorType(value.type, width)(None), value, ir.IntType(32)(0)
    )
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), width)(None))


def loader(width: int) -> Any:
    """Make `load(array, index)`, which gives `array.flat[index : index + width]`."""

    def load(_: Any, array: Any, index: Any) -> Any:
        lanes = SimdVector(array.dtype, width)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, lanes, signature, values), align=4)

        return lanes(array, types.intp), emit

    return _primitive(load)


def byte_loader(width: int) -> Any:
    """Make `load(array, index)`, which gives `width` elements of a uint8 array as float32."""

    def load(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address = _address(context, builder, SimdVector(types.uint8, width), signature, values)
            result = context.get_value_type(signature.return_type)
            return builder.uitofp(builder.load(address, align=1), result)

        return SimdVector(types.float32, width)(array, types.intp), emit

    return _primitive(load)


def broadcaster(width: int) -> Any:
    """Make `broadcast(value)`, which gives a scalar in each of `width` lanes."""

    def broadcast(_: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _broadcast(builder, values[0], width)

        return SimdVector(value, width)(value), emit

    return _primitive(broadcast)


@_primitive
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array.flat[index : index + width] = lanes`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, lanes, signature, values), align=4)

    return types.void(array, types.intp, SimdVector(array.dtype, lanes.width)), emit


@_primitive
def at_least(_: Any, left: Any, right: Any, bit: Any) -> Any:
    """`(left >= right) << bit` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, shift = (_broadcast(builder, value, left.width) for value in values)
        return builder.shl(builder.zext(builder.fcmp_ordered(">=", a, b), shift.type), shift)

    return SimdVector(types.int32, left.width)(left, right, types.int32), emit


@_primitive
def if_above(_: Any, left: Any, right: Any, otherwise: Any) -> Any:
    """`left if left > right else otherwise` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, other = (_broadcast(builder, value, left.width) for value in values)
        return builder.select(builder.fcmp_ordered(">", a, b), a, other)

    return left(left, right, otherwise), emit


def _define(operation: Callable[..., Any], instruction: str, dtype: Any, *flags: str) -> None:
    """Give lanes of `dtype` an operator, whose right side may also be a scalar."""

    @type_callable(operation)
    def infer(_: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            fits = isinstance(left, SimdVector) and left.dtype == dtype and right in (left, dtype)
            return left if fits else None

        return result

    @lower_builtin(operation, SimdVector, SimdVector)
    @lower_builtin(operation, SimdVector, dtype)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        right = _broadcast(builder, values[1], signature.return_type.width)
        return getattr(builder, instruction)(values[0], right, flags=flags)


# "contract" lets `a * b + c` be one instruction.
_define(operator.add, "fadd", types.float32, "contract")
_define(operator.sub, "fsub", types.float32, "contract")
_define(operator.mul, "fmul", types.float32, "contract")
_define(operator.or_, "or_", types.int32)
