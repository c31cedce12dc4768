"""Compile the kernel into one object file that runs without Numba.

So the loops take plain pointers and integers, allocate nothing and raise nothing. A function's
annotations are its machine types.
"""

# mypy: allow-untyped-calls

from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeVar, cast, get_origin

import llvmlite.binding as llvm
from numba import cfunc, from_dtype, njit, types
from numpy import dtype

Bytes = Annotated[Any, types.CPointer(types.uint8)]
Integers = Annotated[Any, types.CPointer(types.int64)]
Bits = Annotated[Any, types.CPointer(types.uint64)]
Floats = Annotated[Any, types.CPointer(types.float32)]
Doubles = Annotated[Any, types.CPointer(types.float64)]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "forceinline": True}


def step(function: _Function) -> _Function:
    """Compile a function for the entry points to call."""
    options: Any = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, njit(_parameter_types(function), **options)(function))


def compile_object(entry_points: Iterable[Callable[..., int]], machine: Any) -> bytes:
    """Export each function under its own name, callable from C."""
    # Numba's wrappers take the GIL only to report an exception, and the kernel raises none.
    module = llvm.parse_assembly("define void @numba_gil_ensure(ptr %state) { unreachable }")
    exported = set()
    for function in entry_points:
        compiled = cfunc(types.int64(*_parameter_types(function)), **_OPTIONS)(function)
        part = llvm.parse_assembly(compiled.inspect_llvm())
        part.get_function(compiled.native_name).name = function.__name__
        exported.add(function.__name__)
        module.link_in(part)
    # What is internal and unused gets dropped, and with it every call into Numba's runtime.
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in exported:
            value.linkage = "internal"
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    builder.getModulePassManager().run(module, builder)
    needed = [f.name for f in module.functions if f.is_declaration and f.name[:5] != "llvm."]
    if needed:  # Loading such code would abort the process.
        raise RuntimeError(f"the kernel must stand alone, but calls {needed}")
    return cast(bytes, machine.emit_object(module))


def _parameter_types(annotated: Any) -> tuple[Any, ...]:
    annotations = annotated.__annotations__.items()
    return tuple(_machine_type(kind) for name, kind in annotations if name != "return")


def _machine_type(kind: Any) -> Any:
    if get_origin(kind) is Annotated:
        return kind.__metadata__[0]
    if issubclass(kind, tuple):
        return types.NamedTuple(_parameter_types(kind), kind)
    return from_dtype(dtype(kind))
