"""Find the pages that repeat held-out pages, whole or in part."""

from collections import Counter
from collections.abc import Callable, Iterable

from edusift.scoring.preparation import prepare

SHINGLE_WORDS = 8
MAX_OVERLAP = 0.1


def copy_detector(originals: Iterable[str]) -> Callable[[str], bool]:
    """A test for whether a text overlaps an original by a tenth of the shorter of the two."""
    sets = [shingles(original) for original in originals]
    owners = {shingle: number for number, each in enumerate(sets) for shingle in each}

    def is_copy(text: str) -> bool:
        own = shingles(text)
        shared = Counter(owners[shingle] for shingle in own if shingle in owners)
        return any(n >= MAX_OVERLAP * min(len(own), len(sets[k])) for k, n in shared.items())

    return is_copy


def shingles(text: str) -> set[tuple[str, ...]]:
    found = words(text)
    starts = range(max(len(found) - SHINGLE_WORDS, 0) + 1)
    return {tuple(found[start : start + SHINGLE_WORDS]) for start in starts}


def words(text: str) -> list[str]:
    return [token for token in prepare(text).split() if token[0].isalpha()]
