"""Fetched responses saved as WARC 1.1, one gzip member a record."""

import os
import threading
from base64 import b32encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha1
from http.client import responses as REASONS
from pathlib import Path
from uuid import uuid4

from isal import igzip

from edusift.errors import FileError

MAX_FILE_BYTES = 1_000_000_000

# These describe the body as it travelled. Common Crawl keeps them under the same prefix.
_OUTDATED = frozenset({"content-encoding", "content-length", "transfer-encoding"})

_current: dict[tuple[int, Path], Path] = {}
_lock = threading.Lock()


@dataclass(frozen=True, slots=True, kw_only=True)
class Capture:
    """One response, its body decoded. Line breaks in a header's value divide repeated headers."""

    url: str
    fetched_at: datetime
    status: int
    headers: Mapping[str, str]
    body: bytes


def write_warc(folder: Path, responses: Sequence[Capture]) -> None:
    """Append a batch to this process's file in `folder`: all of it, or none and a `FileError`."""
    if not responses:
        return
    batch = b"".join(map(_response, responses))
    key = (os.getpid(), folder)
    with _lock:
        try:
            path = _current.get(key)
            if path is None or not path.exists() or path.stat().st_size >= MAX_FILE_BYTES:
                now = datetime.now(UTC)
                folder.mkdir(parents=True, exist_ok=True)
                path = folder / f"edusift-{now:%Y%m%d%H%M%S}-{uuid4().hex[:12]}.warc.gz"
                batch = _warcinfo(path.name, now) + batch
            _append(path, batch)
        except OSError as error:
            raise FileError(f"Cannot save WARC records in {folder}: {error.strerror}.") from error
        _current[key] = path


def _append(path: Path, data: bytes) -> None:
    path.touch()
    size = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(data)
    except OSError:
        os.truncate(path, size)  # Half a record would hide every later one from readers.
        raise


def _warcinfo(name: str, now: datetime) -> bytes:
    fields = [("WARC-Filename", name), ("Content-Type", "application/warc-fields")]
    block = _lines([("software", "edusift"), ("format", "WARC File Format 1.1")])
    return _record("warcinfo", now, fields, block)


def _response(capture: Capture) -> bytes:
    headers = [
        (f"X-Crawler-{name}" if name.lower() in _OUTDATED else name, line)
        for name, value in capture.headers.items()
        for line in value.replace("\r", "").split("\n")
    ]
    headers.append(("Content-Length", str(len(capture.body))))
    status = f"HTTP/1.1 {capture.status} {REASONS.get(capture.status, '')}\r\n".encode()
    digest = b32encode(sha1(capture.body, usedforsecurity=False).digest()).decode()
    fields = [
        ("WARC-Target-URI", capture.url),
        ("WARC-Payload-Digest", f"sha1:{digest}"),
        ("Content-Type", "application/http; msgtype=response"),
    ]
    block = b"".join((status, _lines(headers), b"\r\n", capture.body))
    return _record("response", capture.fetched_at, fields, block)


def _record(kind: str, date: datetime, fields: list[tuple[str, str]], block: bytes) -> bytes:
    head = [
        ("WARC-Type", kind),
        ("WARC-Record-ID", f"<{uuid4().urn}>"),
        ("WARC-Date", f"{date.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"),
        *fields,
        ("Content-Length", str(len(block))),
    ]
    return igzip.compress(b"".join((b"WARC/1.1\r\n", _lines(head), b"\r\n", block, b"\r\n\r\n")))


def _lines(fields: Iterable[tuple[str, str]]) -> bytes:
    return "".join(f"{name}: {value}\r\n" for name, value in fields).encode(errors="replace")
