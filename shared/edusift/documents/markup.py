"""Where the tags of an HTML page are, found with array operations in linear time.

Building a DOM and walking it costs several times as much, mostly on menus and scripts that are then
thrown away, and takes quadratic time on deep nesting.
"""

import re
from html import unescape

import numpy as np
from numpy.typing import NDArray

from edusift.errors import EdusiftError

Flags = NDArray[np.bool_]
Integers = NDArray[np.intp]

MAX_TAGS = 400_000

VALUE = rb"""(?:"[^"\0]*"|'[^'\0]*'|[^\s>\0]*)"""  # Of an attribute, with its quotes.

_CODE_START = re.compile(
    rb"<(?=[!sStT][-cCtTvVeE])(!--|(?i:script|style|template|svg(?![^<>]*/>))(?=[\s>]))"
)
_CODE_END = {b"!--": re.compile(rb"--!?>")} | {
    name: re.compile(rb"</%b[^>]{0,99}>?" % name, re.IGNORECASE)
    for name in (b"script", b"style", b"svg", b"template")
}
# Nothing after the second character can fail to match, so this never backtracks.
_TAG = re.compile(rb"""<[a-zA-Z/][^>=]*(?:=\s*(?:"[^"]*"|'[^']*')?[^>=]*){0,200}>?|<[!?][^>]*>?""")
# Without its semicolon, the `&copy` of `?a=1&copy=2` is no entity.
_ENTITY = re.compile(r"&#?\w{1,10};")
_HUGE_NUMBER = re.compile(r"&#\d{10,}")

# The names that matter. Only leading letters count, so `h` is any heading. The first is for others.
_NAMES = """a address area article aside audio base blockquote br button caption center dd dialog
    div dl dt figcaption figure footer form frame h header hr iframe img label li link main meta nav
    noembed noframes noscript ol option p pre section select span summary table td textarea th time
    title tr ul video"""
NAMES = ["", *sorted(_NAMES.split(), key=lambda name: int.from_bytes(name[:8].encode(), "little"))]
_PACKED_NAMES = np.array(NAMES, "S8").view("<u8")
_STARTS_A_TAG = np.array([bool(_TAG.match(b"<%c" % byte)) for byte in range(256)])
_LETTER_BITS = np.uint64(0x4040404040404040)
_CASE_BITS = np.uint64(0x2020202020202020)


class PageError(EdusiftError):
    """The page cannot be read at a reasonable cost. Other pages can go on."""


def without_code(html: bytes) -> bytes:
    """Cut out comments, scripts, styles, drawings and templates: half of a typical page."""
    kept, unclosed = [], set()
    kept_from = position = 0
    while start := _CODE_START.search(html, position):
        name, position = start[1].lower(), start.end()
        end = None if name in unclosed else _CODE_END[name].search(html, position - 2)
        if end:
            kept.append(html[kept_from : start.start()])
            kept_from = position = end.end()
            if len(kept) > MAX_TAGS:
                raise _too_many_tags()
        elif name in (b"script", b"style"):
            return b"".join((*kept, html[kept_from : start.start()]))
        else:
            unclosed.add(name)
    return b"".join((*kept, html[kept_from:]))


def _too_many_tags() -> PageError:
    return PageError(f"The page has more than {MAX_TAGS:,} tags.")


def among(names: str) -> Flags:
    """For each of `NAMES`, whether it is one of `names`."""
    flags = np.zeros(len(NAMES), np.bool_)
    flags[[NAMES.index(name) for name in names.split()]] = True
    return flags


def attribute_values(written: list[bytes]) -> list[str]:
    """Attribute values without their quotes and entities."""
    joined = b"\0".join(written).decode(errors="replace")
    values = _ENTITY.sub(lambda entity: unescape(entity[0]), joined)
    return [
        (value[1:-1] if value[:1] in "\"'" else value).strip()
        for value in values.split("\0")[: len(written)]
    ]


def plain_texts(written: list[bytes]) -> list[str]:
    """Texts without their entities, each on one line."""
    joined = _HUGE_NUMBER.sub("\ufffd", b"\0".join(written).decode())  # `int` would refuse them.
    return [text.strip() for text in " ".join(unescape(joined).split()).split("\0")[: len(written)]]


class Tags:
    """The tags of a page, in order. The text after tag `i` runs from `ends[i]` to `starts[i + 1]`.

    The page is wrapped in a first and a last tag of no name, so that all of its text follows one.
    """

    def __init__(self, html: bytes) -> None:
        self.html = b"".join((b"<!>", html, b"<!>        "))
        characters = np.frombuffer(self.html, np.uint8)
        self.starts, self.ends = self._bounds(characters)
        self.closing = characters[self.starts + 1] == ord("/")

        # Eight bytes of each name as one number, in lower case and cut at the first non-letter.
        windows = np.ndarray(len(self.html) - 7, "<u8", self.html, strides=1)
        words = windows[self.starts + 1 + self.closing]
        stops = ~words & _LETTER_BITS
        words = (words | _CASE_BITS) & (((stops & -stops) >> 6) - 1)
        places = _PACKED_NAMES.searchsorted(words, "right") - 1
        self.names: Integers = places * (_PACKED_NAMES[places] == words)

        self.text_bytes = self._count_text(characters)

        # A link ends at the next `<a>` or `</a>`. `link_of` is a place in `link_opens`, or -1.
        edges = self.names == NAMES.index("a")
        opens_link = ~self.closing[edges]
        self.link_opens = edges.nonzero()[0][opens_link]
        self.link_of = np.concatenate(([0], opens_link.cumsum() * opens_link))[edges.cumsum()] - 1

    def _bounds(self, characters: NDArray[np.uint8]) -> tuple[Integers, Integers]:
        brackets = ((characters | 2) == ord(">")).nonzero()[0]  # `<` and `>` differ in one bit.
        if len(brackets) > 2 * MAX_TAGS:
            raise _too_many_tags()
        places = (characters[brackets] == ord("<")).nonzero()[0]
        starts, ends = brackets[places], brackets[places + 1] + 1
        # Nearly every `<` is followed by one `>` before the next. The others are read one by one.
        is_odd = ~_STARTS_A_TAG[characters[starts + 1]]
        is_odd[:-1] |= places[1:] - places[:-1] != 2
        odd = is_odd.nonzero()[0]
        if not len(odd):
            return starts, ends
        odd_ends, end = [], 0
        for start in starts[odd].tolist():
            tag = start >= end and _TAG.match(self.html, start, starts[-1])
            end = tag.end() if tag else end
            odd_ends.append(end if tag else 0)
        ends[odd] = odd_ends
        is_tag = ends > 0
        is_tag[1:] &= starts[1:] >= np.maximum.accumulate(ends[:-1])
        return starts[is_tag], ends[is_tag]

    def _count_text(self, characters: NDArray[np.uint8]) -> Integers:
        """For each tag, how many bytes of the text after it are not white space."""
        # Counting set bits, 64 at a time, is several times as fast as a running sum of bytes.
        visible = characters > ord(" ")
        bits = np.concatenate((np.packbits(visible, bitorder="little"), np.zeros(8, np.uint8)))
        words = bits[: len(bits) // 8 * 8].view("<u8")
        totals = np.bitwise_count(words).cumsum(dtype=np.intp)

        places = np.concatenate((self.starts[1:], self.ends[:-1])).reshape(2, -1)
        later = np.bitwise_count(words[places >> 6] >> (places & 63).view(np.uint64))
        before_next, before_text = totals[places >> 6] - later
        return np.concatenate((before_next - before_text, [0]))

    def written(self, tags: Integers) -> list[bytes]:
        """The given tags, as the page has them."""
        html = self.html
        return [
            html[a:b]
            for a, b in zip(self.starts[tags].tolist(), self.ends[tags].tolist(), strict=True)
        ]

    def texts(self, tags: Integers) -> list[bytes]:
        """The text after each of the given tags, entities and all."""
        html = self.html
        return [
            html[a:b]
            for a, b in zip(self.ends[tags].tolist(), self.starts[tags + 1].tolist(), strict=True)
        ]

    def elements(self, wanted: Flags) -> tuple[Integers, Integers]:
        """The opening and the closing tag of each wanted element that has both, in page order.

        Tags are paired within their own name, so a missing `</div>` does not stretch a `<nav>`.
        """
        tags = wanted[self.names].nonzero()[0]
        tags = tags[self.names[tags].astype(np.uint8).argsort(kind="stable")]
        closing = self.closing[tags]
        levels = (1 - 2 * closing).cumsum() + closing + self.names[tags] * (2 * MAX_TAGS)
        order = levels.argsort(kind="stable")
        tags, closing, levels = tags[order], closing[order], levels[order]
        pairs = ((levels[:-1] == levels[1:]) & ~closing[:-1] & closing[1:]).nonzero()[0]
        pairs = pairs[tags[pairs].argsort()]
        return tags[pairs], tags[pairs + 1]
