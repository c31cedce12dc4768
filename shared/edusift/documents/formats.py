"""What a file holds, as told by its ending, and how it is compressed."""

import io
from dataclasses import dataclass
from enum import StrEnum
from gzip import BadGzipFile
from typing import IO, Any, Self, cast

from backports import zstd
from isal import igzip, isal_zlib

from edusift.errors import UsageError

#: What reading a damaged or cut-off compressed stream raises.
DECOMPRESSION_ERRORS: tuple[Any, ...] = (
    EOFError,
    BadGzipFile,
    isal_zlib.error,
    zstd.ZstdError,
)

_ZSTD_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}
_ZSTD_LONG_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}


class Kind(StrEnum):
    JSONL = "jsonl"
    JSON = "json"
    PARQUET = "parquet"
    CSV = "csv"
    TSV = "tsv"
    WARC = "warc"
    WET = "wet"
    TEXT = "txt"
    HTML = "html"

    @property
    def writable(self) -> bool:
        return self in (Kind.JSONL, Kind.JSON, Kind.PARQUET, Kind.CSV, Kind.TSV)


_KINDS = {kind.value: kind for kind in Kind} | {
    "ndjson": Kind.JSONL,
    "pq": Kind.PARQUET,
    "md": Kind.TEXT,
    "htm": Kind.HTML,
    "xhtml": Kind.HTML,
}
_COMPRESSIONS = {"gz": "gz", "gzip": "gz", "zst": "zst", "zstd": "zst"}


@dataclass(frozen=True, slots=True)
class Format:
    kind: Kind
    compression: str | None = None

    @classmethod
    def of(cls, name: str) -> Self | None:
        """The format that a file's name ends in, in any letter case, or None."""
        _, *endings = name.rpartition("/")[2].lower().split(".")
        compression = _COMPRESSIONS.get(endings[-1]) if endings else None
        if compression:
            endings.pop()
        kind = _KINDS.get(endings[-1]) if endings else None
        if kind is None or (kind is Kind.PARQUET and compression):
            return None
        return cls(kind, compression)

    @classmethod
    def named(cls, ending: str) -> Self:
        """The format that a user asked for, such as "csv" or "jsonl.zst"."""
        if found := cls.of(f".{ending}"):
            return found
        raise UsageError(f"{ending!r} is not a format. Choose from {', '.join(Kind)}.")

    @property
    def ending(self) -> str:
        return f"{self.kind}.{self.compression}" if self.compression else self.kind.value

    def compress(self, data: bytes) -> bytes:
        """Compress one piece of a file. Pieces made on any core join into a valid file."""
        if self.compression == "gz":
            return igzip.compress(data, 2, mtime=0)
        if self.compression == "zst":
            return zstd.compress(data, options=_ZSTD_OPTIONS)
        return data


def decompressed(raw: io.BufferedReader) -> io.BufferedReader:
    """Go by the first bytes, since standard input has no ending and downloads lose theirs."""
    magic = raw.peek(4)[:4]
    stream: IO[bytes] | io.BufferedIOBase = raw
    if magic.startswith(b"\x1f\x8b"):
        stream = igzip.open(raw)  # type: ignore[no-untyped-call]
    elif magic in (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"):  # pzstd starts with the second.
        stream = zstd.ZstdFile(raw, options=_ZSTD_LONG_WINDOW)
    return cast(io.BufferedReader, stream)
