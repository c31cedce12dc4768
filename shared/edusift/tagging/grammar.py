"""Tell each word's role in its sentence from the words around it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edusift.tagging.lexicon import Lexicon, Trait, shares
from edusift.tagging.network import Network
from edusift.tagging.words import Floats, Integers, Words

REACH = 2


def contexts(words: Words, rows: Integers, lexicon: Lexicon) -> Floats:
    """For each word, what is known of it and of `REACH` words on either side."""
    traits = shares(lexicon.traits, rows)
    described = np.column_stack(
        [
            shares(lexicon.roles, rows),
            traits[:, Trait.FREQUENCY],
            traits[:, Trait.CAPITALS],
            words.is_capitalised,
            words.is_acronym,
            words.is_number,
            words.is_compound,
            words.is_possessive,
            words.singular != words.spelling,
        ]
    )
    width = described.shape[1]
    padded = np.pad(described.ravel(), REACH * width)
    return sliding_window_view(padded, (2 * REACH + 1) * width)[::width]


def roles_of(words: Words, rows: Integers, lexicon: Lexicon, grammar: Network) -> Floats:
    """For each `Role` up to `OTHER`, the probability that each word has it."""
    odds = np.exp(grammar(contexts(words, rows, lexicon)).T.clip(-30, 30), order="C")
    roles: Floats = odds / odds.sum(axis=0)
    return roles
