"""The parts of the light tagger that are counted over plain pages: see `recipes.light_tagger`."""

import random
import re
from collections import Counter
from dataclasses import replace

import numpy as np
from Stemmer import Stemmer

from edusift.tagging.candidates import Groups, find_spans
from edusift.tagging.grammar import roles_of
from edusift.tagging.lexicon import Lexicon, Role, Trait, find, shorten
from edusift.tagging.words import batches, split_words

MIN_WORD_PAGES = 4
MIN_PHRASE_PAGES = 3
RARE_WORD_PAGES = 20
OPENING_WORDS = 30
GRAMMAR_SENTENCES = 25_000

ROLE_BY_TAG = {
    "TO": Role.MODAL,
    "MD": Role.MODAL,
    "DT": Role.DETERMINER,
    "PRP$": Role.DETERMINER,
    "VBG": Role.GERUND,
    "VBN": Role.PARTICIPLE,
}
ROLE_BY_PART_OF_SPEECH = {
    "NOUN": Role.NOUN,
    "PROPN": Role.NAME,
    "NUM": Role.NUMBER,
    "VERB": Role.VERB,
    "AUX": Role.AUXILIARY,
    "ADP": Role.PREPOSITION,
    "PRON": Role.PRONOUN,
    "CCONJ": Role.CONJUNCTION,
    "PUNCT": Role.MARK,
    "SPACE": Role.MARK,
}
MODIFIER_BY_PART_OF_SPEECH = {
    "NOUN": Role.NOUN_MODIFIER,
    "PROPN": Role.NAME_MODIFIER,
    "ADJ": Role.ADJECTIVE,
    "VERB": Role.ADJECTIVE,
}


def choose_sentences(pages):
    """Ordinary sentences to fit the grammar, and others that show each word a few times."""
    pieces = (s for page in pages for s in re.split(r"(?<=[a-z]{2}[.?!]) +(?=[A-Z])|\n", page))
    sentences = sorted({s for s in pieces if 40 < len(s) < 300 and s[-1] in ".?!"})
    random.Random(0).shuffle(sentences)
    word = re.compile("[a-z-]+")
    page_counts = Counter(w for page in pages for w in set(word.findall(page.lower())))
    seen, covering = Counter(), []
    for sentence in sentences[GRAMMAR_SENTENCES:]:
        words = word.findall(sentence.lower())
        wanted = [w for w in words if page_counts[w] >= MIN_WORD_PAGES and seen[w] < 12]
        if sum(1 / (1 + seen[w]) for w in wanted) >= len(words) / 30:
            covering.append(sentence)
            seen.update(words)
    return sentences[:GRAMMAR_SENTENCES], covering


def parse(sentences):
    """For each sentence, the role that spaCy gives the word of each character."""
    import spacy  # The benchmark imports this module and needs no parser.

    def role(token):
        modifies = token.dep_ in ("compound", "amod", "nmod", "poss") and token.head.i > token.i
        if modifies and token.pos_ in MODIFIER_BY_PART_OF_SPEECH:
            return MODIFIER_BY_PART_OF_SPEECH[token.pos_]
        return ROLE_BY_TAG.get(token.tag_, ROLE_BY_PART_OF_SPEECH.get(token.pos_, Role.OTHER))

    parser = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer"])
    return [
        np.repeat([role(t) for t in parsed], [len(t.text_with_ws) for t in parsed]).astype(np.uint8)
        for parsed in parser.pipe(sentences, batch_size=64)
    ]


def labelled_words(sentences, parses):
    """Yield the words of each batch, with their roles."""
    parses = iter(parses)
    for batch in batches(sentences):
        words = split_words(batch)
        roles = np.full(len(words.text), Role.MARK, np.uint8)
        roles[np.array(list(words.text)) != "\n"] = np.concatenate([next(parses) for _ in batch])
        yield words, roles[words.end - 1]


def joined(parts):
    """Join each column of some tuples of arrays."""
    return map(np.concatenate, zip(*parts, strict=True))


def page_uses(hashes, places, words):
    """For each key and page that uses it: whether the page repeats it, and opens with it."""
    uses = Groups(hashes, words.article[places])
    first = places[uses.first]
    is_leading = first - words.bounds[words.article[first]] < OPENING_WORDS
    return hashes[uses.first], uses.count > 1, is_leading


def count_traits(uses, min_pages, most_pages):
    """Sorted keys, after one for whatever is missing, with their page counts and traits."""
    hashes, is_repeated, is_leading = joined(uses)
    keys, pages = np.unique(shorten(hashes), return_counts=True)
    keys, pages = np.r_[np.uint32(0), keys[pages >= min_pages]], np.r_[0, pages[pages >= min_pages]]
    rows = find(keys, hashes)
    traits = [
        np.log(pages.clip(1)) / np.log(most_pages),
        (np.bincount(rows, is_repeated * (rows > 0)) + 0.6) / (pages + 3),
        (np.bincount(rows, is_leading * (rows > 0)) + 0.3) / (pages + 3),
    ]
    return keys, pages, np.column_stack(traits)


def to_bytes(shares, steps):
    """Round to a few steps, which is exact enough and compresses well."""
    return (np.round(shares * steps) * (255 // steps)).astype(np.uint8)


def count_words(pages, labelled):
    """A lexicon of words, with no phrases yet."""
    uses, capitals, spelt = [], [], {}
    for words in map(split_words, batches(pages)):
        uses.append(page_uses(words.spelling, np.arange(len(words.start)), words))
        in_sentence = ~np.roll(words.is_mark, 1)
        capitals.append((words.spelling[in_sentence], words.is_capitalised[in_sentence]))
        for key, at in zip(*np.unique(shorten(words.spelling), return_index=True), strict=True):
            if key not in spelt:
                spelt[key] = words.text[words.start[at] : words.end[at]].lower(), words.ending[at]
    word_keys, page_counts, word_traits = count_traits(uses, MIN_WORD_PAGES, len(pages))
    texts, word_endings = zip(*(spelt[key] for key in word_keys[1:]), strict=True)

    spelling, ending, role = joined((w.spelling, w.ending, roles) for w, roles in labelled)
    is_rare = page_counts[find(word_keys, spelling)] < RARE_WORD_PAGES
    ending_keys, ending_counts = np.unique(shorten(~ending[is_rare]), return_counts=True)
    keys = np.union1d(word_keys, ending_keys[ending_counts >= 8])
    word_rows = keys.searchsorted(word_keys[1:])

    def count_roles(hashes, roles):
        counts = np.zeros((len(keys), len(Role)))
        np.add.at(counts, (find(keys, hashes), roles), 1)
        return counts

    # A word starts from the roles of rare words that end as it does.
    roles = count_roles(~ending[is_rare], role[is_rare])
    roles += 2 * roles.sum(axis=0) / roles.sum()
    roles /= roles.sum(axis=1, keepdims=True)
    by_ending = roles[find(keys, ~np.array(word_endings))]
    roles[word_rows] = count_roles(spelling, role)[word_rows] + by_ending / 2
    roles /= roles.sum(axis=1, keepdims=True)

    traits = np.zeros((len(keys), len(Trait)))
    traits[:, : Trait.CAPITALS] = word_traits[0]
    traits[word_rows, : Trait.CAPITALS] = word_traits[1:]
    spelling, is_capitalised = joined(capitals)
    rows = find(keys, spelling)
    capitalised, used = (np.bincount(rows, w, len(keys)) for w in (is_capitalised, None))
    traits[:, Trait.CAPITALS] = (capitalised + 0.5) / (used + 1)

    key_by_stem = {}
    stems = np.zeros(len(keys), np.uint32)
    stems[word_rows] = list(
        map(key_by_stem.setdefault, Stemmer("en").stemWords(texts), word_keys[1:])
    )
    return Lexicon(keys, stems, to_bytes(roles, 17), to_bytes(traits, 51), None, None)


def count_phrases(pages, lexicon, grammar):
    uses = []
    for words in map(split_words, batches(pages)):
        rows, stems = lexicon.look_up(words)
        spans = find_spans(words, stems, roles_of(words, rows, lexicon, grammar))
        is_phrase = spans.last > spans.first
        uses.append(page_uses(spans.key[is_phrase], spans.first[is_phrase], words))
    keys, _, traits = count_traits(uses, MIN_PHRASE_PAGES, len(pages))
    return replace(lexicon, phrase_keys=keys, phrase_traits=to_bytes(traits, 51))
