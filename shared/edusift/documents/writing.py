"""The one writer: rows in, a whole file out, in the format that its ending names."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, Protocol

from edusift.documents import storage
from edusift.documents.batches import Added, Batch, Row
from edusift.documents.csv_files import CsvBatch, CsvSink, to_cells
from edusift.documents.drafts import Draft
from edusift.documents.formats import Format, Kind
from edusift.documents.json_files import JsonBatch
from edusift.documents.values import dump_json
from edusift.errors import UsageError

#: Rows made ready for one format, on any core. Only that format's sink looks inside.
Chunk = Any


class Sink(Protocol):
    def append(self, chunk: Chunk, /) -> None: ...

    def finish(self) -> None: ...

    def close(self) -> None: ...


class Writer:
    """Puts rows into a draft. Rows may differ in their fields, and may bring new ones late."""

    def __init__(self, draft: Draft, format: Format) -> None:
        self._draft, self._format = draft, format
        self._sink: Sink
        if format.kind is Kind.PARQUET:
            from edusift.documents.parquet_writing import ParquetSink

            self._sink = ParquetSink(draft)
        elif format.kind in (Kind.CSV, Kind.TSV):
            self._sink = CsvSink(draft, format)
        else:
            self._sink = _JsonSink(draft, format)

    def write(self, rows: Iterable[Row]) -> None:
        """Add a batch of rows, whose values are what JSON holds, or dates."""
        self.append(_encode_rows(self._format, list(rows)))

    def append(self, chunk: Chunk) -> None:
        with storage.translated("write", self._draft.location):
            self._sink.append(chunk)

    def finish(self) -> None:
        with storage.translated("write", self._draft.location):
            self._sink.finish()

    def close(self) -> None:
        self._sink.close()


@contextmanager
def open_writer(
    output: str, *, overwrite: bool = False, format: str | None = None
) -> Iterator[Writer]:
    """Write rows to a path, a URL or "-". The file appears only if the block ends normally.

    Its ending gives the format, unless `format` does; "-" gets JSON Lines. Raises UsageError at
    once for an unknown ending, or for a file that exists unless `overwrite`. In CSV and TSV, lists
    and objects are JSON, and text that a spreadsheet would run as a formula gets a leading '.
    """
    chosen = output_format(output, format)
    with Draft(output, overwrite=overwrite) as draft, closing(Writer(draft, chosen)) as writer:
        yield writer
        writer.finish()
        draft.publish()


def output_format(output: str, asked: str | None = None) -> Format:
    default = Format(Kind.JSONL) if output == storage.STREAM else Format.of(output)
    format = Format.named(asked) if asked else default
    if format is None or not format.kind.writable:
        raise UsageError(
            f"Cannot write {asked or storage.shown(output)}: the formats are .parquet, and "
            ".jsonl, .json, .csv and .tsv, each plain or with .gz or .zst."
        )
    return format


def encode(format: Format, batch: Batch, picked: Sequence[int], added: Added) -> Chunk:
    """The picked rows of a batch, plus fields. Within one format, other fields are untouched."""
    if format.kind is Kind.PARQUET:
        from edusift.documents.parquet_files import ParquetBatch
        from edusift.documents.parquet_writing import to_table, with_fields

        return with_fields(
            batch.take(picked) if isinstance(batch, ParquetBatch) else to_table(batch.rows(picked)),
            added,
        )
    additions: list[Row] = [{} for _ in picked]
    for name, values in added.items():
        listed = values if isinstance(values, list) else values.tolist()
        for new, value in zip(additions, listed, strict=True):
            new[name] = value if value == value else None
    if isinstance(batch, JsonBatch) and format.kind in (Kind.JSONL, Kind.JSON):
        return _encode_lines(format, batch.json_lines(picked, additions))
    pairs = zip(batch.rows(picked), additions, strict=True)
    if isinstance(batch, CsvBatch) and format.kind in (Kind.CSV, Kind.TSV):
        return [row | to_cells(new) for row, new in pairs]
    return _encode_rows(format, [row | new for row, new in pairs])


def _encode_rows(format: Format, rows: list[Row]) -> Chunk:
    if format.kind is Kind.PARQUET:
        from edusift.documents.parquet_writing import to_table

        return to_table(rows)
    if format.kind in (Kind.CSV, Kind.TSV):
        return [to_cells(row) for row in rows]
    return _encode_lines(format, b"".join(dump_json(row) + b"\n" for row in rows))


def _encode_lines(format: Format, lines: bytes) -> bytes:
    if format.kind is Kind.JSON:
        lines = lines[:-1].replace(b"\n", b",\n")
    return format.compress(lines) if lines else b""


class _JsonSink:
    def __init__(self, draft: Draft, format: Format) -> None:
        self._draft, self._format, self._started = draft, format, False

    def append(self, chunk: bytes) -> None:
        if chunk:
            if self._format.kind is Kind.JSON:
                self._draft.write(self._format.compress(b",\n" if self._started else b"[\n"))
            self._draft.write(chunk)
            self._started = True

    def finish(self) -> None:
        if self._format.kind is Kind.JSON:
            self._draft.write(self._format.compress(b"\n]\n" if self._started else b"[]\n"))
        elif self._draft.path and not self._draft.size:
            self._draft.write(self._format.compress(b""))  # No bytes at all is not valid gzip.

    def close(self) -> None:
        pass
