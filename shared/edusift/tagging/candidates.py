"""The noun phrases of each article, and the parts of them that could stand alone."""

from dataclasses import dataclass

import numpy as np

from edusift.tagging.lexicon import Role, extend
from edusift.tagging.words import MIXER, Flags, Floats, Hashes, Integers, Words, among, spellings

MAX_WORDS = 4
MAX_WORD_CHARS = 30

_OF = spellings("of")
_EMPTY_WORDS = spellings(
    "Mr Mrs Ms Dr few many more most ones other own same several such today tomorrow yesterday"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Spans:
    """Runs of up to `MAX_WORDS` words."""

    first: Integers
    last: Integers
    key: Hashes
    """Shared by the inflections of a phrase."""
    wholeness: Floats
    """The probability of being a noun phrase with no word left off either end."""


def find_spans(words: Words, stems: Hashes, roles: Floats) -> Spans:
    """Every use of a possible phrase, the shortest first and then in the order of the text."""
    head = roles[Role.NOUN] + roles[Role.NAME]
    noun = head + roles[Role.NOUN_MODIFIER] + roles[Role.NAME_MODIFIER]
    is_usable = ~words.is_mark & (words.end - words.start <= MAX_WORD_CHARS)
    is_usable &= (roles[Role.OTHER] < 0.9) & ~among(words.spelling, _EMPTY_WORDS)
    modifier = (noun - head + roles[Role.ADJECTIVE]) * is_usable
    is_of = words.spelling == _OF
    can_end = is_usable & (noun > 0.15)

    first = last = np.flatnonzero(is_usable & (roles[Role.NUMBER] < 0.5))
    key, opening = stems[first], 1 - modifier[first - 1]
    found = []
    for _ in range(MAX_WORDS):
        ends = np.flatnonzero(can_end[last])
        found.append((first[ends], last[ends], key[ends], (opening * head[last])[ends]))
        link = np.where(is_of[last + 1], head[last], np.where(is_of[last], 0.3, modifier[last]))
        opening = opening * link
        grows = np.flatnonzero((is_usable | is_of)[last + 1] & ~(is_of[last] & is_of[last + 1]))
        first, last, opening = first[grows], last[grows] + 1, opening[grows]
        key = extend(key[grows], stems[last])
    first, last, key, wholeness = map(np.concatenate, zip(*found, strict=True))
    return Spans(first=first, last=last, key=key, wholeness=wholeness)


def full_names(words: Words, roles: Floats, places: Integers) -> tuple[Integers, Integers]:
    """The first and last word of the name around each place; the place itself if there is none."""
    is_name = words.is_capitalised & (roles[Role.NAME] + roles[Role.NAME_MODIFIER] > 0.8)
    is_name &= ~among(words.spelling, _EMPTY_WORDS) & (words.end - words.start <= MAX_WORD_CHARS)
    leads_on = is_name & (roles[Role.NAME_MODIFIER] > 0.5) & ~words.is_possessive
    lasts = np.flatnonzero(~(leads_on[:-1] & is_name[1:]))
    names = lasts.searchsorted(places)
    return lasts[names - 1] + 1, lasts[names]


class Groups:
    """Equal keys within one article. Members keep their order."""

    def __init__(self, keys: Hashes, articles: Integers) -> None:
        # Sorting each key with its place in the low bits is several times faster than `argsort`.
        bits = np.uint64(len(keys).bit_length())
        mixed = (keys + articles.astype(np.uint64)) * MIXER >> bits << bits
        packed = np.sort(mixed | np.arange(len(keys), dtype=np.uint64))
        order = (packed & ((np.uint64(1) << bits) - np.uint64(1))).astype(np.intp)
        packed >>= bits
        opens = np.ones(len(keys), np.bool_)
        opens[1:] = packed[1:] != packed[:-1]
        starts = np.flatnonzero(opens)
        self.count = np.diff(starts, append=len(keys))
        self.first = order[starts]
        self.last = order[starts + self.count - 1]
        self.of = np.empty(len(keys), np.intp)
        self.of[order] = np.cumsum(opens) - 1

    def total(self, values: Floats | Flags) -> Floats:
        return np.bincount(self.of, values, len(self.count)).astype(np.float32)

    def best(self, values: Floats | Flags) -> Integers:
        """The member of each group with the highest value, the earliest of equals."""
        ranks = (values * 255).astype(np.intp) << 32
        best = np.zeros(len(self.count), np.intp)
        np.maximum.at(best, self.of, ranks + (0xFFFFFFFF - np.arange(len(values))))
        return 0xFFFFFFFF - (best & 0xFFFFFFFF)
