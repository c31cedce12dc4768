"""HTML bytes to a page: title, main text, links and crawling directives, in one parse."""

import re
from dataclasses import dataclass, field
from typing import Literal

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import detect_encoding
from resiliparse.parse.html import HTMLTree

from edusift.errors import EdusiftError

Extractor = Literal["resiliparse", "trafilatura"]

MAX_LINKS = 3000
MAX_ANCHOR_CHARS = 100

_UNFOLLOWED = re.compile(r"\b(?:nofollow|ugc|sponsored)\b", re.IGNORECASE)


class PageError(EdusiftError):
    """The page cannot be read at a reasonable cost. Other pages can go on."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Page:
    """What one HTML page says. Addresses are as written, not yet resolved."""

    title: str | None
    text: str
    links: dict[str, str] = field(default_factory=dict)
    base: str | None = None
    canonical: str | None = None
    feeds: list[str] = field(default_factory=list)
    meta: dict[str, str] = field(default_factory=dict)


def parse_page(
    body: bytes,
    charset: str | None = None,
    *,
    extractor: Extractor = "resiliparse",
    links: bool = False,
) -> Page:
    """Read a page, given the charset that its server declared."""
    tree = HTMLTree.parse_from_bytes(
        body, charset or detect_encoding(body, from_html_meta=True) or "utf-8"
    )
    root = tree.document
    assert root is not None
    found: dict[str, str] = {}
    for a in root.query_selector_all("a[href]").values()[:MAX_LINKS] if links else ():
        href = a["href"].strip()
        if (
            href
            and not href.startswith(("#", "javascript:", "mailto:"))
            and not _UNFOLLOWED.search(a.getattr("rel") or "")
        ):
            found.setdefault(href, " ".join((a.text or "").split())[:MAX_ANCHOR_CHARS])
    meta: dict[str, str] = {}
    for tag in root.query_selector_all("meta[name][content]").values():
        if (name := tag["name"].lower()) in ("robots", "edusift", "tdm-reservation"):
            meta[name] = f"{meta[name]}, {tag['content']}" if name in meta else tag["content"]
    base = root.query_selector("base[href]")
    canonical = root.query_selector("link[rel=canonical][href]")
    feeds = root.query_selector_all("link[rel=alternate][type$='+xml'][href]").values()
    return Page(
        title=tree.title or None,
        text=extract_plain_text(
            tree,
            main_content=True,
            alt_texts=False,
            comments=False,
            post_meta=False,
            list_bullets=False,
        ),
        links=found,
        base=None if base is None else base["href"],
        canonical=None if canonical is None else canonical["href"],
        feeds=[feed["href"] for feed in feeds],
        meta=meta,
    )
