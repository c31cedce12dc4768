"""From a model's logits to its labels' probabilities, and what each label is worth."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from edusift.errors import ModelError
from edusift.scoring.card import Card
from edusift.scoring.fasttext_file import Loss

PREFIX = "__label__"
Array = NDArray[np.float64]

_GRADES = {"": 0.0, "low": 0.0, "mid": 1.0, "high": 2.0}
_SHOWN_LABELS = 12


def usual_card(labels: Sequence[str]) -> Card:
    """How a plain fastText model with these labels is used. Its weights are empty if unknown."""
    names = {label.lower() for label in labels}
    if names == {"hq", "cc"}:  # DCLM's filter.
        weights = {label: float(label.lower() == "hq") for label in labels}
        return Card(weights=weights, preparation="lines")
    if {"low", "high"} <= names <= _GRADES.keys():
        return Card(weights={label: _GRADES[label.lower()] for label in labels}, preparation="none")
    return Card(weights={}, preparation="none")


def label_weights(labels: Sequence[str], weights: Mapping[str, float], model: str) -> Array:
    """Each label's weight. Names may have the `__label__` prefix; labels left out are worth 0."""
    shown = ", ".join(map(repr, labels[:_SHOWN_LABELS])) + ", ..." * (len(labels) > _SHOWN_LABELS)
    if not weights:
        raise ModelError(
            f"What the labels of {model} are worth is not known: it has {shown}. Give weights, as "
            f"in --weights {labels[0]}=1, or weights={{{labels[0]!r}: 1}} in Python."
        )
    vector = np.zeros(len(labels))
    for name, weight in weights.items():
        label = name.removeprefix(PREFIX)
        if label not in labels:
            raise ModelError(f"{model} has no label {name!r} to weight. It has {shown}.")
        if not math.isfinite(weight):
            raise ModelError(f"The weight of {name!r} must be a finite number, not {weight}.")
        vector[labels.index(label)] = weight
    return vector


def huffman_tree(counts: Sequence[int]) -> list[tuple[int, int]]:
    """The children of each inner node, as fastText builds them. Labels are the first nodes."""
    totals = list(counts)
    leaf, inner = len(counts) - 1, len(counts)
    tree = []
    for _ in range(len(counts) - 1):
        children = []
        for _ in range(2):
            if leaf >= 0 and (inner == len(totals) or totals[leaf] < totals[inner]):
                children.append(leaf)
                leaf -= 1
            else:
                children.append(inner)
                inner += 1
        tree.append((children[0], children[1]))
        totals.append(totals[children[0]] + totals[children[1]])
    return tree


def to_probabilities(logits: Array, loss: Loss, tree: Sequence[Sequence[int]]) -> Array:
    """One row for each text. Hierarchical softmax has a logit for each node of `tree`."""
    if loss is Loss.SOFTMAX:
        powers: Array = np.exp(logits - logits.max(axis=1, keepdims=True))
        powers /= powers.sum(axis=1, keepdims=True)
        return powers
    if loss is Loss.HIERARCHICAL_SOFTMAX:
        return _descend(_sigmoid(logits), tree)
    # fastText reads these sigmoids from a table of 512 steps between -8 and 8.
    stepped = _sigmoid(np.floor(logits * 32) / 32)
    return np.where(np.abs(logits) > 8, logits > 0, stepped)


def _sigmoid(logits: Array) -> Array:
    return np.add(0.5, 0.5 * np.tanh(logits / 2))


def _descend(rightwards: Array, tree: Sequence[Sequence[int]]) -> Array:
    labels = len(tree) + 1
    reached = np.ones((2 * labels - 1, len(rightwards)))
    for node in reversed(range(len(tree))):
        left, right = tree[node]
        # fastText adds 1e-5 at every node, which matters in a deep tree.
        reached[left] = reached[labels + node] * (1 - rightwards[:, node] + 1e-5)
        reached[right] = reached[labels + node] * (rightwards[:, node] + 1e-5)
    return np.minimum(reached[:labels].T, 1.0)
