"""A page's main text: choose the part that holds its prose, and have Resiliparse lay that out."""

import re

import numpy as np
from numpy.typing import NDArray
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

from edusift.documents.markup import ATTRIBUTES, Integers, Tags, Vocabulary

Flags = NDArray[np.bool_]

_PROSE_BYTES = 80  # A block with this much text outside links is prose.
_SHORT_WEIGHT = 0.02  # What other text outside links is worth beside prose.
_CLUTTER_WEIGHT = 0.2  # Labels mislead at times, so clutter is marked down and not ruled out.
_MAIN_SHARE = 0.8  # The main region is the innermost element with this much of the page's worth.
_ARTICLE_BYTES = 1000  # A page with less prose than this,
_INDEX_SHARE = 0.3  # and than this share of its text, is an index: its links are its text.
_LINK_SHARE = 0.6  # A box with more of its text in links is a menu.
_MAX_NESTED_TAGS = 4000  # Parsing is quadratic in depth, so longer regions are flattened first.

_REGIONS = "article div form main section table"
_BOXES = f"{_REGIONS} blockquote dl figure header ol ul"
_CLUTTER = "aside button dialog figcaption footer label nav select time"
_UNSEEN = "head iframe noembed noframes noscript textarea title video audio"
_BLOCKS = f"{_BOXES} aside dd dt figcaption footer h hr li nav option p pre title tr"
_NAMES = Vocabulary(f"{_BLOCKS} {_CLUTTER} {_UNSEEN} a span")
_IS_ELEMENT = _NAMES.among(f"{_BOXES} {_CLUTTER} {_UNSEEN} h p span")
_IS_REGION, _IS_BOX, _IS_BLOCK = map(_NAMES.among, (_REGIONS, _BOXES, _BLOCKS))
_IS_CLUTTER, _IS_UNSEEN, _IS_LINK = map(_NAMES.among, (_CLUTTER, _UNSEEN, "a"))

_CLUTTER_WORDS = frozenset(
    b"""ad ads advert advertisement author banner bio breadcrumb breadcrumbs byline caption comment
    comments complementary consent contentinfo cookie cookies copyright credit date dialog disqus
    footer gdpr login menu meta modal nav navbar navigation newsletter pager pagination popular
    popup promo recommended related respond search share sharing sidebar signup skip social
    sponsored sr subscribe subscription tags timestamp toc toolbar trending""".split()
)
_LABEL = re.compile(
    rb""" (?:(?:class|id|role)=["']?([^"'>]+)|hidden[ =>]|style="[^">]*display: ?none)"""
)
_LETTERS = bytes(c if chr(c).isalpha() and c < 128 else 32 for c in range(256)).lower()

_LAYOUT_TAGS = (
    rb"p|div|li|[dou]l|h[1-6r]|br|t[dhr]|table|pre|d[dt]|blockquote|section|article|header|footer"
    rb"|figure|figcaption|caption|center|address|summary|form|main|nav|aside"
)
_TAG = re.compile(rb"<(?:(/?(?:%b))(?![\w-])|[a-z/!?])%b>?" % (_LAYOUT_TAGS, ATTRIBUTES), re.I)
_STRAY_BRACKET = re.compile(rb"<(?![a-zA-Z/!?])")
_BARE_TAG = re.compile(rb"<(/?t[dh]>)?(?(1)|[^>]*>)", re.IGNORECASE)


def main_text(html: bytes) -> str:
    """The main text of UTF-8 HTML from which `without_code` has cut scripts and the like."""
    tags = Tags(html, _NAMES)
    layout = _Layout(tags)
    for kept in (layout.main, layout.seen):
        edges = tags.starts[np.diff(kept(), prepend=False).nonzero()[0]].tolist()
        parts = [tags.html[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        if text := _lay_out(b"".join(parts)):
            return text
    return ""


class _Layout:
    """A page's elements, and the text in each. Answers flag the tags to keep, with their text."""

    def __init__(self, tags: Tags) -> None:
        self._tags = tags
        self._opens, self._closes = tags.elements(_IS_ELEMENT)
        self._names = tags.names[self._opens]
        self._unseen = self._depths(_IS_UNSEEN[self._names]) > 0
        self._clutter = _IS_CLUTTER[self._names]
        self._unread = ~self._clutter

    def seen(self) -> Flags:
        """All the text, even that meant for browsers without scripts or frames."""
        kept = self._depths(_NAMES.among("head title")[self._names]) == 0
        kept[-1] = False
        return kept

    def main(self) -> Flags:
        """The main region, less the clutter and menus inside it."""
        tags, opens, closes = self._tags, self._opens, self._closes
        text = tags.text_bytes * ~self._unseen
        latest_link = np.maximum.accumulate(_IS_LINK[tags.names] * np.arange(len(text)))
        linked = text * (_IS_LINK[tags.names] & ~tags.closing)[latest_link]
        plain = text - linked
        blocks = _IS_BLOCK[tags.names].cumsum()
        is_prose = np.bincount(blocks, plain) >= np.bincount(blocks, linked).clip(_PROSE_BYTES)
        prose = text * is_prose[blocks]

        all_text = self._sums(text)
        weights = self._weights(self._sums(prose) > 0)
        is_index = prose @ weights < _ARTICLE_BYTES
        if is_index:
            weights = self._weights(all_text > 0)
            is_index = prose @ weights < _INDEX_SHARE * (text @ weights)
        worth = weights * (text if is_index else np.maximum(prose, plain * _SHORT_WEIGHT))
        worths = self._sums(worth)

        regions = (_IS_REGION[self._names] & (worths > _MAIN_SHARE * worth.sum())).nonzero()[0]
        first, last = (opens[regions[-1]], closes[regions[-1]]) if len(regions) else (0, -1)
        inside = (opens > first) & (closes < last % len(text))
        self._read_labels(inside & (all_text > 0))
        dropped = self._clutter
        if not is_index:
            dropped = dropped | (
                _IS_BOX[self._names] & (self._sums(linked) > _LINK_SHARE * all_text)
            )
        half = worth[first:last].sum() / 2
        gone = self._depths(inside & dropped & (worths < half)) > 0
        if (worth * gone)[first:last].sum() > half:  # A thread, say, made wholly of "comments".
            gone = self._depths(inside & dropped & (self._sums(prose) == 0)) > 0
        kept = ~(gone | self._unseen)
        kept[:first] = kept[last:] = False
        return kept

    def _weights(self, wanted: Flags) -> NDArray[np.float64]:
        """What the text after each tag counts for, going by the labels of the wanted elements."""
        self._read_labels(wanted)
        return (_CLUTTER_WEIGHT ** np.arange(10.0)).take(self._depths(self._clutter), mode="clip")

    def _read_labels(self, wanted: Flags) -> None:
        """Mark as clutter those wanted elements whose class, id or role says so, or that hide."""
        elements = (wanted & self._unread).nonzero()[0]
        self._unread[elements] = False
        html, opens = self._tags.html, self._opens[elements]
        starts, ends = self._tags.starts[opens].tolist(), self._tags.starts[opens + 1].tolist()
        self._clutter[elements] = [
            b"" in (labels := _LABEL.findall(html, start, end))
            or not _CLUTTER_WORDS.isdisjoint(b" ".join(labels).translate(_LETTERS).split())
            for start, end in zip(starts, ends, strict=True)
        ]

    def _sums(self, values: NDArray[np.number]) -> NDArray[np.float64]:
        """For each element, the sum of a value over the tags that it spans."""
        before = values.cumsum() - values
        return before[self._closes] - before[self._opens]

    def _depths(self, elements: Flags) -> Integers:
        """For each tag, how many of the flagged elements span it."""
        steps = np.zeros(len(self._tags.starts), np.intp)
        steps[self._opens[elements]] = 1
        steps[self._closes[elements]] = -1
        return steps.cumsum()


def _lay_out(html: bytes) -> str:
    """Text with its paragraphs, lists and tables. Only bare layout tags reach the parser."""
    parts = _TAG.split(_STRAY_BRACKET.sub(b"&lt;", html))
    parts[1::2] = [b"<%b>" % name if name else b"" for name in parts[1::2]]
    html = b"".join(parts)
    if html.count(b"<") > _MAX_NESTED_TAGS:
        html = _BARE_TAG.sub(lambda tag: b" " if tag[1] else b"<br>", html)
    return extract_plain_text(HTMLTree.parse_from_bytes(html), list_bullets=False)
