"""From a teacher's scores, on any scale, to the classes Low, Mid and High."""

import numpy as np
from numpy.typing import NDArray

WEIGHTS = {"Low": 0.0, "Mid": 1.0, "High": 2.0}
"""What each class adds to a score, in the order of every array of class shares."""

_SHARPNESS = 1.5


def class_shares(
    scores: NDArray[np.float64], reference: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Give each score a row of probabilities for Low, Mid and High.

    The likeliest class changes at the 25th and 75th percentiles of `reference`, the scores of
    ordinary text; equal scores share their middle rank. The probabilities are soft, so that a
    student learns the order within a class and not only the two cuts.
    """
    ordered = np.sort(reference)
    rank = (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / 2
    odds = (rank + 0.5) / (len(ordered) - rank + 0.5)
    shares = np.column_stack([1 / odds, np.full_like(odds, 3), odds]) ** _SHARPNESS
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
