"""Sixteen float32 lanes as one Numba value.

Numba vectorises loops, but will not keep a tile of sums in registers across one, which a fast
convolution needs. LLVM maps these values to whatever vector registers the processor has.
Nothing here checks bounds.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

# Numba's own annotation keeps the typing context as a parameter, which callers never pass.
intrinsic: Any = extending.intrinsic

LANES = 16
_LLVM_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Vector(types.Type):
    pass


_VECTOR = _Vector("float32x16")


@extending.register_model(_Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Vector) -> None:
        super().__init__(manager, numba_type, _LLVM_VECTOR)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Of element `args[1]` of the contiguous float32 array `args[0]`."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(array.data, [args[1]], inbounds=True)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index : index + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.load(builder.bitcast(address, _LLVM_VECTOR.as_pointer()), align=4)

    return _VECTOR(array, types.intp), generate


@intrinsic
def broadcast(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_address(context, builder, signature, args))
        first = builder.insert_element(_LLVM_VECTOR(None), value, cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))

    return _VECTOR(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`array.flat[index : index + LANES] = value`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(address, _LLVM_VECTOR.as_pointer()), align=4)

    return types.void(array, types.intp, _VECTOR), generate


@intrinsic
def zeros(_: Any) -> Any:
    return _VECTOR(), lambda *_: _LLVM_VECTOR(None)


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return _VECTOR(a, b), lambda _, builder, __, args: builder.fadd(*args)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, in one instruction where there is one."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.fmul(args[0], args[1], flags=["contract"])
        return builder.fadd(product, args[2], flags=["contract"])

    return _VECTOR(a, b, c), generate


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args), *args)

    return _VECTOR(a, b), generate


@intrinsic
def prelu(_: Any, x: Any, slope: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        positive = builder.fcmp_ordered(">", args[0], _LLVM_VECTOR(None))
        return builder.select(positive, args[0], builder.fmul(*args))

    return _VECTOR(x, slope), generate
