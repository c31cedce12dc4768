"""Predicts what a link is worth before it is fetched, learning as the crawl runs.

It is a Bayesian linear model of how far a page's merit lies from its domain's. A few measures share
a full covariance. Each word and folder has a variance of its own, so a new one is learnt from its
first few pages while a common one settles.
"""

import zlib
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edusift.crawling.clues import BUCKETS, ClueReader, Clues, word_buckets
from edusift.crawling.links import Link
from edusift.scoring.scorer import Scorer

_Floats = NDArray[np.float64]

# Each measure's weight and variance before any page is seen. `_measures` works them out.
_PRIORS = {
    "constant": (0.0, 1.0),
    "the parents' merit": (0.8, 0.05),
    "the number of parents": (0.1, 0.01),
    "the domain's merit": (0.0, 0.05),
    "the scorer's opinion of its words": (0.05, 0.01),
    "the merit of pages that use its words": (0.5, 0.05),
    "how often its words are in lower case, as ideas are and names are not": (0.0, 0.2),
    "how many pages use its rarest word": (0.0, 0.005),
    "a digit in the anchor": (0.0, 0.2),
    "a name for an anchor": (0.0, 0.2),
}
_PRIOR_PAGES = 3
_NOISE = 0.5
_CURIOSITY = 0.4  # Merit lent to a folder of which nothing is known, so that it gets a trial.
_DRIFT = 1e-6  # Variance that comes back with each lesson, so that learning never stops.
_FLOOR, _CEILING = 0.15, 1.01
_READ_CHARS = 6000
_EVERY_PAGE_UNTIL = 1500  # After that, a sample keeps the words up to date.
_REMEMBERED_PAGES = 100_000

_STATE = np.dtype(
    [
        ("weights", "<f8", len(_PRIORS)),
        ("covariance", "<f8", (len(_PRIORS), len(_PRIORS))),
        ("clue_weights", "<f4", BUCKETS),
        ("clue_variances", "<f4", BUCKETS),
        ("word_pages", "<f4", BUCKETS + 1),  # The last entry stands for every page.
        ("word_merits", "<f4", BUCKETS + 1),
        ("word_lower_pages", "<f4", BUCKETS),
    ]
)


class LinkModel:
    def __init__(self, scorer: Scorer, saved: bytes | None = None) -> None:
        self._clues = ClueReader(scorer)
        self._top_score = scorer.score_range[1] or 1
        self._state: Any = np.zeros((), _STATE)
        if saved:
            self._state[()] = np.frombuffer(zlib.decompress(saved), _STATE)[0]
        else:
            self._state["weights"], variances = zip(*_PRIORS.values(), strict=True)
            self._state["covariance"], self._state["clue_variances"] = np.diag(variances), 1

    def to_bytes(self) -> bytes:
        return zlib.compress(self._state.tobytes(), 1)

    def merit(self, scores: ArrayLike) -> _Floats:
        """Scores as log odds, which spreads out the top of the scale, where good pages crowd."""
        share = np.clip(np.asarray(scores, float) / self._top_score, 0, 1)
        merits: _Floats = np.log((share + _FLOOR) / (_CEILING - share))
        return merits

    def predict(self, links: Sequence[Link], means: Sequence[float]) -> list[float]:
        """How far above its domain's mean each link's page is expected to score."""
        if not links:
            return []
        clues = self._clues.read(links)
        measures = self._measures(links, clues, means)
        owners, buckets = _flat([own.buckets for own in clues])
        values = np.fromiter(chain.from_iterable(own.weights for own in clues), float)
        merits = self.merit(means) + measures @ self._state["weights"]
        merits += np.bincount(owners, self._state["clue_weights"][buckets] * values, len(links))
        folders = [own.buckets[-1] for own in clues]
        merits += _CURIOSITY * np.sqrt(self._state["clue_variances"][folders])
        odds = np.exp(merits.clip(-20, 20))
        scores = self._top_score * (_CEILING * odds - _FLOOR) / (1 + odds)
        return list((scores - np.array(means)).tolist())

    def learn(self, links: Sequence[Link], means: Sequence[float], scores: Sequence[float]) -> None:
        """Take in what links turned out to be worth. Do this before `read` sees their pages."""
        if not links:
            return
        weights, covariance = self._state["weights"], self._state["covariance"]
        clue_weights, variances = self._state["clue_weights"], self._state["clue_variances"]
        gaps = self.merit(scores) - self.merit(means)
        every = self._clues.read(links)
        lessons = zip(self._measures(links, every, means), every, gaps, strict=True)
        for measures, clues, gap in lessons:
            buckets, values = np.array(clues.buckets), np.array(clues.weights)
            spread, clue_spread = covariance @ measures, variances[buckets] * values
            doubt = spread @ measures + clue_spread @ values + _NOISE
            surprise = (gap - weights @ measures - clue_weights[buckets] @ values) / doubt
            weights += spread * surprise
            clue_weights[buckets] += clue_spread * surprise
            covariance -= spread[:, None] * (spread / doubt)
            variances[buckets] -= clue_spread**2 / doubt - _DRIFT
        covariance += np.eye(len(weights)) * _DRIFT * len(links)

    def read(self, pages: Iterable[tuple[str, float]]) -> None:
        """Note the words of scored pages: a link named by the words of good ones is promising."""
        counts, merits = self._state["word_pages"], self._state["word_merits"]
        lower_counts = self._state["word_lower_pages"]
        for text, score in islice(pages, 0, None, 1 if counts[-1] < _EVERY_PAGE_UNTIL else 8):
            words, in_lower_case = word_buckets(text[:_READ_CHARS])
            buckets = np.array([*words, BUCKETS])
            lower_counts[in_lower_case] += 1
            counts[buckets] += 1
            merits[buckets] += self.merit(score)
        if counts[-1] > _REMEMBERED_PAGES:
            for sums in (counts, merits, lower_counts):
                sums /= 2

    def _measures(
        self, links: Sequence[Link], clues: Sequence[Clues], means: Sequence[float]
    ) -> _Floats:
        base = self.merit(means)
        parents, parent_merit = np.array([(link.parents, link.parent_merit) for link in links]).T
        opinion, has_digit, is_name = np.array([own[3:] for own in clues], float).T

        owners, words = _flat([own.words for own in clues])
        counts, merits = self._state["word_pages"], self._state["word_merits"]
        usual = merits[-1] / max(counts[-1], 1)
        leads = (merits[words] - usual * counts[words]) / (counts[words] + _PRIOR_PAGES)
        lower_shares = self._state["word_lower_pages"][words] / (counts[words] + 1)
        lengths = np.bincount(owners, minlength=len(links))
        rarest = np.where(lengths, counts[-1], 0)
        np.minimum.at(rarest, owners, counts[words])
        return np.column_stack(
            [
                np.ones(len(links)),
                (parent_merit - parents * base) / (parents + _PRIOR_PAGES),
                np.log(np.maximum(parents, 1)),
                base,
                np.nan_to_num(self.merit(opinion)),
                np.bincount(owners, leads, len(links)) / np.maximum(lengths, 1),
                np.bincount(owners, lower_shares, len(links)) / np.maximum(lengths, 1),
                np.log1p(rarest),
                has_digit,
                is_name,
            ]
        )


def _flat(lists: Sequence[Sequence[int]]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each entry of each list: the list's place, and the entry."""
    owners = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    return owners, np.fromiter(chain.from_iterable(lists), np.intp, len(owners))
