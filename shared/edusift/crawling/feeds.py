"""Lists of pages that sites publish: sitemaps and their indexes, RSS, Atom and JSON Feed."""

import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from html import unescape
from typing import Any
from xml.parsers import expat

import orjson

from edusift.documents.charsets import to_utf8

# The sitemap protocol's own limits. What lies beyond them is left unread.
MAX_BYTES = 50 * 1024 * 1024
MAX_ENTRIES = 50_000

_MAX_DEPTH = 100
_MAX_MENDS = 20 * MAX_ENTRIES
_MAX_TAGS = 40 * MAX_ENTRIES
_ENTRIES = {
    "urlset": "url",
    "sitemapindex": "sitemap",
    "rss": "item",
    "RDF": "item",
    "feed": "entry",
}
_DATES = ("lastmod", "updated", "modified", "pubDate", "published", "publication_date", "date")
_FIELDS = frozenset({"loc", "link", "guid", "title", *_DATES})
# Starting at the root leaves out the document type, and so any entity that it defines.
_ROOT = re.compile(rb"<(?:\w{1,20}:)?(urlset|sitemapindex|rss|RDF|feed|(?i:html|body))[\s>]")
_LOOSE_AMPERSAND = re.compile(
    rb"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)", re.DOTALL
)
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_URL_LINE = re.compile(rb"https?://\S+", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Entry:
    """One listed page. Its URL is as written, and may be relative to the feed's."""

    url: str
    title: str = ""
    modified: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Feed:
    """The pages that a feed lists or, for a sitemap index, the sitemaps."""

    pages: list[Entry] = field(default_factory=list)
    feeds: list[str] = field(default_factory=list)


def parse_feed(body: bytes) -> Feed | None:
    """Read a feed of any kind, gzipped or not, as far as it is whole. None if it is no feed."""
    if body.startswith(b"\x1f\x8b"):
        try:
            body = zlib.decompressobj(wbits=31).decompress(body, MAX_BYTES)
        except zlib.error:
            return None
    body = to_utf8(body[:MAX_BYTES]).translate(None, _CONTROLS).lstrip()
    if body.startswith(b"{"):
        return _json_feed(body)
    if _URL_LINE.match(body):
        lines = map(bytes.strip, body.replace(b"\r", b"\n").split(b"\n", 2 * MAX_ENTRIES))
        urls = [line.decode() for line in lines if _URL_LINE.fullmatch(line)]
        return Feed(pages=[Entry(url) for url in urls[:MAX_ENTRIES]])
    root = _ROOT.search(body, 0, 65536)
    if root is None or (kind := root[1].decode()) not in _ENTRIES:
        return None
    entries = _XmlReader(_ENTRIES[kind]).read(body[root.start() :])
    return Feed(feeds=[e.url for e in entries]) if kind == "sitemapindex" else Feed(pages=entries)


class _Enough(Exception):
    """A limit was reached."""


class _XmlReader:
    """Collects entries as the parser streams past them, holding no tree."""

    def __init__(self, entry_tag: str) -> None:
        self._entry_tag = entry_tag
        self._entries: list[Entry] = []
        self._fields: dict[str, str] = {}
        self._text: list[str] = []
        self._tags = self._depth = self._entry_depth = self._field_depth = 0
        self._prefix = ""
        self._parser = expat.ParserCreate("utf-8")
        self._parser.buffer_text = True
        self._parser.CharacterDataHandler = self._text.append
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end

    def read(self, xml: bytes) -> list[Entry]:
        if b"&" in xml:  # Bare query strings and HTML's entities would stop the parser.
            xml = _LOOSE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", xml, _MAX_MENDS)
        with suppress(expat.ExpatError, _Enough):
            self._parser.Parse(xml, True)
        return self._entries

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._tags += 1
        self._depth += 1
        if self._depth > _MAX_DEPTH or self._tags > _MAX_TAGS:
            raise _Enough
        prefix, _, name = tag.rpartition(":")
        if not self._entry_depth:
            if name == self._entry_tag:
                self._entry_depth, self._prefix, self._fields = self._depth, prefix, {}
                self._text.clear()
        elif name in _FIELDS and not self._field_depth:
            # Images, videos and Atom's sources have addresses, titles and dates of their own.
            own = self._depth == self._entry_depth + 1 and prefix in (self._prefix, "dc", "atom")
            if not own and prefix not in ("news", "n"):
                return
            if name == "link" and "href" in attributes:
                if attributes.get("rel", "alternate") == "alternate":
                    self._fields.setdefault("link", attributes["href"].strip())
            elif attributes.get("isPermaLink") != "false":
                self._field_depth = self._depth
                self._text.clear()

    def _end(self, tag: str) -> None:
        if self._depth == self._field_depth:
            self._fields.setdefault(tag.rpartition(":")[2], "".join(self._text).strip())
            self._text.clear()
            self._field_depth = 0
        elif self._depth == self._entry_depth:
            self._entry_depth = 0
            self._add(self._fields)
        self._depth -= 1

    def _add(self, fields: dict[str, str]) -> None:
        url = fields.get("loc") or fields.get("link")
        if not url:  # Some indexes leave out `<loc>`, and put the address in the entry itself.
            url = fields.get("guid") or "".join(self._text).strip()
            url = url if url.startswith(("http://", "https://")) else None
        if url:
            date = next(filter(None, map(fields.get, _DATES)), "")
            self._entries.append(Entry(url, _title(fields.get("title", "")), _date(date)))
        if len(self._entries) == MAX_ENTRIES:
            raise _Enough


def _json_feed(body: bytes) -> Feed | None:
    try:
        feed = orjson.loads(body)
    except orjson.JSONDecodeError:
        return None
    if "jsonfeed.org" not in _string(feed, "version") or not isinstance(feed.get("items"), list):
        return None
    return Feed(
        pages=[
            Entry(
                url,
                _title(_string(item, "title")),
                _date(_string(item, "date_modified", "date_published")),
            )
            for item in feed["items"][:MAX_ENTRIES]
            if isinstance(item, dict) and (url := _string(item, "url", "external_url"))
        ]
    )


def _string(item: dict[str, Any], *names: str) -> str:
    """The first of the named values that is a string."""
    values = (value for name in names if isinstance(value := item.get(name), str))
    return next(values, "").replace("\0", "").strip()


def _title(text: str) -> str:
    return text and " ".join(unescape(text[:1000]).split())


def _date(text: str) -> datetime | None:
    """A date as ISO 8601 or RFC 822 writes it, in UTC, which is assumed if it names no zone."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime) if text else ():
        try:
            date = parse(text)
            return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            continue
    return None
