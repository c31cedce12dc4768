"""Where the tags of an HTML page are, found with array operations in linear time.

Building a DOM and walking it costs several times as much, mostly on menus and scripts that are then
thrown away, and takes quadratic time on deep nesting.
"""

import re

import numpy as np
from numpy.typing import NDArray

from edusift.errors import EdusiftError

Integers = NDArray[np.intp]

MAX_TAGS = 400_000

# What follows a tag's name, up to its `>`. It always matches, so it never backtracks.
ATTRIBUTES = rb"""[^>=]*(?:=\s*(?:"[^"]*"|'[^']*')?[^>=]*){0,200}"""

_CODE_START = re.compile(rb"<(!--|(?:script|style|svg|template)(?=[\s>]))", re.IGNORECASE)
_CODE_END = {b"!--": re.compile(rb"--!?>")} | {
    name: re.compile(rb"</%b[^>]{0,99}>?" % name, re.IGNORECASE)
    for name in (b"script", b"style", b"svg", b"template")
}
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


class Vocabulary:
    """Numbers for the tag names that matter. Only leading letters count, so `h` is any heading."""

    def __init__(self, names: str) -> None:
        self._words = np.unique([0, *map(self._word, names.split())]).astype(np.uint64)

    @staticmethod
    def _word(name: str) -> int:
        return int.from_bytes(name.encode()[:8], "little")

    def numbers(self, words: NDArray[np.uint64]) -> Integers:
        """The number of each name, packed in eight bytes. Unknown names get 0."""
        places = self._words.searchsorted(words, "right") - 1
        return places * (self._words[places] == words)

    def among(self, names: str) -> NDArray[np.bool_]:
        """For each number, whether it stands for one of `names`."""
        return np.isin(self._words, np.array([*map(self._word, names.split())], np.uint64))


class Tags:
    """Every `<` of a page, in order. Tag `i` and the text after it end where tag `i + 1` starts.

    The page is wrapped in a first and a last tag of no name, so that all of its text follows one.
    """

    def __init__(self, html: bytes, vocabulary: Vocabulary) -> None:
        self.html = b"".join((b"<!>", html, b"<!>        "))
        characters = np.frombuffer(self.html, np.uint8)
        self.starts = (characters == ord("<")).nonzero()[0]
        if len(self.starts) > MAX_TAGS:
            raise _too_many_tags()
        self.closing = characters[self.starts + 1] == ord("/")

        windows = np.ndarray(len(self.html) - 7, "<u8", self.html, strides=1)
        words = windows[self.starts + 1 + self.closing]
        stops = ~words & _LETTER_BITS
        self.names = vocabulary.numbers((words | _CASE_BITS) & (((stops & -stops) >> 6) - 1))

        # A `>` may also stand in an attribute, so text is counted from the last before a `<`.
        brackets = (characters == ord(">")).nonzero()[0]
        bounds = np.repeat(self.starts, 2)
        bounds[1:-1:2] = np.maximum(
            brackets[brackets.searchsorted(self.starts[1:]) - 1], self.starts[:-1]
        )
        visible = np.add.reduceat((characters > ord(" ")).view(np.uint8), bounds, dtype=np.int32)
        self.text_bytes = visible[1::2] - 1
        self.text_bytes[-1] = 0

    def elements(self, wanted: NDArray[np.bool_]) -> tuple[Integers, Integers]:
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
