"""What every command shares on the terminal: results on stdout, everything else on stderr."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Exit(IntEnum):
    """Exit statuses other than success."""

    FAILED = 1
    USAGE = 2
    ROWS_REJECTED = 3
    INTERRUPTED = 130


def printable(text: str) -> str:
    """Keep a page's text from steering the terminal."""
    return _CONTROL.sub("\ufffd", text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def print_table(title: str, columns: Mapping[str, str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows under `columns`, which maps each heading to "<" or ">" for its alignment."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(title=Text(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD)
    for heading, alignment in columns.items():
        table.add_column(heading, justify="right" if alignment == ">" else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console().print(table)
