"""The few machine operations that Numba has no spelling for. LLVM lowers them for any CPU.

Each is written as the code that it emits. An operation `f(builder, address, ...)` is called as
`f(pointer, position, ...)`, where the position counts the pointer's items.
"""

# mypy: allow-untyped-calls

import inspect
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_I8, _I32, _I64, _I128 = (ir.IntType(bits) for bits in (8, 32, 64, 128))
_BLOCK = ir.VectorType(_I8, 64)
_FLOATS = ir.VectorType(ir.FloatType(), 4)
_Function = Callable[..., Any]


def _operation(result: Any, *parameters: Any) -> Callable[[_Function], _Function]:
    """Give an emitter its types. A parameter of None is a pointer, to which the next is added."""

    def define(emit: _Function) -> _Function:
        def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            if parameters[0] is None:
                values = builder.gep(values[0], [values[1]]), *values[2:]
            return emit(builder, *values)

        def signature(_context: Any, *given: Any) -> Any:
            return result(*(p or g for p, g in zip(parameters, given, strict=True))), generate

        # Numba reads the number of arguments from the signature.
        names = ("context", *"abc"[: len(parameters)])
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        vars(signature)["__signature__"] = inspect.Signature(
            [inspect.Parameter(name, kind) for name in names]
        )
        signature.__name__ = emit.__name__
        defined: _Function = intrinsic(signature)
        return defined

    return define


def _load(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@_operation(types.uint64, None, types.int64)
def load8(builder: Any, address: Any) -> Any:
    """Eight bytes at any alignment, the first one lowest."""
    return _load(builder, address, _I64)


@_operation(types.void, None, types.int64, types.uint64)
def store8(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, _I64.as_pointer()), align=1)


@_operation(types.void, None, types.int64)
def prefetch(builder: Any, address: Any) -> None:
    """Start to bring memory into the cache, without waiting for it."""
    address = builder.bitcast(address, _I8.as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))


@_operation(types.uint64, None, types.int64)
def word_bits(builder: Any, address: Any) -> Any:
    """One bit for each of 64 bytes, set unless fastText splits there: at NUL, 9 to 13 or space."""
    block = _load(builder, address, _BLOCK)
    bits = builder.icmp_unsigned(">", builder.sub(block, _BLOCK([9] * 64)), _BLOCK([4] * 64))
    # NUL and space differ only in bit 5.
    rest = builder.icmp_unsigned("!=", builder.and_(block, _BLOCK([~32] * 64)), _BLOCK(None))
    return builder.bitcast(builder.and_(bits, rest), _I64)


@_operation(types.UniTuple(types.float32, 4), None, types.int64, types.UniTuple(types.float32, 4))
def add4(builder: Any, address: Any, sums: Any) -> Any:
    """Add the four floats at an address to a tuple of four, in one instruction."""
    vector = _FLOATS(None)
    for lane in range(4):
        vector = builder.insert_element(vector, builder.extract_value(sums, lane), _I32(lane))
    vector = builder.fadd(vector, _load(builder, address, _FLOATS), flags=("reassoc", "nsz"))
    return cgutils.pack_array(builder, [builder.extract_element(vector, _I32(n)) for n in range(4)])


@_operation(types.int64, types.uint64)
def trailing_zeros(builder: Any, value: Any) -> Any:
    return builder.cttz(value, cgutils.false_bit)


@_operation(types.int64, types.uint64)
def bit_count(builder: Any, value: Any) -> Any:
    return builder.ctpop(value)


@_operation(types.uint64, types.uint64, types.uint64)
def multiply_high(builder: Any, left: Any, right: Any) -> Any:
    """The top half of a 128-bit product."""
    product = builder.mul(builder.zext(left, _I128), builder.zext(right, _I128))
    return builder.trunc(builder.lshr(product, _I128(64)), _I64)
