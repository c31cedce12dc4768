"""The light tagger: keyphrases from the article itself, with no LLM."""

import re
from collections.abc import Sequence
from typing import Self

from Stemmer import Stemmer

from edusift.tagging.distinct import distinct
from edusift.tagging.other_languages import rank_phrases

MAX_CHARS = 20_000


class Tagger:
    """Picks up to five keyphrases from each article."""

    version = "light-0"

    @classmethod
    def load(cls) -> Self:
        return cls()

    def tag(
        self, texts: Sequence[str], titles: Sequence[str | None] | None = None
    ) -> list[list[str]]:
        """The tags of each text, best first."""
        tags = []
        for text, title in zip(texts, titles or [None] * len(texts), strict=True):
            article = re.sub("[\ud800-\udfff]", " ", f"{title or ''}\n{text}"[:MAX_CHARS])
            phrases = rank_phrases(article, len(title or ""), "en")
            tags.append(distinct(phrases, article, Stemmer("en")))
        return tags
