"""Decisions that need the whole corpus: which rows repeat others, and which are the best.

A survey of each shard leaves 13 bytes a row on disk, and the decisions go through that in chunks.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from enum import IntEnum
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edusift.corpus.distribution import Distribution, cut_off


class Verdict(IntEnum):
    KEPT = 0
    LANGUAGE = 1
    UNSCORED = 2
    LOW_SCORE = 3
    DUPLICATE = 4


ROW = np.dtype([("score", "f8"), ("size", "u4"), ("verdict", "u1")])
KEY = np.dtype([("key", "i8"), ("row", "i8")])
Table = NDArray[Any]

_CHUNK_ROWS = 1 << 18
_PARTITIONS = 64


def read_chunks(path: Path, dtype: np.dtype[Any]) -> Iterator[Table]:
    with path.open("rb") as file:
        while len(chunk := np.fromfile(file, dtype, _CHUNK_ROWS)):
            yield chunk


def mark_duplicates(rows: Table, keys: Iterable[Table], folder: Path) -> None:
    """Mark each row that shares a key with an earlier one. Only a 64th of the keys is in memory."""
    paths = [folder / f"keys-{number}" for number in range(_PARTITIONS)]
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("wb")) for path in paths]
        for chunk in keys:
            partitions = (chunk["key"] % _PARTITIONS).astype(np.uint8)
            ends = np.bincount(partitions, minlength=_PARTITIONS).cumsum()
            parts = np.split(chunk[np.argsort(partitions, kind="stable")], ends[:-1])
            for file, part in zip(files, parts, strict=True):
                file.write(part.tobytes())
    for path in paths:
        part = np.fromfile(path, KEY)
        _, first, group = np.unique(part["key"], return_index=True, return_inverse=True)
        rows["verdict"][part["row"][part["row"] != part["row"][first][group]]] = Verdict.DUPLICATE
        path.unlink()


def keep_top(rows: Table, share: Fraction, *, by_text: bool) -> float | None:
    """Keep the fewest best rows that make up `share` of those still kept; earlier rows win ties.

    Returns the lowest score kept.
    """
    chunks = [rows[start : start + _CHUNK_ROWS] for start in range(0, len(rows), _CHUNK_ROWS)]
    distribution = Distribution()
    for chunk in chunks:
        kept = chunk[chunk["verdict"] == Verdict.KEPT]
        distribution.add(kept["score"], np.maximum(kept["size"], 1))
    scores, documents, sizes = distribution.table()
    if not len(scores):
        return None
    weights = sizes if by_text else documents
    lowest, left = cut_off(scores, weights, math.ceil(share * int(weights.sum())))
    for chunk in chunks:
        kept = chunk["verdict"] == Verdict.KEPT
        tied = np.flatnonzero(kept & (chunk["score"] == lowest))
        tied_weights = np.maximum(chunk["size"][tied] * by_text, 1).astype(np.int64)
        chunk["verdict"][kept & (chunk["score"] < lowest)] = Verdict.LOW_SCORE
        chunk["verdict"][tied[tied_weights.cumsum() - tied_weights >= left]] = Verdict.LOW_SCORE
        left -= int(tied_weights.sum())
    return lowest
