"""HTML bytes to a page: title, main text, links and what the page tells crawlers."""

import re
from dataclasses import dataclass, field
from html import unescape
from itertools import islice
from typing import Literal

from edusift.documents.charsets import to_utf8
from edusift.documents.main_text import main_text
from edusift.documents.markup import ATTRIBUTES, PageError, without_code
from edusift.errors import UsageError

__all__ = ["Extractor", "Page", "PageError", "parse_page"]

Extractor = Literal["resiliparse", "trafilatura"]

MAX_LINKS = 3000
MAX_ANCHOR_CHARS = 100
MAX_TITLE_CHARS = 500
MAX_TRAFILATURA_TAGS = 30_000

_META_NAMES = frozenset({"robots", "edusift", "tdm-reservation"})
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json")
_NOT_PAGES = ("#", "javascript:", "mailto:", "tel:", "data:", "about:")

_VALUE = rb"""\s*=\s*("[^"]*"|'[^']*'|[^\s>]*)"""
_ATTRIBUTE = re.compile(rb"([^\s=]+)(?:%b)?" % _VALUE)
# Of a link: its attributes, and its content up to its end or the start of the next.
_LINK = re.compile(rb"<[aA](\s%b)>?([^<]*(?:<(?!/?[aA][\s>])[^<]*){0,30})" % ATTRIBUTES)
_HREF = re.compile(rb"\shref%b" % _VALUE, re.IGNORECASE)
_UNFOLLOWED = re.compile(
    rb"""\srel\s*=\s*(?:["'][^"']{0,200}?)?\b(?:nofollow|ugc|sponsored)\b""", re.IGNORECASE
)
_ANY_TAG = re.compile(r"<[a-zA-Z/][^>\0]*>?")
_ALT = re.compile(r"""\salt=["']([^"']+)""", re.IGNORECASE)
_DECLARATION = re.compile(
    rb"<(?=[mltbfia][eiar])(meta|link|title|base|i?frame|area)(?=[\s>])(%b)>?([^<]*)" % ATTRIBUTES,
    re.IGNORECASE,
)
_TELLING = re.compile(rb"robots|edusift|tdm-|refresh|canonical|\+xml|\+json")
_REFRESH = re.compile(r"""[\d.\s]*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
# Without its semicolon, the `&copy` of `?a=1&copy=2` is no entity.
_ENTITY = re.compile(r"&#?\w{1,10};")
_HUGE_NUMBER = re.compile(r"&#\d{10,}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Page:
    """What one HTML page says. Addresses are as written, not yet resolved."""

    title: str | None
    text: str
    links: dict[str, str] = field(default_factory=dict)
    """Anchor text by address, in page order, of the links that a crawler may follow."""
    base: str | None = None
    canonical: str | None = None
    feeds: list[str] = field(default_factory=list)
    meta: dict[str, str] = field(default_factory=dict)
    """The meta tags `robots`, `edusift` and `tdm-reservation`; repeats are joined by line breaks."""


def parse_page(
    body: bytes,
    charset: str | None = None,
    *,
    extractor: Extractor = "resiliparse",
    links: bool = False,
) -> Page:
    """Read a page, given the charset that its server declared. `links` asks for its links too.

    Time and memory are linear in its size. Raises `PageError` if it has absurdly many tags.
    """
    whole = to_utf8(body, charset).replace(b"\0", b"")
    html = without_code(whole)
    text = _trafilatura_text(whole) if extractor == "trafilatura" else main_text(html)
    head = _Declarations(html)
    return Page(
        title=head.title,
        text=text,
        links=_links(html, head.links) if links else {},
        base=head.base,
        canonical=head.canonical,
        feeds=list(dict.fromkeys(head.feeds)),
        meta={name: "\n".join(values) for name, values in head.meta.items()},
    )


class _Declarations:
    """What a page says of itself, and the links that it makes by other tags than `<a>`."""

    def __init__(self, html: bytes) -> None:
        self.title: str | None = None
        self.base: str | None = None
        self.canonical: str | None = None
        self.feeds: list[str] = []
        self.links: list[str] = []
        self.meta: dict[str, list[str]] = {}
        for tag, attributes, content in _DECLARATION.findall(html):
            tag = tag.lower()
            if tag == b"title":
                self.title = self.title or _words(_unescaped(content.decode()), MAX_TITLE_CHARS)
            elif tag not in (b"meta", b"link") or _TELLING.search(attributes.lower()):
                pairs = reversed(_ATTRIBUTE.findall(attributes))  # The first of a name counts.
                values = {name.lower().decode(): _value(value) for name, value in pairs}
                if not _UNFOLLOWED.search(attributes):
                    self._note(tag, values)
        self.title = self.title or None

    def _note(self, tag: bytes, values: dict[str, str]) -> None:
        href, rel = values.get("href"), values.get("rel", "").lower().split()
        if tag == b"meta":
            name, content = values.get("name", "").lower(), values.get("content", "")
            if name in _META_NAMES:
                self.meta.setdefault(name, []).append(content)
            elif values.get("http-equiv", "").lower() == "refresh":
                self.links += target.groups() if (target := _REFRESH.match(content)) else ()
        elif tag == b"base":
            self.base = self.base or href or None
        elif tag != b"link":
            self.links.append(href or values.get("src", ""))
        elif href and "canonical" in rel:
            self.canonical = self.canonical or href
        elif href and "alternate" in rel and values.get("type", "").lower() in _FEED_TYPES:
            self.feeds.append(href)


def _links(html: bytes, others: list[str]) -> dict[str, str]:
    hrefs, contents = [], []
    for attributes, content in _LINK.findall(html):
        if (href := _HREF.search(attributes)) and not _UNFOLLOWED.search(attributes):
            hrefs.append(href[1])
            contents.append(content)
    # One pass over all anchors together costs far less than a pass over each.
    marked_up = b"\0".join(contents).decode()
    anchors = _unescaped(_ANY_TAG.sub(" ", marked_up)).split("\0")
    links: dict[str, str] = {}
    for href, anchor, content in zip(map(_value, hrefs), anchors, contents, strict=False):
        if not links.get(href):
            anchor = _words(anchor, MAX_ANCHOR_CHARS)
            if not anchor and (alt := _ALT.search(content.decode())):
                anchor = _words(_unescaped(alt[1]), MAX_ANCHOR_CHARS)
            links[href] = anchor
    for href in others:
        links.setdefault(href, "")
    pages = (
        link for link in links.items() if link[0] and not link[0].lower().startswith(_NOT_PAGES)
    )
    return dict(islice(pages, MAX_LINKS))


def _value(written: bytes) -> str:
    value = written.decode()
    if value.startswith(('"', "'")):
        value = value[1:-1]
    if "&" in value:
        value = _ENTITY.sub(lambda entity: unescape(entity[0]), value)
    return value.strip()


def _unescaped(text: str) -> str:
    return unescape(_HUGE_NUMBER.sub("\ufffd", text))  # `int` refuses thousands of digits.


def _words(text: str, limit: int) -> str:
    return " ".join(text.split())[:limit]


def _trafilatura_text(html: bytes) -> str:
    try:
        import trafilatura
    except ImportError as error:
        raise UsageError(
            f"trafilatura cannot be loaded ({error}): pip install 'edusift[trafilatura]'"
        ) from error
    if html.count(b"<") > MAX_TRAFILATURA_TAGS:
        raise PageError(
            f"The page has over {MAX_TRAFILATURA_TAGS:,} tags: too many for trafilatura."
        )
    return trafilatura.extract(html.decode(), fast=True, include_comments=False) or ""
