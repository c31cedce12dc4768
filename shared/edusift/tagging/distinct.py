"""Keep the best few phrases, no two of which mean the same."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from Stemmer import Stemmer

MAX_TAGS = 5

_WORD = re.compile(r"[\u3040-\u9fff]|[^\s\-‐‑–/_'’\u3040-\u9fff]+")
_IGNORED = re.compile(r"['’]s\b|[.\u00ad]")
_ACRONYM = re.compile(r"\b[A-Z]{2,8}(?=s?\b)")
_DEFINITION = re.compile(r"\(([A-Z][A-Za-z]{0,6}[A-Z])s?\)")
_LINKS = frozenset({"of", "and", "for", "the", "de", "la", "des", "du", "l", "d"})
_IRREGULAR_PLURAL = re.compile(
    r"(?:men|children|people|mice|geese|teeth|feet|[^s]ses|[lai]ves|ices)$"
)
_SINGULARS = {
    "men": "man",
    "children": "child",
    "people": "person",
    "mice": "mouse",
    "geese": "goose",
    "teeth": "tooth",
    "feet": "foot",
}


@dataclass(frozen=True, slots=True)
class _Meaning:
    stems: frozenset[str]
    letters: str
    acronyms: frozenset[str]
    initials: str


def distinct(phrases: Iterable[str], text: str, stemmer: Stemmer) -> list[str]:
    kept: dict[str, _Meaning] = {}
    for phrase in phrases:
        plain = _IGNORED.sub("", phrase)
        words = [w for w in _WORD.findall(plain.casefold()) if w not in _LINKS]
        stems = stemmer.stemWords(words)
        meaning = _Meaning(
            frozenset(stems),
            "".join(stems),
            frozenset(_ACRONYM.findall(plain)),
            "".join(word[0] for word in words).upper(),
        )
        if not any(_within(meaning, other) or _within(other, meaning) for other in kept.values()):
            kept[phrase] = meaning
            if len(kept) == MAX_TAGS:
                break
    return list(kept)


def _within(a: _Meaning, b: _Meaning) -> bool:
    return a.stems <= b.stems or a.letters == b.letters or a.initials in b.acronyms
