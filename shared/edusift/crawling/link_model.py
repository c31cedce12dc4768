"""Predicts what a link is worth before it is fetched, learning as the crawl runs.

It is a linear model of the gap between a page's score and its domain's mean. Each weight has a
variance (AROW: Crammer, Kulesza and Dredze 2009), so a rare word or a new directory is learnt from
its first few pages, while a common one settles.
"""

import math
import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from edusift.crawling.links import Link
from edusift.scoring.scorer import Scorer

_WEIGHTS = 1 << 18
_FIRST_WEIGHTS = (0, 0.3, 0.1, 0.3, 0, 0, 0)
_MEASURES = len(_FIRST_WEIGHTS)
_NOISE = 1.0
_LEAST_VARIANCE = 0.001
_WORD = re.compile(r"[^\W\d_]{2,}")

_Floats = NDArray[np.float64]


class LinkModel:
    def __init__(self, scorer: Scorer, saved: bytes | None = None) -> None:
        self._scorer = scorer
        if saved:
            self._state = np.frombuffer(zlib.decompress(saved), np.float32).reshape(2, -1).copy()
        else:
            self._state = np.zeros((2, _WEIGHTS), np.float32)
            self._state[0, :_MEASURES], self._state[1] = _FIRST_WEIGHTS, 1

    def to_bytes(self) -> bytes:
        return zlib.compress(self._state.tobytes(), 1)

    def predict(self, links: Sequence[Link], means: Sequence[float]) -> list[float]:
        if not links:
            return []
        columns, values, starts = self._features(links, means)
        return list(np.add.reduceat(self._state[0, columns] * values, starts[:-1]).tolist())

    def learn(self, links: Sequence[Link], means: Sequence[float], scores: Sequence[float]) -> None:
        columns, values, starts = self._features(links, means)
        weights, variances = self._state
        for start, end, mean, score in zip(starts, starts[1:], means, scores, strict=False):
            own, x = columns[start:end], values[start:end]
            spread = variances[own] * x
            gain = spread / (spread @ x + _NOISE)
            weights[own] += gain * (score - mean - weights[own] @ x)
            variances[own] = np.maximum(variances[own] - gain * spread, _LEAST_VARIANCE)

    def _features(
        self, links: Sequence[Link], means: Sequence[float]
    ) -> tuple[NDArray[np.intp], _Floats, list[int]]:
        clues = [_clues(link.url, link.anchor) for link in links]
        opinions = np.nan_to_num(self._scorer.score([c[0] for c in clues], threads=1), nan=0.5)
        columns: list[int] = []
        values: list[float] = []
        starts = [0]
        for link, mean, opinion, (_, own, x) in zip(
            links, means, opinions.tolist(), clues, strict=True
        ):
            n = math.log(max(link.parents, 1))
            gap = link.parent_total / max(link.parents, 1) - mean
            values += (
                1,
                gap,
                link.parent_best - mean,
                opinion - 0.6,
                n / 2,
                mean - 0.8,
                n * gap,
                *x,
            )
            columns += own
            starts.append(len(values))
        return np.array(columns, np.intp), np.array(values), starts


@lru_cache(maxsize=50_000)
def _clues(url: str, anchor: str) -> tuple[str, list[int], list[float]]:
    _, _, host, path = url.split("/", 3)
    segments = unquote(path).lower().split("/")
    anchor_words = _WORD.findall(anchor.lower())
    groups = (
        (0.3, {f"u {w}" for s in segments for w in _WORD.findall(s)}),
        (0.3, {f"a {w}" for w in anchor_words}),
        (
            0.5,
            {
                host + "/".join(segments[:n])
                for n in range(max(1, len(segments) - 3), len(segments))
            },
        ),
    )
    columns, values = list(range(_MEASURES)), []
    for weight, names in groups:
        columns += [_MEASURES + zlib.crc32(n.encode()) % (_WEIGHTS - _MEASURES) for n in names]
        values += [weight / math.sqrt(len(names) or 1)] * len(names)
    return " ".join(anchor_words + _WORD.findall(segments[-1])), columns, values
