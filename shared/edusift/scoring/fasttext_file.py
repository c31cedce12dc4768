"""Read fastText's binary format, plain or quantised, without loading its matrices."""

import mmap
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from edusift.errors import ModelError

MAX_PHRASE = 64
"""The longest word n-gram that a model may use."""

_MAGIC = struct.pack("<i", 793712314)
_NEWEST_VERSION = 12
_SUPERVISED = 3
_CENTROIDS = 256
_CHUNK_FLOATS = 1 << 20
# A token, NUL, its count and its type; or else the rest of a file that is cut short.
_ENTRY = re.compile(rb"[^\0]*+\0.{9}|.+", re.DOTALL)
_ENTRY_TAIL = 10


class Loss(IntEnum):
    HIERARCHICAL_SOFTMAX = 1
    NEGATIVE_SAMPLING = 2
    SOFTMAX = 3
    ONE_VS_ALL = 4


@dataclass(frozen=True, slots=True)
class Region:
    """An array in a file. Mapping a part at a time keeps the rest out of the process's memory."""

    path: Path
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, int]

    def rows(self, start: int, stop: int) -> NDArray[Any]:
        offset = self.offset + start * self.shape[1] * self.dtype.itemsize
        return np.memmap(self.path, self.dtype, "r", offset, (stop - start, self.shape[1]))


@dataclass(frozen=True, slots=True)
class Matrix:
    """A matrix of floats, or of codes that each pick one of 256 centroids for a few columns."""

    cells: Region
    columns: int
    centroids: list[NDArray[np.float32]] | None = None
    norms: NDArray[np.float32] | None = None

    def chunks(self) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """Yield the rows, a few megabytes at a time, with the number of the first."""
        stop, step = self.cells.shape[0], max(1, _CHUNK_FLOATS // self.columns)
        for first in range(0, stop, step):
            rows = self.cells.rows(first, min(first + step, stop))
            if self.centroids is not None:
                parts = zip(self.centroids, rows.T, strict=True)
                rows = np.hstack([centroids.take(codes, axis=0) for centroids, codes in parts])
            if self.norms is not None:
                rows *= self.norms[first : first + step, None]
            yield first, np.require(rows, requirements="A")


@dataclass(frozen=True, slots=True, kw_only=True)
class FastTextFile:
    """A supervised model. Its dictionary lists `words` words and then the labels."""

    loss: Loss
    buckets: int
    min_subword: int
    max_subword: int
    max_phrase: int
    words: int
    labels: list[str]
    label_counts: list[int]
    dictionary: NDArray[np.uint8]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    kept_buckets: NDArray[np.int32] | None
    """After pruning, the bucket of each input row that follows the words' rows."""
    input: Matrix
    output: Matrix
    size: int
    """Where fastText stops reading."""


def read_fasttext(path: Path) -> FastTextFile:
    with path.open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise ModelError(
                f"{path} is not a fastText model. Give the .bin or .ftz file that fastText saved; "
                "a failed download or a Git LFS pointer also looks like this."
            )
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        return _Reader(path, data).model()
    except (ValueError, struct.error) as error:
        raise ModelError(f"{path} is cut short or damaged. Download or copy it again.") from error


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("the sizes in the file disagree")


class _Reader:
    def __init__(self, path: Path, data: mmap.mmap) -> None:
        self._path, self._data, self._position = path, data, len(_MAGIC)

    def model(self) -> FastTextFile:
        version, dim, phrase, loss, purpose, buckets, minn, maxn = self._unpack("2i16x6i12x")
        if version > _NEWEST_VERSION:
            raise ModelError(f"{self._path} has the unknown fastText file version {version}.")
        if purpose != _SUPERVISED:
            raise ModelError(
                f"{self._path} holds unsupervised word vectors, which have no labels to score "
                "with. Give a classifier, as made by fasttext.train_supervised."
            )
        if phrase > MAX_PHRASE:
            raise ModelError(f"{self._path} has wordNgrams={phrase}; the limit is {MAX_PHRASE}.")
        if version < _NEWEST_VERSION:  # fastText ignores the subwords of older classifiers.
            maxn = 0
        entries, words, labels, kept = self._unpack("3i8xq")
        _require(dim > 0 and words >= 0 and labels >= 0 and entries == words + labels)
        _require(min(buckets, maxn) >= 0 and (buckets > 0 or (phrase <= 1 and maxn == 0)))
        _require(buckets + entries < 2**29)
        if labels == 0:
            raise ModelError(f"{self._path} has no labels. Train it on lines with a __label__.")

        starts, ends = self._dictionary(entries)
        bounds = list(zip(starts[words:].tolist(), ends[words:].tolist(), strict=True))
        kept_buckets = None
        if kept >= 0:
            bucket, row = self._array("<i4", 2 * kept).reshape(-1, 2).T
            _require(((bucket >= 0) & (bucket < buckets)).all())
            _require(np.array_equal(np.sort(row), np.arange(kept)))
            kept_buckets = bucket[np.argsort(row)]
        (quantised,) = self._unpack("?")
        input_matrix = self._matrix(words + (buckets if kept < 0 else kept), dim, quantised)
        (quantised_output,) = self._unpack("?")
        return FastTextFile(
            loss=Loss(loss),
            buckets=buckets,
            min_subword=minn,
            max_subword=maxn,
            max_phrase=max(phrase, 1),
            words=words,
            labels=[self._data[start:end].decode(errors="replace") for start, end in bounds],
            label_counts=[struct.unpack_from("<q", self._data, end + 1)[0] for _, end in bounds],
            dictionary=np.frombuffer(self._data, np.uint8),
            starts=starts,
            ends=ends,
            kept_buckets=kept_buckets,
            input=input_matrix,
            output=self._matrix(labels, dim, quantised and quantised_output),
            size=self._position,
        )

    def _dictionary(self, entries: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        _require(entries * _ENTRY_TAIL <= len(self._data))
        matches = islice(_ENTRY.finditer(self._data, self._position), entries)
        stops = np.fromiter(map(re.Match.end, matches), np.int64, entries)
        starts = np.append(self._position, stops[:-1])
        self._position = int(stops[-1])
        return starts, stops - _ENTRY_TAIL

    def _matrix(self, rows: int, columns: int, quantised: bool) -> Matrix:
        if not quantised:
            _require(self._unpack("2q") == (rows, columns))
            return Matrix(self._region("<f4", rows, columns), columns)
        has_norms, *shape, code_count = self._unpack("?2qi")
        _require(shape == [rows, columns] and rows > 0)
        codes = self._region("u1", rows, code_count // rows)
        centroids = self._centroids(columns)
        _require(len(centroids) * rows == code_count)
        norms = None
        if has_norms:
            norm_codes = self._array("u1", rows)
            norms = self._centroids(1)[0][norm_codes, 0]
        return Matrix(codes, columns, centroids, norms)

    def _centroids(self, columns: int) -> list[NDArray[np.float32]]:
        total, parts, width, last = self._unpack("4i")
        _require(0 < last <= width and parts > 0 and (parts - 1) * width + last == total == columns)
        widths = [width] * (parts - 1) + [last]
        return [self._array("<f4", _CENTROIDS * w).reshape(_CENTROIDS, w) for w in widths]

    def _unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack_from(
            f"<{layout}", self._data, self._take(struct.calcsize(f"<{layout}"))
        )

    def _array(self, dtype: DTypeLike, count: int) -> NDArray[Any]:
        offset = self._take(count * np.dtype(dtype).itemsize)
        return np.frombuffer(self._data, dtype, count, offset).copy()

    def _region(self, dtype: DTypeLike, rows: int, columns: int) -> Region:
        offset = self._take(rows * columns * np.dtype(dtype).itemsize)
        return Region(self._path, offset, np.dtype(dtype), (rows, columns))

    def _take(self, size: int) -> int:
        _require(0 <= size <= len(self._data) - self._position)
        self._position += size
        return self._position - size
