"""Load a kernel's machine code and call it.

Numba compiles a kernel once for each kind of CPU. Its own cache is not used, because importing
Numba to read that would cost every process most of its start-up time and memory.
"""

import ctypes
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import llvmlite
import llvmlite.binding as llvm
import numpy as np
from xxhash import xxh3_64

from edusift.errors import ModelError
from edusift.scoring.cache import cached

_PACKAGES = Path(__file__).parents[2]


@dataclass(frozen=True, slots=True)
class Kernel:
    """Functions of one of our modules, written as `edusift.scoring.kernel.compiler` requires."""

    module: str
    entry_points: tuple[str, ...]

    def load(self) -> None:
        """Load the code now rather than at the first call, compiling it if it is not cached."""
        _engine(self)

    def call(self, name: str, *arguments: int | np.ndarray[Any, Any]) -> int:
        """Run an entry point without the GIL.

        Arrays go as bare addresses: each must be contiguous, of the right type and large enough.
        """
        values = [a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments]
        return _function(self, name, len(values))(*values)


def host_machine() -> Any:
    """LLVM's description of this CPU."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(*_host_cpu(), opt=3, jit=True)


def _host_cpu() -> tuple[str, str]:
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@cache
def _function(kernel: Kernel, name: str, arity: int) -> Callable[..., int]:
    engine = _engine(kernel)
    prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * arity)
    function = prototype(engine.get_function_address(name))
    vars(function)["engine"] = engine  # The code lives only as long as its engine.
    return function


@cache
def _engine(kernel: Kernel) -> Any:
    digest = xxh3_64(f"{kernel} {llvmlite.__version__} {sys.platform} {_host_cpu()}".encode())
    shared = sorted(Path(__file__).with_name("kernel").glob("*.py"))
    for source in (_PACKAGES.joinpath(*kernel.module.split(".")).with_suffix(".py"), *shared):
        digest.update(source.read_bytes())
    code = cached(f"{digest.hexdigest()}.o", lambda file: _compile(kernel, file)).read_bytes()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


def _compile(kernel: Kernel, file: BinaryIO) -> None:
    """Compile in a child, so that Numba's memory and the user's Numba settings stay apart."""
    environment = {name: value for name, value in os.environ.items() if name[:6] != "NUMBA_"}
    # The whole is optimised once at the end, which is quicker than each function on its own.
    environment |= {"NUMBA_OPT": "0", "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    command = [sys.executable, "-Pm", "edusift.scoring.kernel", kernel.module, *kernel.entry_points]
    child = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    if child.returncode or not child.stdout:
        reason = child.stderr.decode(errors="replace").strip() or f"status {child.returncode}"
        raise ModelError(f"Numba could not compile {kernel.module}: {reason}")
    file.write(child.stdout)
