"""Split many texts into words at once, as arrays: no Python runs for a single word."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.intp]
Hashes = NDArray[np.uint64]
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

MAX_BATCH_CHARS = 1 << 16
MIXER = np.uint64(0x9E3779B97F4A7C15)
# Enough line breaks around each text that no phrase or context window reaches its neighbour.
_MARGIN = "\n" * 2

_BLANK, _MARK, _LOWER, _DIGIT, _UPPER = range(5)
# Any later character, such as a Chinese one, counts as a mark of its own.
_CHARACTERS = np.arange(0x2101, dtype=np.uint32).view("U1")
_KINDS = np.select(
    [
        np.strings.isupper(_CHARACTERS) & np.strings.isalpha(_CHARACTERS),
        np.strings.isdigit(_CHARACTERS),
        np.strings.isalpha(_CHARACTERS) | (_CHARACTERS >= "\u0300") & (_CHARACTERS <= "\u036f"),
        np.strings.isspace(_CHARACTERS) & (_CHARACTERS != "\n"),
    ],
    [_UPPER, _DIGIT, _LOWER, _BLANK],
    _MARK,
).astype(np.uint8)
_KINDS[0xAD] = _LOWER  # A soft hyphen is inside its word.
_FOLDED = np.strings.lower(_CHARACTERS).astype("U1").view(np.uint32).astype(np.uint64)
_FOLDED[[ord(c) for c in "‘’“”‐‑"]] = [ord(c) for c in "''\"\"--"]

# A word's hash is a polynomial of its letters, cut from one running sum over the whole text.
_POWERS = np.full(2 * MAX_BATCH_CHARS, MIXER).cumprod()
_INVERSES = np.full(2 * MAX_BATCH_CHARS, pow(int(MIXER), -1, 2**64), np.uint64).cumprod()


@dataclass(frozen=True, slots=True, kw_only=True)
class Words:
    """The words and marks of some texts, in order. A line break is a mark."""

    text: str
    bounds: Integers
    """The first word of each text, then the number of words."""
    article: Integers
    start: Integers
    end: Integers
    """Before any possessive ending."""
    spelling: Hashes
    """Blind to case."""
    singular: Hashes
    """The spelling without a final s."""
    ending: Hashes
    """The last three letters."""
    is_mark: Flags
    is_capitalised: Flags
    is_acronym: Flags
    is_number: Flags
    is_compound: Flags
    is_possessive: Flags

    def in_first_lines(self) -> Flags:
        """Whether each word is in the first line of its text."""
        openings = self.start[self.bounds[:-1] + len(_MARGIN)].tolist()
        line_ends = np.array([self.text.find("\n", opening) for opening in openings])
        return self.start < line_ends[self.article]


def batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """Group texts of under `MAX_BATCH_CHARS` each, so that a group's arrays stay in the cache."""
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        size += len(text) + 2 * len(_MARGIN)
        if size >= MAX_BATCH_CHARS - 2 * len(_MARGIN):
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def split_words(texts: Sequence[str]) -> Words:
    """Split one of `batches`."""
    padded = [f"{_MARGIN}{text}{_MARGIN}" for text in texts]
    text = "".join(padded)
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.intp)
    kinds, folded = _KINDS.take(codes, mode="clip"), _FOLDED.take(codes, mode="clip")
    joints, possessives = _attach_marks(kinds, folded)
    in_word, is_mark = kinds >= _LOWER, kinds == _MARK
    opens, closes = in_word.copy(), in_word.copy()
    opens[1:] &= ~in_word[:-1]
    closes[:-1] &= ~in_word[1:]
    start, end = np.flatnonzero(opens | is_mark), np.flatnonzero(closes | is_mark) + 1

    sums = np.zeros(len(codes) + 1, np.uint64)
    np.cumsum(folded * _POWERS[: len(codes)], out=sums[1:])

    def hashed(first: Integers, stop: Integers) -> Hashes:
        hashes: Hashes = (sums[stop] - sums[first]) * _INVERSES[first] * MIXER
        return hashes

    def holding(places: Integers) -> Flags:
        flags = np.zeros(len(start), np.bool_)
        flags[start.searchsorted(places, "right") - 1] = True
        return flags

    bounds = start.searchsorted(np.cumsum([0, *(len(text) for text in padded)]))
    is_plural = (codes[end - 1] == ord("s")) & (end - start > 3)
    return Words(
        text=text,
        bounds=bounds,
        article=np.repeat(np.arange(len(texts)), np.diff(bounds)),
        start=start,
        end=end,
        spelling=hashed(start, end),
        singular=hashed(start, end - is_plural),
        ending=hashed(np.maximum(start, end - 3), end),
        is_mark=is_mark[start],
        is_capitalised=kinds[start] == _UPPER,
        is_acronym=(kinds[end - 1 - is_plural] == _UPPER) & (end - start > 1),
        is_number=kinds[start] == _DIGIT,
        is_compound=holding(joints),
        is_possessive=holding(possessives),
    )


def spellings(text: str) -> Hashes:
    """The `Words.spelling` of each word in a short text."""
    words = split_words([text])
    return words.spelling[~words.is_mark]


def among(hashes: Hashes, few: Hashes) -> Flags:
    """As `np.isin`, which takes longer to start than this takes to finish."""
    found: Flags = np.logical_or.reduce(few[:, None] == hashes)
    return found


def _attach_marks(kinds: Bytes, folded: Hashes) -> tuple[Integers, Integers]:
    """Turn the marks that belong to a word into letters, and possessive endings into blanks.

    Returns the places of both.
    """
    at = np.flatnonzero(kinds == _MARK)[len(_MARGIN) : -len(_MARGIN)]
    mark, before, after = folded[at], kinds[at - 1], kinds[at + 1]
    is_dot, is_apostrophe = mark == ord("."), mark == ord("'")
    follows_word = before >= _LOWER
    is_inner = follows_word & (after >= _LOWER)

    with_s = is_apostrophe & is_inner & (folded[at + 1] == ord("s")) & (kinds[at + 2] < _LOWER)
    possessive = with_s | is_apostrophe & (folded[at - 1] == ord("s")) & (after == _BLANK)
    joint = is_inner & (is_apostrophe | (mark == ord("-")) | (mark == ord("_")))
    joint |= is_inner & is_dot & (after <= before)  # Node.js, but not a missing space.
    joint |= is_inner & ((mark == ord("&")) | (mark == ord("/"))) & (before == _UPPER)  # I/O
    joint |= is_inner & (mark == ord(",")) & (before == _DIGIT) & (after == _DIGIT)
    joint |= is_dot & (before == _UPPER) & (folded[at - 2] == ord("."))  # U.S.
    is_sign = (mark == ord("+")) | (mark == ord("#"))  # C++ and C#
    joint |= is_sign & (before == _UPPER)
    joint |= is_sign & (folded[at - 1] == mark) & (kinds[at - 2] == _UPPER)

    kinds[at[joint]] = _LOWER
    kinds[at[joint & is_dot & (before == _UPPER)]] = _UPPER
    kinds[at[possessive]] = _BLANK
    kinds[at[with_s] + 1] = _BLANK
    return at[joint & ~possessive], at[possessive]
