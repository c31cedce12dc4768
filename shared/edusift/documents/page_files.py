"""Files of pages rather than rows: WARC and WET archives, and single HTML or text files."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType

from edusift.documents.batches import (
    MAX_ROW_BYTES,
    TOO_LARGE,
    Batch,
    Fields,
    Row,
    Texts,
    batch_of,
    in_blocks,
)
from edusift.documents.boilerplate import prose_of
from edusift.documents.formats import Kind
from edusift.documents.rejects import Reason, Rejection
from edusift.documents.sources import Source
from edusift.errors import FileError

_WITH_CONTENT = (WarcRecordType.response, WarcRecordType.resource, WarcRecordType.conversion)
_TEXT_TYPE = re.compile(
    r"\s*(?:text/html|application/xhtml|(?P<plain>text/plain))(?:.*charset=\W?(?P<charset>[\w-]+))?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class _RawPage:
    kind: Kind
    body: bytes
    id: str | None
    url: str | None = None
    date: str | None = None
    charset: str | None = None
    fault: tuple[Reason, str] | None = None


@dataclass(frozen=True, slots=True)
class PageBlock:
    file: str
    pages: Sequence[_RawPage]
    lines: Sequence[int]
    is_wet: bool = False

    def parse(self, fields: Fields) -> Batch:
        items = (self._item(*pair, fields) for pair in zip(self.lines, self.pages, strict=True))
        batch = batch_of(self.file, items, fields)
        if self.is_wet:  # The row keeps the whole text, but menus would pull its score down.
            batch.texts = Texts.pack([prose_of(bytes(text)) for text in batch.texts.views()])
        return batch

    def _item(self, line: int, page: _RawPage, fields: Fields) -> tuple[int, Row] | Rejection:
        fault, title, text = page.fault, None, ""
        if not fault and page.kind is Kind.HTML:
            from edusift.documents.html import PageError, parse_page

            try:
                parsed = parse_page(page.body, page.charset)
                title, text = parsed.title, parsed.text
            except PageError as error:
                fault = Reason.TOO_LARGE, str(error)
        elif not fault:
            try:
                text = page.body.decode(page.charset or "utf-8-sig")
            except (UnicodeError, LookupError) as error:
                fault = Reason.INVALID_UTF8, str(error)
        if fault:
            return Rejection(
                file=self.file, line=line, reason=fault[0], detail=fault[1], row=page.url
            )
        row = {fields.id: page.id, fields.url: page.url, fields.title: title, "date": page.date}
        return line, row | {fields.text: text}


def read_page(source: Source, stream: io.BufferedReader) -> Iterator[PageBlock]:
    """A file that is one document, whose id is its relative path."""
    body = stream.read(MAX_ROW_BYTES)
    fault = (Reason.TOO_LARGE, TOO_LARGE) if len(body) == MAX_ROW_BYTES else None
    page = _RawPage(kind=source.kind, body=body, id=source.relative, fault=fault)
    yield PageBlock(source.name, [page], [1])


def read_warc(file: str, stream: io.BufferedReader, kind: Kind) -> Iterator[PageBlock]:
    """The HTML and text records. Requests, metadata, error pages and media are not documents."""
    for items in in_blocks((item, len(item[1].body)) for item in _read_records(file, stream)):
        numbers, pages = zip(*items, strict=True)
        yield PageBlock(file, pages, numbers, is_wet=kind is Kind.WET)


def _read_records(file: str, stream: io.BufferedReader) -> Iterator[tuple[int, _RawPage]]:
    number = 0
    try:
        records = ArchiveIterator(stream, parse_http=False, stream_detect=False)
        for number, record in enumerate(records, 1):
            content = record.reader.read(MAX_ROW_BYTES)
            # FastWARC ends quietly where a file is cut.
            size = len(content) + record.reader.consume()
            if size < record.content_length or "Content-Length" not in record.headers:
                raise FileError(f"{file} is cut off in the middle of record {number}.")
            if page := _page(record, content):
                yield number, page
    except OSError as error:
        raise FileError(f"{file} is cut off or damaged after record {number}: {error}") from error


def _page(record: WarcRecord, content: bytes) -> _RawPage | None:
    headers, fault = record.headers, None
    media_type = headers.get("Content-Type") or ""
    if record.record_type not in _WITH_CONTENT:
        return None
    if record.record_type == WarcRecordType.response and record.is_http:
        record.set_bytes_content(content)
        try:
            record.parse_http(auto_decode="all", strict_mode=False)
            media_type = record.http_headers.get("Content-Type") or "text/html"
            if record.http_headers.status_code != 200 or not _TEXT_TYPE.match(media_type):
                return None
            content = record.reader.read(MAX_ROW_BYTES)
        except (OSError, ValueError) as error:
            media_type, fault = "text/html", (Reason.INVALID_RECORD, str(error))
    if not (textual := _TEXT_TYPE.match(media_type)):
        return None
    return _RawPage(
        kind=Kind.TEXT if textual["plain"] else Kind.HTML,
        body=content,
        id=record.record_id,
        url=(headers.get("WARC-Target-URI") or "").strip("<>") or None,
        date=headers.get("WARC-Date"),
        charset=textual["charset"],
        fault=(Reason.TOO_LARGE, TOO_LARGE) if len(content) == MAX_ROW_BYTES else fault,
    )
