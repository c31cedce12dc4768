"""A fastText model whose weights are solved for.

Up to its softmax, fastText is linear in the shares of a text's words and word pairs. Ridge
regression on those shares ranks unseen text better than fastText's own gradient descent, has no
learning rate to diverge, and gives the same model every time.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import fasttext
import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import lsqr

from edusift.scoring.card import Card, LanguageRule, stamp
from edusift.scoring.fasttext_file import read_fasttext
from edusift.scoring.training.classes import WEIGHTS, class_layer
from edusift.scoring.training.rows import BUCKETS, END, Rows

_DAMPING = 0.35
_RARITY = 0.45
_PAIR_FREEDOM = 0.8
_END_FREEDOM = 20
_STEPS = 60
_LABEL = "__label__"


class Student:
    """Learns `scores`, each weighed by its `trust`, for lines, which are texts after `prepare`."""

    def __init__(
        self, lines: Sequence[str], scores: NDArray[np.float64], trust: NDArray[np.float64]
    ) -> None:
        self._rows = Rows(lines)
        shares = self._rows.shares(lines)
        # As in TF-IDF, a rarer row is allowed a larger weight.
        uses = np.bincount(shares.indices, minlength=shares.shape[1])
        freedom = (uses / len(lines) + 1e-3) ** -_RARITY
        freedom[-BUCKETS:] *= _PAIR_FREEDOM
        # Every line ends once, so the end's share is all that the model knows of length.
        freedom[self._rows.index[END]] *= _END_FREEDOM
        roots = np.sqrt(trust)
        shares.data *= freedom[shares.indices] * roots.repeat(np.diff(shares.indptr))
        target = (roots * (scores - np.average(scores, weights=trust))).astype(np.float32)
        self._weights = freedom * lsqr(shares, target, _DAMPING, iter_lim=_STEPS)[0]

    def values(self, lines: Sequence[str]) -> NDArray[np.float64]:
        """The scores that it has learnt to give, less their mean."""
        return np.asarray(self._rows.shares(lines) @ self._weights)

    def save(
        self,
        destination: Path,
        reference: Sequence[str],
        *,
        language: LanguageRule | None = None,
        about: Mapping[str, Any] | None = None,
    ) -> None:
        """Write a fastText file whose classes part at the quartiles of the `reference` lines."""
        layer = dict(zip(WEIGHTS, class_layer(self.values(reference)), strict=True))
        with TemporaryDirectory() as folder:
            model = _blank_model(self._rows.words, Path(folder, "words.txt"))
            order = [self._rows.index[word] for word in model.words]
            weights = np.append(self._weights[order], self._weights[-BUCKETS:])
            # fastText has no bias, but a column of ones always averages to one.
            model.set_matrices(
                np.column_stack([weights, np.ones_like(weights)]),
                np.array([layer[label.removeprefix(_LABEL)] for label in model.labels]),
            )
            plain = Path(folder, "model.bin")
            model.save_model(str(plain))
            read_fasttext(plain)  # On a full disk, fastText leaves part of a file and no error.
            stamp(plain, Card(weights=WEIGHTS, language=language, about=about or {}), destination)


def _blank_model(words: Sequence[str], scratch: Path) -> Any:
    """Training is the only way to give fastText a dictionary."""
    labels = [_LABEL + label for label in WEIGHTS]
    scratch.write_text(" ".join([*labels, *words]) + "\n", encoding="utf-8")
    return fasttext.train_supervised(
        str(scratch), dim=2, wordNgrams=2, bucket=BUCKETS, epoch=1, lr=0, thread=1, verbose=0
    )
