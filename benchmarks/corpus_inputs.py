"""The input files of `benchmarks.corpus`, made once from real pages."""

import gzip
import json
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from backports import zstd
from resiliparse.extract.html2text import extract_plain_text

from benchmarks.shapes import unseen_pages


def html_pages(data: Path, name: str) -> list[dict]:
    with gzip.open(data / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def as_wet(html: str) -> str:
    """All of a page's visible text, a block a line, as in Common Crawl's WET files."""
    text = extract_plain_text(html, alt_texts=False, list_bullets=False, noscript=True)
    return "\n".join(filter(None, map(str.strip, text.splitlines())))


def _record(kind: str, url: str, media_type: str, payload_type: str, content: bytes) -> bytes:
    headers = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, url)}>",
        "WARC-Date": "2026-01-01T00:00:00Z",
        "WARC-Target-URI": url,
        "WARC-Identified-Payload-Type": payload_type,
        "Content-Type": media_type,
        "Content-Length": len(content),
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return gzip.compress(f"WARC/1.0\r\n{head}\r\n".encode() + content + b"\r\n\r\n", 6)


def prepare(data: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    # datatrove's Parquet writer stops if the first row's URL is null.
    rows = [{key: page[key] or "" for key in ("id", "url", "text")} for page in unseen_pages(data)]
    lines = [json.dumps(row, ensure_ascii=False).encode() + b"\n" for row in rows]
    once = b"".join(lines)
    pages = html_pages(data, "html_mixed") + html_pages(data, "html_articles")
    http = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n"
    media_type = "application/http; msgtype=response"
    warc = b"".join(
        _record("response", p["url"], media_type, "text/html", http + p["html"].encode())
        for p in pages
    )
    wet = b"".join(
        _record("conversion", p["url"], "text/plain", "text/plain", as_wet(p["html"]).encode())
        for p in pages
    )
    files = {
        "short.jsonl": (b"".join(lines[:10]), 1),
        "pages.jsonl": (once, 6),
        "some.jsonl": (once, 3),
        "few.jsonl": (once, 2),
        "500MB.jsonl": (once, round(5e8 / len(once))),
        "5GB.jsonl": (once, round(5e9 / len(once))),
        "few.jsonl.gz": (gzip.compress(once * 2, 6), 1),
        "few.jsonl.zst": (zstd.compress(once * 2), 1),
        "pages.warc.gz": (warc, 1),
        "pages.wet.gz": (wet, 10),
    }
    for name, (content, copies) in files.items():
        with (work / name).open("wb") as file:
            file.writelines([content] * copies)
    pq.write_table(pa.Table.from_pylist(rows * 2), work / "few.parquet", row_group_size=1000)
    (work / "prepared").touch()
