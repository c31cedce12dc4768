"""A page's links and their anchor texts, each step done for all of them in one pass."""

import re
from collections.abc import Iterable

import numpy as np

from edusift.documents.markup import NAMES, Flags, Integers, Spans, Tags

MAX_LINKS = 3000
MAX_ANCHOR_CHARS = 100

_MAX_LINK_TAGS = 10 * MAX_LINKS
_NOT_A_PAGE = re.compile(r"#|\Z|(?i:javascript|mailto|tel|data|about):")


def page_links(tags: Tags, others: Iterable[str]) -> dict[str, str]:
    """Anchor text by address of the links that may be followed, and then of `others`."""
    edges = np.append((tags.names == NAMES.index("a")).nonzero()[0], len(tags.names) - 1)
    places = (~tags.closing[edges[:-1]]).nonzero()[0][:_MAX_LINK_TAGS]
    opens, closes = edges[places], edges[places + 1]
    hrefs, rels = tags.attributes(opens, "href rel")
    hrefs[unfollowed(tags, rels)] = 0
    links: dict[str, str] = {}
    for href, anchor in zip(tags.values(hrefs), _anchors(tags, opens, closes), strict=True):
        if not links.get(href):
            links[href] = anchor[:MAX_ANCHOR_CHARS]
    for href in others:
        links.setdefault(href, "")
    for href in list(filter(_NOT_A_PAGE.match, links)):
        del links[href]
    return links if len(links) <= MAX_LINKS else dict(list(links.items())[:MAX_LINKS])


def unfollowed(tags: Tags, rels: Spans) -> Flags:
    """Whether each `rel` tells crawlers not to follow its tag."""
    return tags.mentions(rels, "nofollow sponsored ugc")


def _anchors(tags: Tags, opens: Integers, closes: Integers) -> Iterable[str]:
    """The text in each link or, failing that, the description of its image."""
    anchors = dict(zip(opens.tolist(), tags.texts(opens, closes), strict=True))
    images = ((tags.names == NAMES.index("img")) & (tags.link_of > 0)).nonzero()[0][:_MAX_LINK_TAGS]
    [alts] = tags.attributes(images, "alt")
    for link, alt in zip(tags.link_of[images].tolist(), tags.values(alts), strict=True):
        if anchors.get(link) == "":
            anchors[link] = " ".join(alt.split())
    return anchors.values()
