"""The few machine operations that Numba has no spelling for. LLVM lowers them for any CPU.

None checks bounds. Positions count an array's items, and an access may span several items.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

_Function = TypeVar("_Function", bound=Callable[..., Any])
_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def compiled(function: _Function) -> _Function:
    """Compile on first call, keep the result on disk, and run without the GIL."""
    return cast(_Function, njit(nogil=True, cache=True, error_model="numpy")(function))


def _operation(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn `emit(builder, address, *values)` into a function of (array, position, *values)."""

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            array, position, *values = arguments
            data = context.make_array(signature.args[0])(context, builder, array).data
            return emit(builder, builder.gep(data, [position]), *values)

        def read(_: Any, array: Any, position: Any) -> Any:
            return result(array, types.int64), generate

        def write(_: Any, array: Any, position: Any, value: Any) -> Any:
            return result(array, types.int64, value), generate

        return cast(Callable[..., Any], intrinsic(read if emit.__code__.co_argcount == 2 else write))

    return define


@_operation(types.void)
def store8(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, _I64.as_pointer()), align=1)
