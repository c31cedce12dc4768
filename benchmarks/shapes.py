"""The two fastText model shapes that the scoring benchmarks run on, and text they have not seen.

Both have `dim=100`, two million buckets and word bigrams; `subwords` adds character 3- to 6-grams.
They are trained on the `web` pages, less every fourth page, which is kept for timing.
"""

import gzip
import json
from pathlib import Path

SHAPES = {"subwords": {"minn": 3, "maxn": 6}, "words": {"minn": 0, "maxn": 0}}
_HELD_OUT_EVERY = 4


def _pages(data: Path) -> list[dict]:
    with gzip.open(data / "web.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def unseen_pages(data: Path) -> list[dict]:
    """The rows of `web` that neither model is trained on."""
    return _pages(data)[::_HELD_OUT_EVERY]


def train_shape(shape: str, data: Path, work: Path) -> Path:
    """Train `work/SHAPE.bin`, about 1 GB, unless it is there already."""
    import fasttext

    path = work / f"{shape}.bin"
    if path.exists():
        return path
    work.mkdir(parents=True, exist_ok=True)
    texts = [page["text"] for n, page in enumerate(_pages(data)) if n % _HELD_OUT_EVERY]
    # Speed does not depend on what the labels mean; mean word length gives something to learn.
    texts.sort(key=lambda text: len(text) / (len(text.split()) + 1))
    labels = ("Low", "Mid", "Mid", "High")
    lines = [
        f"__label__{labels[4 * rank // len(texts)]} {' '.join(text.split())}\n"
        for rank, text in enumerate(texts)
    ]
    lines.sort(key=lambda line: line[::-1])  # A repeatable shuffle.
    examples, partial = work / f"{shape}.txt", work / f"{shape}.partial"
    examples.write_text("".join(lines), encoding="utf-8", errors="replace")
    options = {"dim": 100, "bucket": 2_000_000, "wordNgrams": 2, "epoch": 1, "lr": 1.0}
    model = fasttext.train_supervised(
        str(examples), thread=1, verbose=0, **options, **SHAPES[shape]
    )
    model.save_model(str(partial))
    examples.unlink()
    return partial.replace(path)
