"""Rebuild the light tagger's weights, in about eight minutes on one core.

    pip install -e '.[recipes]' && python -m spacy download en_core_web_sm
    python -m recipes.light_tagger --data DIR

Three parts are learned in turn. The lexicon counts words and phrases over `web` and
`graph_wikispeedia`. The grammar learns each word's role from spaCy's parse of their sentences. The
ranker learns from the keyphrases of `keyphrases_inspec_train` and `keyphrases_duc_dev`.
"""

import argparse
import gzip
import json
import random
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier
from Stemmer import Stemmer

from edusift.tagging.candidates import Groups, find_spans
from edusift.tagging.features import describe
from edusift.tagging.grammar import contexts, roles_of
from edusift.tagging.lexicon import Lexicon, Role, Trait, find, shorten
from edusift.tagging.network import Network
from edusift.tagging.tagger import MAX_TEXT_CHARS, Tagger, join_article
from edusift.tagging.weights import BUNDLED, Weights
from edusift.tagging.words import batches, split_words

MIN_WORD_PAGES = 4
MIN_PHRASE_PAGES = 3
RARE_WORD_PAGES = 20
OPENING_WORDS = 30
GRAMMAR_SENTENCES = 25_000
NEWS_WEIGHT = 2  # There are six abstracts for each news article.
RANKERS = 4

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


def read(data, name):
    with gzip.open(data / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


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

    traits = np.empty((len(keys), len(Trait)))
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


def fit_network(inputs, labels, *, units, penalty, seed=0, sample_weight=None):
    """Fit to standardised inputs, and average the later epochs, which evens out their noise."""
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 0.05
    inputs = (inputs - mean) / spread
    model = MLPClassifier(
        (units,),
        alpha=penalty,
        batch_size=256,
        learning_rate_init=0.004,
        random_state=np.random.RandomState(seed),
    )
    epochs = []
    for _ in range(10):
        model.partial_fit(inputs, labels, classes=np.unique(labels), sample_weight=sample_weight)
        epochs.append([array.copy() for array in (*model.coefs_, *model.intercepts_)])
    hidden, output, hidden_bias, output_bias = (
        np.mean(arrays, axis=0) for arrays in zip(*epochs[3:], strict=True)
    )
    hidden /= spread[:, None]
    # Unused weights decay to subnormal numbers, which are a hundred times slower to multiply.
    hidden[abs(hidden) < 1e-6] = output[abs(output) < 1e-6] = 0
    return Network(hidden, hidden_bias - mean @ hidden, output, output_bias)


def fit_grammar(sentences, parses, lexicon):
    # Some sentences are recased as headings. In ASCII that keeps each character in its place.
    cases = [str.upper, *[str.title] * 3, *[str] * 36]
    recased = [cases[i % len(cases)](s) if s.isascii() else s for i, s in enumerate(sentences)]
    inputs, roles = joined(
        (contexts(words, lexicon.look_up(words)[0], lexicon), roles)
        for words, roles in labelled_words(recased, parses)
    )
    return fit_network(inputs, np.minimum(roles, Role.OTHER), units=32, penalty=1e-4)


def examples(articles, lexicon, grammar):
    """The features of every candidate, and whether it is one of its article's keyphrases."""
    for article in articles:
        words = split_words([join_article(article["text"], article["title"])])
        found, gold = describe(words, lexicon, grammar), set(map(stems, article["keyphrases"]))
        spans = zip(found.start, found.end, strict=True)
        yield found.features, np.array([stems(words.text[a:b]) in gold for a, b in spans], bool)


def fit_ranker(abstracts, news):
    """Fit several networks to `examples`, and lay them side by side as one that averages them."""
    inputs, labels = joined([*abstracts, *news])
    weight = np.ones(len(labels), np.float32)
    weight[sum(len(is_gold) for _, is_gold in abstracts) :] = NEWS_WEIGHT
    networks = [
        fit_network(inputs, labels, units=16, penalty=0.2, seed=seed, sample_weight=weight)
        for seed in range(RANKERS)
    ]
    return Network(
        np.hstack([network.hidden for network in networks]),
        np.hstack([network.hidden_bias for network in networks]),
        np.vstack([network.output for network in networks]) / RANKERS,
        np.mean([network.output_bias for network in networks], axis=0),
    )


def cross_validate(data, weights, folds=4):
    """The tags of each DUC article, from a ranker fitted to no article of its topic."""
    parts = weights.lexicon, weights.grammar
    abstracts = list(examples(read(data, "keyphrases_inspec_train"), *parts))
    articles = read(data, "keyphrases_duc_dev")
    news = list(examples(articles, *parts))
    fold_of = np.unique([article["topic"] for article in articles], return_inverse=True)[1] % folds
    taggers = []
    for fold in range(folds):
        others = [news[index] for index in np.flatnonzero(fold_of != fold)]
        taggers.append(Tagger(replace(weights, ranker=fit_ranker(abstracts, others))))
    return [
        taggers[fold].tag([article["text"]], [article["title"]])[0]
        for article, fold in zip(articles, fold_of, strict=True)
    ]


@cache
def stems(phrase):
    return tuple(Stemmer("porter").stemWords(re.findall(r"\w+", phrase.lower())))


def f1_at_5(tags, articles):
    golds = (set(map(stems, article["keyphrases"])) for article in articles)
    pairs = zip(tags, golds, strict=True)
    return 100 * np.mean([2 * len(set(map(stems, t[:5])) & g) / (5 + len(g)) for t, g in pairs])


def build(data):
    pages = [
        row["text"][:MAX_TEXT_CHARS] for row in read(data, "web") + read(data, "graph_wikispeedia")
    ]
    abstracts, news = read(data, "keyphrases_inspec_train"), read(data, "keyphrases_duc_dev")
    ordinary, covering = choose_sentences(pages + [row["text"] for row in abstracts])
    lexicon = count_words(pages, labelled_words(covering, parse(covering)))
    grammar = fit_grammar(ordinary, parse(ordinary), lexicon)
    lexicon = count_phrases(pages, lexicon, grammar)
    ranker = fit_ranker(*(list(examples(rows, lexicon, grammar)) for rows in (abstracts, news)))
    return Weights(lexicon, grammar, ranker)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--output", type=Path, default=BUNDLED)
    arguments = parser.parse_args()
    build(arguments.data).save(arguments.output)
    print(f"Wrote {Tagger.load(arguments.output).version} to {arguments.output}")


if __name__ == "__main__":
    main()
