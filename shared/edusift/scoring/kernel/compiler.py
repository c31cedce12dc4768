"""Compile the kernel into one object file that runs without Numba.

So the loops take plain pointers and integers, allocate nothing and raise nothing.
"""

import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeVar, cast

import llvmlite.binding as llvm
from numba import cfunc, njit, types

Bytes = Annotated[Any, types.CPointer(types.uint8)]
Integers = Annotated[Any, types.CPointer(types.int64)]
Bits = Annotated[Any, types.CPointer(types.uint64)]
Floats = Annotated[Any, types.CPointer(types.float32)]
Doubles = Annotated[Any, types.CPointer(types.float64)]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def step(function: _Function) -> _Function:
    """Mark a function that the entry points call."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, njit(forceinline=True, **wrappers, **_OPTIONS)(function))


def compile_object(entry_points: Iterable[Callable[..., int]], machine: Any) -> bytes:
    """Export each function under its own name, with the C types of its annotations."""
    module = llvm.parse_assembly("")
    exported = set()
    for function in entry_points:
        annotations = (p.annotation for p in inspect.signature(function).parameters.values())
        parameters = (types.int64 if a is int else a.__metadata__[0] for a in annotations)
        compiled = cfunc(types.int64(*parameters), **_OPTIONS)(function)
        part = llvm.parse_assembly(compiled.inspect_llvm())
        part.get_function(compiled.native_name).name = function.__name__
        exported.add(function.__name__)
        module.link_in(part)
    # What is internal and unused gets dropped, and with it every call into Numba's runtime.
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in exported:
            value.linkage = "internal"
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1))
    builder.getModulePassManager().run(module, builder)
    return cast(bytes, machine.emit_object(module))
