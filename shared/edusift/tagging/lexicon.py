"""What the tagger knows of English words and phrases, counted over web pages."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from edusift.tagging.words import MIXER, Bytes, Floats, Hashes, Integers, Words

Keys = NDArray[np.uint32]


class Role(IntEnum):
    """What a word does in its sentence. The roles before `OTHER` make up noun phrases."""

    NOUN = 0
    NAME = 1
    NOUN_MODIFIER = 2
    NAME_MODIFIER = 3
    ADJECTIVE = 4
    NUMBER = 5
    OTHER = 6
    VERB = 7
    GERUND = 8
    PARTICIPLE = 9
    AUXILIARY = 10
    MODAL = 11
    DETERMINER = 12
    PREPOSITION = 13
    PRONOUN = 14
    CONJUNCTION = 15
    MARK = 16


class Trait(IntEnum):
    """How a word or phrase is used across pages, each from 0 to 1."""

    FREQUENCY = 0
    """The logarithm of the number of pages that use it."""
    BURSTINESS = 1
    """The share of those that use it again: high for a subject, low for a turn of phrase."""
    LEADING = 2
    """The share that use it in their opening words."""
    CAPITALS = 3
    """For a word, the share of its uses within a sentence that begin with a capital."""
    KEYNESS = 4
    """For a word, the share of abstracts using it whose indexers put it in a keyphrase."""


@dataclass(frozen=True, slots=True)
class Lexicon:
    """Tables with a row for each word, or for the ending of words too rare for one.

    Keys are sorted, and row 0 stands for whatever is missing.
    """

    keys: Keys
    stems: Keys
    roles: Bytes
    traits: Bytes
    phrase_keys: Keys
    phrase_traits: Bytes

    def look_up(self, words: Words) -> tuple[Integers, Hashes]:
        """The row of each word, and a hash that its inflections share."""
        rows = find(self.keys, words.spelling)
        stems = self.stems[rows].astype(np.uint64)
        unknown = np.flatnonzero(rows == 0)
        rows[unknown] = find(self.keys, ~words.ending[unknown])
        stems[unknown] = shorten(words.singular[unknown])
        return rows, (stems + np.uint64(1)) * MIXER


def shorten(hashes: Hashes) -> Keys:
    return (hashes >> np.uint64(32)).astype(np.uint32)


def find(keys: Keys, hashes: Hashes) -> Integers:
    """The row of each hash among sorted keys, or 0."""
    wanted = shorten(hashes)
    rows = keys.searchsorted(wanted, "right") - 1
    found: Integers = rows * (keys[rows] == wanted)
    return found


def extend(phrases: Hashes, stems: Hashes) -> Hashes:
    """The hashes of phrases after one more word."""
    return ((phrases >> np.uint64(29)) ^ (phrases * MIXER) ^ stems) * MIXER


def shares(table: Bytes, rows: Integers) -> Floats:
    return table.take(rows, axis=0) * np.float32(1 / 255)
