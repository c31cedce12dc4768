"""Describe each possible tag of an article as a row of numbers for the ranker."""

from dataclasses import dataclass

import numpy as np

from edusift.tagging.candidates import MAX_WORDS, Groups, find_spans, full_names
from edusift.tagging.grammar import roles_of
from edusift.tagging.lexicon import Lexicon, Role, Trait, find, shares
from edusift.tagging.network import Network
from edusift.tagging.words import Flags, Floats, Hashes, Integers, Words, among, spellings

_NEIGHBOURS = 6
_DATES = spellings(
    "Monday Tuesday Wednesday Thursday Friday Saturday Sunday January February March April May "
    "June July August September October November December "
    "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidates:
    """The different phrases of some articles, each at its clearest use in `Words.text`."""

    article: Integers
    start: Integers
    end: Integers
    features: Floats
    is_subject: Flags
    """Named in the title, and again and again in the text."""


def describe(words: Words, lexicon: Lexicon, grammar: Network) -> Candidates:
    """Find and describe the candidates of articles whose first line is their title."""
    rows, stems = lexicon.look_up(words)
    roles = roles_of(words, rows, lexicon, grammar)
    traits = shares(lexicon.traits, rows)
    place = (np.arange(len(rows)) - words.bounds[words.article]).astype(np.float32)
    in_title = words.in_first_lines()

    spans = find_spans(words, stems, roles)
    uses = Groups(spans.key, words.article[spans.first])
    # Show a phrase as running text spells it, rather than a heading or the start of a sentence.
    capitals = words.is_capitalised * (0.2 + 0.3 * in_title) + 0.2 * words.is_acronym
    clearest = uses.best(spans.wholeness * (1 - capitals[spans.first]))
    first, last, whole = spans.first[clearest], spans.last[clearest], uses.total(spans.wholeness)

    # Keep likely noun phrases, and single words that are names or established terms.
    is_phrase = (last > first) & ((whole > 0.005) | (uses.count > 1))
    is_name = words.is_capitalised[first] & (roles[Role.NAME, first] > 0.5)
    # "The Department" is capitalised, but names nothing outside its article.
    is_known_name = (traits[first, Trait.CAPITALS] > 0.75) | (traits[first, Trait.FREQUENCY] < 0.55)
    is_name &= is_known_name | in_title[spans.first[uses.first]]
    is_term = _is_term(traits[first]) & (uses.count > 1)
    is_word = (last == first) & (is_name | is_term) & (whole > 0.3)
    is_date = among(words.spelling[first], _DATES) & (is_word | ~words.is_capitalised[last])
    kept = np.flatnonzero((is_phrase | is_word) & ~is_date)

    first, last, clearest, whole = first[kept], last[kept], clearest[kept], whole[kept]
    earliest, latest = spans.first[uses.first[kept]], spans.first[uses.last[kept]]
    count, length = uses.count[kept], last - first + 1
    size = np.diff(words.bounds)[words.article[first]]
    word_count, salience, word_table = _describe_words(words, stems, roles, traits, place, in_title)
    steps = np.arange(MAX_WORDS)[:, None]
    members, is_member = np.minimum(first + steps, last), steps < length
    window = first + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)[:, None]
    is_neighbour = (window < first) | (window > last)
    is_neighbour &= words.article.take(window, mode="clip") == words.article[first]

    columns = [
        # How the article uses the phrase.
        np.log(count),
        count == 1,
        np.log(whole + 0.05),
        whole / count,
        spans.wholeness[clearest],
        count / word_count[first],
        count / word_count[last],
        count / word_count[members].min(axis=0),
        np.log(1 + place[earliest]),
        place[earliest] / size,
        (latest - earliest) / size,
        in_title[earliest],
        np.log(size),
        # What it is made of.
        steps + 1 == length,
        word_table.take(first, axis=1),
        word_table.take(last, axis=1),
        (word_table.take(members, axis=1) * is_member).sum(axis=1) / length,
        roles.take(first, axis=1),
        roles.take(last, axis=1),
        roles[Role.OTHER, members].max(axis=0),
        words.singular[last] != words.spelling[last],
        # What stands around it.
        roles.take(first - 1, axis=1),
        roles.take(last + 1, axis=1),
        shares(lexicon.roles, rows[first - 1]).T[Role.VERB :],
        shares(lexicon.roles, rows[last + 1]).T[Role.VERB :],
        (salience.take(window, mode="clip") * is_neighbour).sum(axis=0),
        words.is_mark[last + 1] & words.is_acronym[last + 2],
        words.is_mark[last + 1] & words.is_mark[first - 1],
        # How the web uses it.
        shares(lexicon.phrase_traits, find(lexicon.phrase_keys, spans.key[clearest])).T,
    ]
    # A name is introduced in full and then shortened: show "Curie" as "Marie Curie".
    introduction = spans.first[uses.best(~in_title[spans.first])[kept]]
    name_first, name_last = full_names(words, roles, introduction)
    is_shortened = (length == 1) & (name_last > name_first) & (name_last - name_first < 3)
    return Candidates(
        article=words.article[first],
        start=words.start[np.where(is_shortened, name_first, first)],
        end=words.end[np.where(is_shortened, name_last, last)],
        features=np.vstack(columns, dtype=np.float32).T,
        is_subject=in_title[earliest] & (whole > 1) & (count >= 3),
    )


def _is_term(traits: Floats) -> Flags:
    """Whether a word is uncommon, and tends to be what a page is about."""
    return (traits[:, Trait.FREQUENCY] < 0.62) & (traits[:, Trait.BURSTINESS] >= 0.2)


def _describe_words(
    words: Words, stems: Hashes, roles: Floats, traits: Floats, place: Floats, in_title: Flags
) -> tuple[Floats, Floats, Floats]:
    """Each word's count in its article, its salience from 0 to 1, and a column that has both."""
    same = Groups(stems, words.article)
    count, earliest = same.count.astype(np.float32)[same.of], same.first[same.of]
    rarity = 1 - traits[:, Trait.FREQUENCY]
    salience = np.log(1 + count) * rarity * (1 - roles[Role.OTHER])
    salience /= np.maximum.reduceat(salience, words.bounds[:-1])[words.article] + 0.001
    table = [
        np.log(count),
        salience,
        np.log(1 + place[earliest]),
        in_title[earliest],
        np.log(same.total(np.reciprocal(5 + place))[same.of] * rarity + 0.001),
        same.total(words.is_capitalised)[same.of] / count,
        traits.T,
        words.is_acronym,
        words.is_compound,
        words.is_possessive,
        np.log(words.end - words.start, dtype=np.float32),
    ]
    return count, salience, np.vstack(table, dtype=np.float32)
