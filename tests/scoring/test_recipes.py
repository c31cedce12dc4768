"""Run the examples of docs/scoring.md. Those for other libraries need the library installed."""

import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from edusift import Scorer

MANUAL = Path(__file__).parents[2] / "docs" / "scoring.md"
TEXTS = [
    "Photosynthesis is the process by which plants convert light into chemical energy. In this "
    "lesson, students learn how chlorophyll absorbs light and why the reaction releases oxygen.",
    "Buy cheap shoes now! Free shipping on all orders, click here for our best deals.",
    "Le conseil municipal se réunit chaque semaine dans la grande salle de la mairie pour parler "
    "des travaux qui sont prévus dans les rues de la ville et des écoles.",
] * 4


def run_example(heading, folder):
    code = re.search(rf"# {heading}\n.*?```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    (folder / "example.py").write_text(code)
    (folder / "shards").mkdir()
    for shard in range(2):
        rows = (json.dumps({"text": text}) + "\n" for text in TEXTS[shard::2])
        (folder / "shards" / f"{shard}.jsonl").write_text("".join(rows))
    subprocess.run([sys.executable, "example.py"], cwd=folder, check=True)


def good_scores():
    scores = zip(TEXTS, Scorer.load().score(TEXTS), strict=True)
    kept = sorted((text, score) for text, score in scores if score >= 1)
    assert len(kept) == 4
    return kept


def test_the_python_example(tmp_path):
    run_example("In Python", tmp_path)


def test_datatrove(tmp_path):
    pytest.importorskip("datatrove")
    run_example("In datatrove", tmp_path)
    files = (tmp_path / "kept").glob("*.gz")
    rows = [json.loads(row) for f in files for row in gzip.decompress(f.read_bytes()).splitlines()]
    assert sorted((row["text"], row["metadata"]["edu_score"]) for row in rows) == good_scores()


def test_datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    datasets = pytest.importorskip("datasets")
    run_example("In `datasets.map`", tmp_path)
    rows = datasets.load_from_disk(tmp_path / "kept")
    assert sorted((row["text"], row["edu_score"]) for row in rows) == good_scores()
