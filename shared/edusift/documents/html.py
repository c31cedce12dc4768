"""HTML bytes to a page: title, main text, links and what the page tells crawlers."""

import re
from dataclasses import dataclass, field
from typing import Literal

from edusift.documents.charsets import to_utf8
from edusift.documents.links import MAX_LINKS, is_unfollowed, page_links
from edusift.documents.main_text import main_text
from edusift.documents.markup import (
    NAMES,
    VALUE,
    PageError,
    Tags,
    among,
    attribute_values,
    plain_texts,
    without_code,
)
from edusift.errors import UsageError

__all__ = ["Extractor", "Page", "PageError", "parse_page"]

Extractor = Literal["resiliparse", "trafilatura"]

MAX_TITLE_CHARS = 500
MAX_TRAFILATURA_TAGS = 30_000

_META_NAMES = frozenset({"robots", "edusift", "tdm-reservation"})
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json")
_DECLARES = among("area base frame iframe link meta title")

_ATTRIBUTE = re.compile(rb"([^\s=>]+)(?:\s*=\s*(%b))?" % VALUE)
_TELLING = re.compile(rb"robots|edusift|tdm-|refresh|canonical|\+xml|\+json")
_REFRESH = re.compile(r"""[\d.\s]*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)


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
    """The meta tags `robots`, `edusift` and `tdm-reservation`, repeats joined by line breaks."""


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
    tags = Tags(without_code(whole))
    text = _trafilatura_text(whole) if extractor == "trafilatura" else main_text(tags)
    head = _Declarations(tags)
    return Page(
        title=head.title,
        text=text,
        links=page_links(tags, head.links) if links else {},
        base=head.base,
        canonical=head.canonical,
        feeds=list(dict.fromkeys(head.feeds)),
        meta={name: "\n".join(values) for name, values in head.meta.items()},
    )


class _Declarations:
    """What a page says of itself, and the links that it makes by other tags than `<a>`."""

    def __init__(self, tags: Tags) -> None:
        self.title: str | None = None
        self.base: str | None = None
        self.canonical: str | None = None
        self.feeds: list[str] = []
        self.links: list[str] = []
        self.meta: dict[str, list[str]] = {}
        found = (_DECLARES[tags.names] & ~tags.closing).nonzero()[0][:MAX_LINKS]
        names = [NAMES[number] for number in tags.names[found].tolist()]
        if "title" in names:
            [title] = plain_texts(tags.texts(found[[names.index("title")]]))
            self.title = title[:MAX_TITLE_CHARS] or None
        for name, tag in zip(names, tags.written(found), strict=True):
            if name not in ("meta", "link", "title") or _TELLING.search(tag.lower()):
                self._note(name, tag)

    def _note(self, name: str, tag: bytes) -> None:
        pairs = _ATTRIBUTE.findall(tag, 0, 10_000)[::-1]  # The first of a name counts.
        keys = [key.lower().decode(errors="replace") for key, _ in pairs]
        values = dict(zip(keys, attribute_values([value for _, value in pairs]), strict=True))
        href, rel = values.get("href"), values.get("rel", "").lower().split()
        if name == "meta":
            key, content = values.get("name", "").lower(), values.get("content", "")
            if key in _META_NAMES:
                self.meta.setdefault(key, []).append(content)
            elif values.get("http-equiv", "").lower() == "refresh":
                self.links += target.groups() if (target := _REFRESH.match(content)) else ()
        elif name == "base":
            self.base = self.base or href or None
        elif name != "link":
            self.links += () if is_unfollowed(tag) else [href or values.get("src", "")]
        elif href and "canonical" in rel:
            self.canonical = self.canonical or href
        elif href and "alternate" in rel and values.get("type", "").lower() in _FEED_TYPES:
            self.feeds.append(href)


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
