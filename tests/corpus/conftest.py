import json
import random
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from edusift_producers.cli import main

WORDS = [
    "the",
    "of",
    "and",
    "in",
    "to",
    "is",
    "that",
    "with",
    "for",
    "cells",
    "energy",
    "theorem",
    "experiment",
    "students",
    "learn",
    "explain",
    "molecules",
    "history",
    "evidence",
    "buy",
    "cheap",
    "sale",
    "shipping",
    "click",
    "match",
    "goal",
    "score",
    "deals",
    "login",
]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def edusift(monkeypatch, capfd):
    """Run a command line in this process."""

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["edusift", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capfd.readouterr()
        assert stopped.value.code == status, err
        return SimpleNamespace(out=out, err=err, json=json.loads(out) if "--json" in line else None)

    return run


@pytest.fixture
def save():
    """Write rows, or lines as they are, to a JSON Lines file."""

    def write(name, rows):
        lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return rows

    return write


@pytest.fixture
def load():
    return lambda name: [json.loads(line) for line in Path(name).read_bytes().splitlines()]


@pytest.fixture
def pages():
    """Rows of distinct English-looking text, whose scores vary."""

    def make(count, start=0, repeats=1):
        rows = []
        for number in range(start, start + count):
            draw = random.Random(number)
            words = draw.choices(WORDS[:9] + draw.sample(WORDS, 8), k=draw.randint(30, 90))
            rows.append({"id": number, "text": f"{' '.join(words)}. " * repeats})
        return rows

    return make


@pytest.fixture
def german():
    return (
        "Die Photosynthese ist ein Vorgang, bei dem die Pflanzen das Licht der Sonne in chemische "
        "Energie umwandeln und dabei Sauerstoff für die Tiere und für den Menschen freisetzen. "
        "Sie findet in den Blättern statt und ist die Grundlage des Lebens auf der Erde."
    )
