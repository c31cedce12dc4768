"""Fold a fastText file into the tables that the kernel reads.

fastText averages input rows and multiplies by the output matrix. Both steps are linear, so the
multiplication can come first, once: a row shrinks from `dim` floats to one for each logit. A last
column counts the fastText rows that a folded row stands for, and the average divides by its sum.

A folded file holds the tables, then a JSON header, then the header's length in eight bytes.
"""

import hashlib
import json
import mmap
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

from edusift.errors import ModelError
from edusift.scoring.card import Card, read_card
from edusift.scoring.fasttext_file import FastTextFile, Loss, read_fasttext
from edusift.scoring.kernel import KERNEL, MARGIN, PENDING, Kind
from edusift.scoring.labels import PREFIX, huffman_tree, usual_card
from edusift.scoring.preparation import replacement_table

_END_OF_LINE = b"</s>"
_HUGE_PAGE = 2 << 20
Tables = dict[str, NDArray[Any]]


def fold(source: Path, file: BinaryIO) -> None:
    """Write the folded form of the model `source` to an empty file."""
    model = read_fasttext(source)
    labels = [label.removeprefix(PREFIX) for label in model.labels]
    card = read_card(source, model.size) or usual_card(labels)
    basis, head = _factor_output(model)
    extra = _extra_tokens(card)
    replacements = replacement_table(card.preparation)
    entries, width = len(model.starts) + len(extra), basis.shape[1] + 1
    layout, size = _lay_out(
        # The kernel reads four columns at a time, so rows to spare follow the last.
        rows=("<f4", (model.buckets + entries + 3, width)),
        slots=("<i8", (2 * entries + 64, 2)),
        replacements=("<u8", replacements.shape),
        head=("<f8", head.shape),
        end_of_line=("<f8", (width,)),
    )
    # Real writes report a full disk as an error; a write to a sparse map would kill the process.
    for start in range(0, size, _HUGE_PAGE):
        file.write(bytes(min(_HUGE_PAGE, size - start)))
    file.flush()

    memory = mmap.mmap(file.fileno(), size)
    tables = view_tables(memory, layout)
    tables["replacements"][:] = replacements
    tables["head"][:] = head
    _fold_rows(model, basis, tables["rows"])
    if not (np.isfinite(head).all() and np.isfinite(tables["rows"].sum())):
        raise ModelError(
            f"{source} holds weights that are not numbers: it is damaged, or its training "
            "diverged. Copy it again, or train with a lower learning rate."
        )
    _index_vocabulary(model, extra, tables)
    memory.flush()

    with source.open("rb") as content:
        digest = hashlib.file_digest(content, xxh3_128).hexdigest()
    rule = card.language and replace(card.language, known_words=(), foreign_words=())
    hierarchical = model.loss is Loss.HIERARCHICAL_SOFTMAX
    header = {
        "layout": layout,
        "digest": digest,
        "labels": labels,
        "card": asdict(replace(card, language=rule)),
        "loss": model.loss,
        "tree": huffman_tree(model.label_counts) if hierarchical else [],
        "hashing": [model.buckets, model.min_subword, model.max_subword],
        "max_phrase": model.max_phrase,
    }
    length = file.write(json.dumps(header).encode())
    file.write(length.to_bytes(8, "little"))


def view_tables(memory: mmap.mmap, layout: dict[str, Any]) -> Tables:
    return {
        name: np.ndarray(shape, dtype, memory, offset)
        for name, (dtype, shape, offset) in layout.items()
    }


def _lay_out(**tables: tuple[str, tuple[int, ...]]) -> tuple[dict[str, Any], int]:
    layout, size = {}, 0
    for name, (dtype, shape) in tables.items():
        layout[name] = (dtype, shape, size)
        size += -(-int(np.prod(shape)) * np.dtype(dtype).itemsize // 64) * 64
    return layout, size


def _factor_output(model: FastTextFile) -> tuple[NDArray[np.float32], NDArray[Any]]:
    """Split the output matrix into the narrowest `basis` to fold in and a `head` for afterwards."""
    output = np.vstack([rows for _, rows in model.output.chunks()]).T
    if model.loss is Loss.HIERARCHICAL_SOFTMAX:
        output = output[:, :-1]  # A tree has one inner node fewer than it has labels.
    dim, logits = output.shape
    if model.loss is Loss.SOFTMAX:
        # Softmax ignores a shift of all logits. Centred on zero, the last follows from the rest.
        output = output - output.mean(axis=1, keepdims=True)
        if logits <= dim:
            return output[:, :-1], np.hstack([np.eye(logits - 1), -np.ones((logits - 1, 1))])
    if logits <= dim:
        return output, np.eye(logits)
    return np.eye(dim, dtype=np.float32), output


def _fold_rows(model: FastTextFile, basis: NDArray[np.float32], rows: NDArray[np.float32]) -> None:
    """Buckets come first, then words. A pruned bucket keeps its zeros, so it counts as no row."""
    for first, chunk in model.input.chunks():
        source = np.arange(first, first + len(chunk))
        target = np.where(source < model.words, source + model.buckets, source - model.words)
        if model.kept_buckets is not None:
            hashed = source >= model.words
            target[hashed] = model.kept_buckets[target[hashed]]
        with np.errstate(all="ignore"):  # The caller reports weights that are not numbers.
            rows[target, :-1] = chunk @ basis
        rows[target, -1] = 1


def _extra_tokens(card: Card) -> dict[bytes, Kind]:
    """Tokens with a meaning of their own, whether or not the model knows them."""
    tokens: dict[bytes, Kind] = {}
    if card.language:
        tokens |= dict.fromkeys(map(str.encode, card.language.foreign_words), Kind.FOREIGN)
        tokens |= dict.fromkeys(map(str.encode, card.language.known_words), Kind.KNOWN)
    return tokens | {_END_OF_LINE: Kind.IGNORED}


def _index_vocabulary(model: FastTextFile, extra: dict[bytes, Kind], tables: Tables) -> None:
    rows, slots = tables["rows"], tables["slots"]
    width = rows.shape[1]
    for entry in np.flatnonzero(model.ends - model.starts == len(_END_OF_LINE)):
        if model.dictionary[model.starts[entry] : model.ends[entry]].tobytes() == _END_OF_LINE:
            tables["end_of_line"][:] = rows[model.buckets + entry]
            break

    def add(data: Any, starts: Any, ends: Any, kinds: list[Kind], first_row: int) -> None:
        KERNEL.call(
            "add_vocabulary",
            *(slots, len(slots), rows, width, model.buckets, model.min_subword, model.max_subword),
            np.empty(PENDING, np.int64),
            np.zeros(width + 3),
            np.zeros((ends - starts).max() + 2 * MARGIN, np.uint8),
            *(data, starts, ends, np.frombuffer(bytes(kinds), np.uint8), len(kinds), first_row),
        )

    # The dictionary is sorted by frequency, so common words get the slots that are tried first.
    kinds = [Kind.BY_SPELLING] * model.words + [Kind.IGNORED] * len(model.labels)
    add(model.dictionary, model.starts, model.ends, kinds, model.buckets)
    bounds = np.cumsum([0, *map(len, extra)])
    data = np.frombuffer(b"".join(extra), np.uint8)
    add(data, bounds[:-1], bounds[1:], list(extra.values()), model.buckets + len(kinds))
