"""The light tagger: keyphrases from the article itself, with no LLM."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from string import ascii_letters
from typing import Self

import numpy as np

from edusift.errors import UsageError
from edusift.tagging.distinct import distinct, stemmer_for
from edusift.tagging.features import describe
from edusift.tagging.weights import BUNDLED, Weights
from edusift.tagging.words import Words, among, batches, spellings, split_words

MAX_TEXT_CHARS = 20_000
MAX_TITLE_CHARS = 300
MAX_TAGS = 5

# Bounds the time spent on a text whose every phrase repeats the first.
_MAX_TRIED = 100
# Below this many words an article gets only the tags that the ranker believes in.
_SHORT_WORDS = 50
_MIN_LOGIT = -2.0
# Indexers list details, but a reader also expects an article's subject among its tags.
_SUBJECT_BONUS = 0.8
# About a fifth of English prose is these words, which other languages hardly use.
_ENGLISH = spellings("the and of to that with for is are from this you it by")
_MIN_ENGLISH_SHARE = 0.08
_WRAPPED_LINE = re.compile(r"\n(?<=[^\n]{50}\n)(?=[a-z])")


class Tagger:
    """Picks up to five keyphrases from each article. One instance can serve many threads."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.version = f"light-{weights.digest()}"

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """The bundled tagger, or one that `recipes.light_tagger` wrote to `path`."""
        return cls(Weights.load(BUNDLED if path is None else Path(path)))

    def tag(
        self, texts: Sequence[str], titles: Sequence[str | None] | None = None
    ) -> list[list[str]]:
        """The tags of each text, best first, from its title and first `MAX_TEXT_CHARS`."""
        if isinstance(texts, str) or isinstance(titles, str):
            raise UsageError("tag() takes a list of texts and of titles. For one, use tag([text]).")
        if titles is None:
            titles = [None] * len(texts)
        if len(titles) != len(texts):
            raise UsageError(f"{len(texts)} texts need as many titles, not {len(titles)}.")
        articles = map(join_article, texts, titles)
        return [tags for batch in batches(articles) for tags in self._tag_batch(batch)]

    def _tag_batch(self, articles: list[str]) -> Iterator[list[str]]:
        words = split_words(articles)
        english_counts = np.bincount(words.article, among(words.spelling, _ENGLISH))
        english_shares = english_counts / np.diff(words.bounds)
        for article, english_share, english_phrases in zip(
            articles, english_shares.tolist(), self._rank_phrases(words), strict=True
        ):
            phrases, language = english_phrases, "en"
            if english_share < _MIN_ENGLISH_SHARE:
                from edusift.tagging import other_languages  # Its word lists are slow to load.

                language = other_languages.language_of(article, english_share)
                if language != "en":
                    phrases = iter(other_languages.rank_phrases(article, language))
            tags = distinct(islice(phrases, _MAX_TRIED), article, stemmer_for(language))
            yield [" ".join(tag.split()) for tag in islice(tags, MAX_TAGS)]

    def _rank_phrases(self, words: Words) -> Iterator[Iterator[str]]:
        """For each article, read as English, the phrases worth a tag, best first."""
        candidates = describe(words, self.weights.lexicon, self.weights.grammar)
        logits = self.weights.ranker(candidates.features)[:, 0]
        logits += _SUBJECT_BONUS * candidates.is_subject
        is_full = np.diff(words.bounds) >= _SHORT_WORDS
        kept = np.flatnonzero(is_full[candidates.article] | (logits > _MIN_LOGIT))
        order = kept[np.lexsort((-logits[kept], candidates.article[kept]))]
        bounds = candidates.article[order].searchsorted(np.arange(len(words.bounds)))
        starts, ends = candidates.start[order].tolist(), candidates.end[order].tolist()
        for best, stop in pairwise(bounds.tolist()):
            yield (words.text[starts[rank] : ends[rank]] for rank in range(best, stop))


def join_article(text: str, title: str | None) -> str:
    """The part of an article that is read: the title on one line, then the text, unwrapped."""
    title = " ".join(_opening(title or "", MAX_TITLE_CHARS).split())
    return f"{title}\n{_WRAPPED_LINE.sub(' ', _opening(text, MAX_TEXT_CHARS))}"


def _opening(text: str, chars: int) -> str:
    return text if len(text) <= chars else text[:chars].rstrip(ascii_letters)
