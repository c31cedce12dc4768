"""Where the tags of an HTML page are, found by a kernel in one pass.

Building a DOM and walking it costs several times as much, mostly on menus and scripts that are then
thrown away, and takes quadratic time on deep nesting.
"""

import re
from functools import cache
from html import unescape

import numpy as np
from numpy.typing import NDArray

from edusift.errors import EdusiftError
from edusift.scoring.native import Kernel

Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]
Spans = NDArray[np.int64]  # The last axis holds where some bytes start, and where they stop.

MAX_TAGS = 400_000

# The names that matter. Only leading letters count, so `h` is any heading. The first is for others,
# and the kernel knows the next five by their places.
_NAMES = """script style svg template !-- a address area article aside audio base blockquote br
    button caption center dd dialog div dl dt figcaption figure footer form frame h header hr iframe
    img label li link main meta nav noembed noframes noscript ol option p pre section select span
    summary table td textarea th time title tr ul video"""
NAMES = ["", *_NAMES.split()]

_KERNEL = Kernel(
    "edusift.documents.markup_kernel",
    ("find_tags", "pair_tags", "find_attributes", "find_words", "join"),
)
# Without its semicolon, the `&copy` of `?a=1&copy=2` is no entity.
_ENTITY = re.compile(r"&#?\w{1,10};")
_HUGE_NUMBER = re.compile(r"&#\d{10,}")


class PageError(EdusiftError):
    """The page cannot be read at a reasonable cost. Other pages can go on."""


def among(names: str) -> Flags:
    """For each of `NAMES`, whether it is one of `names`."""
    flags = np.zeros(len(NAMES), np.bool_)
    flags[[NAMES.index(name) for name in names.split()]] = True
    return flags


class Tags:
    """The tags of a page in UTF-8, less its comments, scripts, styles, drawings and templates.

    A first and a last tag of no name are added, so that all of the text follows some tag. The page
    must hold no NUL, which is what separates values while they are decoded together.
    """

    def __init__(self, html: bytes) -> None:
        self._html = np.frombuffer(html, np.uint8)
        brackets = int(np.count_nonzero(self._html == ord("<")))
        room = min(brackets, MAX_TAGS) + 2
        columns = np.zeros((5, room), np.int64)
        closing = np.zeros(room, np.bool_)
        self._text = np.empty(len(html) + len("lt;") * brackets, np.uint8)
        inputs = self._html, len(html), _trie(_NAMES), MAX_TAGS
        count = _KERNEL.call("find_tags", *inputs, *columns, closing, self._text)
        if not count:
            raise PageError(f"The page has more than {MAX_TAGS:,} tags.")
        self._starts, self._ends, self._text_starts = columns[:3, :count]
        self.names: Integers = columns[3, :count]
        self.text_bytes: Integers = columns[4, :count]
        """For each tag, how many bytes of the text after it are not white space."""
        self.closing = closing[:count]

        is_edge = self.names == NAMES.index("a")
        edges = np.concatenate(([0], is_edge.nonzero()[0], [count - 1]))
        opens = edges[:-1] * ~self.closing[edges[:-1]]
        self.link_of = np.append(opens.repeat(edges[1:] - edges[:-1]), 0)
        """For each tag, the `<a>` that it is in, or 0. A link ends at the next `<a>` or `</a>`."""

    def elements(self, wanted: Flags) -> tuple[Integers, Integers]:
        """The opening and the closing tag of each wanted element that has both, in page order.

        Tags are paired within their own name, so a missing `</div>` does not stretch a `<nav>`.
        """
        latest = np.zeros(len(NAMES), np.int64)
        outer, closes = np.zeros((2, len(self.names)), np.int64)
        _KERNEL.call("pair_tags", self.names, self.closing, len(closes), latest, outer, closes)
        opens = (wanted[self.names] & (closes > 0)).nonzero()[0]
        return opens, closes[opens]

    def attributes(self, tags: Integers, names: str) -> Spans:
        """For each of the names and each tag, the span of that attribute's value, or else zeros."""
        spans = np.zeros((len(names.split()) + 1, len(tags), 2), np.int64)
        whole = _spans(self._starts[tags], self._ends[tags])
        _KERNEL.call("find_attributes", self._html, whole, len(tags), _trie(names), spans)
        return spans[1:]

    def mentions(self, spans: Spans, words: str, unless_after: str = "") -> Flags:
        """Whether each value holds one of the words, not joined to one of `unless_after`."""
        found = np.zeros(spans.shape[:-1], np.bool_)
        vocabulary = _trie(f"{unless_after} {words}"), len(unless_after.split())
        spans = np.ascontiguousarray(spans)
        _KERNEL.call("find_words", self._html, spans, found.size, *vocabulary, found)
        return found

    def values(self, spans: Spans) -> list[str]:
        """Attribute values without their entities."""
        values = _ENTITY.sub(lambda entity: unescape(entity[0]), _separated(self._html, spans))
        return list(map(str.strip, values.split("\0")[1:]))

    def texts(self, firsts: Integers, lasts: Integers) -> list[str]:
        """The text between each two tags, on one line and without entities. A tag is a space."""
        written = _separated(self._text, self._text_spans(firsts, lasts))
        texts = unescape(_HUGE_NUMBER.sub("\ufffd", written))  # `int` would refuse them.
        return list(map(str.strip, " ".join(texts.split()).split("\0")[1:]))

    def rewritten(self, tags: Integers, forms: NDArray[np.bytes_]) -> bytes:
        """HTML made of the text after each of the tags, with a form in the place of each tag."""
        return _join(self._text, self._text_spans(tags, tags + 1), forms)

    def _text_spans(self, firsts: Integers, lasts: Integers) -> Spans:
        return _spans(self._text_starts[firsts], self._text_starts[lasts] - 1)


def _spans(starts: Integers, stops: Integers) -> Spans:
    spans = np.empty((len(starts), 2), np.int64)
    spans[:, 0], spans[:, 1] = starts, stops
    return spans


def _join(source: NDArray[np.uint8], spans: Spans, leads: NDArray[np.bytes_]) -> bytes:
    if not len(spans):
        return b""
    out = np.empty((spans[:, 1] - spans[:, 0]).sum() + leads.nbytes, np.uint8)
    spans = np.ascontiguousarray(spans)
    size = _KERNEL.call("join", source, spans, len(spans), leads, leads.itemsize, out)
    return out[:size].tobytes()


def _separated(source: NDArray[np.uint8], spans: Spans) -> str:
    """Each span after a NUL, so that all can be decoded at once. UTF-8 never has the byte FF."""
    leads = np.frombuffer(b"\xff" * len(spans), "S1")
    return _join(source, spans, leads).replace(b"\xff", b"\0").decode()


@cache
def _trie(words: str) -> Integers:
    """Words in either case, numbered from 1. Reading starts in state 1, and 0 is a dead end."""
    trie = np.zeros((len(words) + 2, 257), np.int64)
    states = 1
    for number, word in enumerate(words.split(), 1):
        state = 1
        for letter in word:
            if not trie[state, ord(letter)]:
                states += 1
                trie[state, ord(letter)] = trie[state, ord(letter.upper())] = states
            state = trie[state, ord(letter)]
        trie[state, 256] = number
    return trie
