"""Read the public data sets and the model-written files."""

import gzip
import json
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def read_rows(data: Path, name: str) -> list[Row]:
    with gzip.open(data / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def read_kinds(path: Path) -> dict[str, list[str]]:
    """The lines of a file under each of its `[kind]` headings."""
    kinds: dict[str, list[str]] = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            texts = kinds[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            texts.append(line)
    return kinds


def read_words(path: Path) -> list[str]:
    return [word for lines in read_kinds(path).values() for line in lines for word in line.split()]
