"""A page's links and their anchor texts, each step done for all of them in one pass."""

import re
from collections.abc import Iterable

from edusift.documents.markup import VALUE, Integers, Tags, among, attribute_values, plain_texts

MAX_LINKS = 3000
MAX_ANCHOR_CHARS = 100

_MAX_LINK_TAGS = 10 * MAX_LINKS
_IS_IMAGE = among("img")
# One match for each of the tags joined by NULs, whether or not it has an address.
_HREF = re.compile(rb"<(?:(?:a |[^\0]*\s)(?i:href)\s*=\s*(%b))?[^\0]*" % VALUE)
_REL = re.compile(rb"""rel\s*=\s*(?:["'][^"'\0]{0,200}?)?\b(?:nofollow|ugc|sponsored)\b""")
_ALT = re.compile(rb""" alt=["']([^"']+)""")
_NOT_A_PAGE = re.compile(r"#|\Z|(?i:javascript|mailto|tel|data|about):")


def page_links(tags: Tags, others: Iterable[str]) -> dict[str, str]:
    """Anchor text by address of the links that may be followed, and then of `others`."""
    opens = tags.link_opens[:_MAX_LINK_TAGS]
    links: dict[str, str] = {}
    for href, anchor in zip(_addresses(tags.written(opens)), _anchors(tags, opens), strict=True):
        if not links.get(href):
            links[href] = anchor[:MAX_ANCHOR_CHARS]
    for href in others:
        links.setdefault(href, "")
    for href in list(filter(_NOT_A_PAGE.match, links)):
        del links[href]
    return links if len(links) <= MAX_LINKS else dict(list(links.items())[:MAX_LINKS])


def is_unfollowed(tag: bytes) -> bool:
    """Whether a tag's `rel` tells crawlers not to follow it."""
    return bool(_REL.search(tag.lower()))


def _addresses(written: list[bytes]) -> list[str]:
    """The address in each tag; empty if it has none or is not to be followed."""
    joined = b"\0".join(written)
    hrefs = _HREF.findall(joined)
    link = position = 0
    for rel in _REL.finditer(joined.lower()):
        link += joined.count(b"\0", position, rel.start())
        position, hrefs[link] = rel.start(), b""
    return attribute_values(hrefs)


def _anchors(tags: Tags, opens: Integers) -> list[str]:
    """The text in each link or, failing that, the description of its image."""
    anchors = [b""] * len(opens)
    linked = (tags.link_of >= 0) & (tags.link_of < len(opens))
    pieces = (linked & (tags.text_bytes > 0)).nonzero()[0][:_MAX_LINK_TAGS]
    for link, text in zip(tags.link_of[pieces].tolist(), tags.texts(pieces), strict=True):
        if len(anchors[link]) < 10 * MAX_ANCHOR_CHARS:
            anchors[link] += b" " + text
    images = (linked & _IS_IMAGE[tags.names]).nonzero()[0][:_MAX_LINK_TAGS]
    for link, tag in zip(tags.link_of[images].tolist(), tags.written(images), strict=True):
        if not anchors[link] and (alt := _ALT.search(tag)):
            anchors[link] = alt[1]
    return plain_texts(anchors)
