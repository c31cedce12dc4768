"""How many documents, and how much text, have each score.

Scores have six decimals, so this is exact and its size does not grow with the corpus.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_MERGE_AFTER_ROWS = 1 << 19


class Distribution:
    def __init__(self) -> None:
        self._scores = np.zeros(0)
        self._totals = np.zeros((2, 0), np.int64)
        self._pending: list[tuple[NDArray[np.float64], NDArray[np.int64]]] = []
        self._pending_rows = 0

    def add(self, scores: NDArray[np.float64], sizes: NDArray[Any]) -> None:
        """Count documents, none of them unscored, with the bytes of text in each."""
        self._pending.append((scores, np.stack([np.ones(len(sizes), np.int64), sizes])))
        self._pending_rows += len(scores)
        if self._pending_rows > _MERGE_AFTER_ROWS:
            self._merge()

    def table(self) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]:
        """The distinct scores from the lowest up, and the documents and bytes that have each."""
        self._merge()
        return self._scores, self._totals[0], self._totals[1]

    def _merge(self) -> None:
        if not self._pending_rows:
            return
        scores, totals = zip((self._scores, self._totals), *self._pending, strict=True)
        self._scores, where = np.unique(np.concatenate(scores), return_inverse=True)
        sums = [np.bincount(where, row) for row in np.concatenate(totals, axis=1)]
        self._totals = np.array(sums, np.int64)
        self._pending, self._pending_rows = [], 0


def cut_off(
    scores: NDArray[np.float64], weights: NDArray[np.int64], quota: int
) -> tuple[float, int]:
    """The score at which the best rows' weights reach `quota`, and the quota left for it."""
    from_the_top = np.cumsum(weights[::-1])
    at = int(np.searchsorted(from_the_top, quota))
    return float(scores[-1 - at]), quota - int(from_the_top[at] - weights[-1 - at])
