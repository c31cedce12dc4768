"""Tell each word's role in its sentence from the words around it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edusift.tagging.lexicon import Lexicon, Role, Trait
from edusift.tagging.network import Network
from edusift.tagging.words import Bytes, Floats, Integers, Words

_REACH = 2


def roles_of(words: Words, rows: Integers, lexicon: Lexicon, grammar: Network) -> Floats:
    """For each `Role` up to `OTHER`, the probability that each word has it."""
    places, inputs = contexts(words, rows, lexicon)
    odds = np.exp(grammar(inputs).T.clip(-30, 30), order="C")
    roles = np.zeros((Role.OTHER + 1, len(rows)), np.float32)
    roles[Role.OTHER] = 1
    roles[:, places] = odds / odds.sum(axis=0)
    return roles


def contexts(words: Words, rows: Integers, lexicon: Lexicon) -> tuple[Integers, Bytes]:
    """The words that may be in a noun phrase, and what is known of each and of its neighbours."""
    roles, traits = lexicon.roles.take(rows, axis=0), lexicon.traits.take(rows, axis=0)
    flags = [
        words.is_capitalised,
        words.is_acronym,
        words.is_number,
        words.is_compound,
        words.is_possessive,
        words.singular != words.spelling,
    ]
    habits = traits[:, [Trait.FREQUENCY, Trait.CAPITALS]]
    known = np.hstack([roles, habits, (np.array(flags) * np.uint8(255)).T])
    may_be_in_phrase = np.any([roles[:, role] for role in range(Role.OTHER)], axis=0)
    places = np.flatnonzero((may_be_in_phrase | words.is_capitalised) & ~words.is_mark)
    width = known.shape[1]
    windows = sliding_window_view(known.ravel(), (2 * _REACH + 1) * width)
    return places, windows[(places - _REACH) * width]
