"""Short vectors for Numba: `LANES` neighbouring pixels as one value.

LLVM maps them to the registers of whatever processor it runs on. Its loop vectoriser gives up on
loops that read as many rows as ours do, and never overlaps them with scalar work such as counting.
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
LANES = 16 if "+avx512f" in _FEATURES else 8


class Lanes(types.Type):
    def __init__(self, dtype: types.Number) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


_primitive: Any = intrinsic  # Its stubs describe calls from Python, which never happen.
Floats = Lanes(types.float32)
Integers = Lanes(types.int32)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(Lanes(array_type.dtype))
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    """A scalar in every lane; a vector as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    vector = ir.VectorType(value.type, LANES)(None)
    vector = builder.insert_element(vector, value, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)(None))


@_primitive
def load(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index : index + LANES]` of a contiguous array, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return Lanes(array.dtype)(array, types.intp), emit


@_primitive
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array.flat[index : index + LANES] = lanes`, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)

    return types.void(array, types.intp, Lanes(array.dtype)), emit


@_primitive
def at_least(_: Any, left: Any, right: Any, bit: Any) -> Any:
    """`(left >= right) << bit` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right, bit = (_spread(builder, value) for value in values)
        return builder.shl(builder.zext(builder.fcmp_ordered(">=", left, right), bit.type), bit)

    return Integers(Floats, right, types.int32), emit


def _define(operation: Callable[..., Any], instruction: str, lanes: Lanes, *flags: str) -> None:
    """Give `lanes` an operator, whose right side may also be a scalar."""

    @type_callable(operation)
    def infer(_: Any) -> Any:
        return lambda left, right: (
            lanes if left == lanes and right in (lanes, lanes.dtype) else None
        )

    @lower_builtin(operation, Lanes, Lanes)
    @lower_builtin(operation, Lanes, lanes.dtype)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(values[0], _spread(builder, values[1]), flags=flags)


_define(operator.add, "fadd", Floats, "contract")
_define(operator.sub, "fsub", Floats, "contract")
_define(operator.mul, "fmul", Floats, "contract")
_define(operator.or_, "or_", Integers)
