"""Given a module and the names of its entry points, write their machine code to standard output."""

import sys
from importlib import import_module

from edusift.scoring.kernel.compiler import compile_object
from edusift.scoring.native import host_machine

if __name__ == "__main__":
    module = import_module(sys.argv[1])
    functions = [getattr(module, name) for name in sys.argv[2:]]
    sys.stdout.buffer.write(compile_object(functions, host_machine()))
