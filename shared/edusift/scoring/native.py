"""Load the kernel's machine code and call it.

Numba compiles `edusift.scoring.kernel` once for each kind of CPU. Its own cache is not used,
because importing Numba to read it would cost every process most of its start-up time and memory.
"""

import ctypes
import os
import subprocess
import sys
from collections.abc import Callable
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import llvmlite
import llvmlite.binding as llvm
import numpy as np
from xxhash import xxh3_64

from edusift.errors import ModelError
from edusift.scoring.cache import cached

BATCH = 256
"""Tokens are looked up this many at a time, give or take those of 64 bytes."""
PENDING = 1024
"""The most rows that wait to be added."""
MARGIN = 64
"""The bytes on each side of a text in scratch space, which the kernel may read and write."""


class Kind(IntEnum):
    """What a token counts as. The last two only tell `add_vocabulary` what to do."""

    NO_WORD = 0
    UNKNOWN = 1
    KNOWN = 2
    FOREIGN = 3
    IGNORED = 4
    BY_SPELLING = 5


def call(name: str, *arguments: int | np.ndarray[Any, Any]) -> int:
    """Run a function of `kernel.entry_points` without the GIL.

    Arrays go as bare addresses: each must be contiguous, of the right type and large enough.
    """
    values = [a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments]
    return _entry_point(name, len(arguments))(*values)


@cache
def _entry_point(name: str, arity: int) -> Callable[..., int]:
    engine = _engine()
    prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * arity)
    function = prototype(engine.get_function_address(name))
    vars(function)["engine"] = engine  # The code lives only as long as its engine.
    return function


def host_machine() -> Any:
    """LLVM's description of this CPU."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(*_host_cpu(), opt=3, jit=True)


def _host_cpu() -> tuple[str, str]:
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@cache
def _engine() -> Any:
    digest = xxh3_64(f"{llvmlite.__version__} {llvm.get_process_triple()} {_host_cpu()}".encode())
    for source in (Path(__file__), *sorted(Path(__file__).with_name("kernel").glob("*.py"))):
        digest.update(source.read_bytes())
    code = cached(f"{digest.hexdigest()}.o", _compile).read_bytes()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


def _compile(file: BinaryIO) -> None:
    """Compile in a child, which takes Numba's memory and settings with it when it ends."""
    environment = {name: value for name, value in os.environ.items() if name[:6] != "NUMBA_"}
    # The whole is optimised once at the end, which is quicker than each function on its own.
    environment |= {"NUMBA_OPT": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-m", "edusift.scoring.kernel", file.name]
    child = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    if child.returncode:
        reason = child.stderr.decode(errors="replace").strip() or f"status {child.returncode}"
        raise ModelError(f"Numba could not compile the scoring kernel: {reason}")
