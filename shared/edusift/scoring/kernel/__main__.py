"""Write the kernel's machine code to the file that the argument names."""

import sys
from pathlib import Path

from edusift.scoring.kernel.compiler import compile_object
from edusift.scoring.kernel.entry_points import add_vocabulary, prepare_text, sum_rows
from edusift.scoring.native import host_machine

if __name__ == "__main__":
    code = compile_object([prepare_text, add_vocabulary, sum_rows], host_machine())
    Path(sys.argv[1]).write_bytes(code)
