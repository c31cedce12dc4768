"""The kernel against fastText itself."""

import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edusift import Scorer
from edusift.scoring.card import Card, stamp
from edusift.scoring.preparation import prepare

MANY = tuple(f"c{n}" for n in range(260))
SUBWORDS = {"minn": 3, "maxn": 6}
SHAPES = {
    "words alone": {"wordNgrams": 1},
    "bigrams": {},
    "4-grams": {"wordNgrams": 4},
    "subwords": SUBWORDS,
    "single characters": {"minn": 1, "maxn": 2, "wordNgrams": 1},
    "one bucket": {"bucket": 1, **SUBWORDS},
    "no end of line": {"minCount": 10_000, **SUBWORDS},
    "one label": {"labels": ("only",)},
    "seven labels": {"labels": MANY[:7]},
    "more labels than dim": {"labels": MANY[:20], **SUBWORDS},
    "another label prefix": {"label": "@"},
    "hierarchical": {"loss": "hs", **SUBWORDS},
    "hierarchical, deep": {"loss": "hs", "labels": MANY[:40]},
    "one against all": {"loss": "ova", "labels": MANY[:5]},
    "negative sampling": {"loss": "ns"},
    "quantised": {"quantise": (), **SUBWORDS},
    "quantised unevenly, with norms": {"quantise": (("dsub", 3), ("qnorm", True))},
    "pruned": {"quantise": (("cutoff", 400), ("qnorm", True)), **SUBWORDS},
    "quantised output": {"labels": MANY, "quantise": (("qout", True), ("qnorm", True))},
}
AWKWARD = [
    *" \t\n\r\v\f\0\x1c\x85\xa0\u2028\u3000",
    *("</s>", "<", ">", "__label__High", "__label__new", "__label_", "@High", "x" * 70),
]


def texts(words):
    pieces = st.sampled_from(words) | st.sampled_from(AWKWARD) | st.text(max_size=20)
    return st.lists(st.tuples(pieces, st.sampled_from([" ", " ", ""])), max_size=40).map(
        lambda pairs: "".join(piece + gap for piece, gap in pairs)
    )


def as_line(text):
    """fastText would stop at a newline or a `</s>`, where we go on."""
    return " ".join(token for token in re.split("[ \t\n\r\v\f\0]", text) if token != "</s>")


def assert_agree(scorer, text, expected):
    ours = dict(zip(scorer.labels, scorer.probabilities([text])[0], strict=True))
    if expected:  # fastText answers nothing for a line with no rows, and omits tiny leaves.
        assert ours == pytest.approx({label: expected.get(label, 0) for label in ours}, abs=1e-4)


def load(path, options):
    first = options.get("label", "") + options.get("labels", ["High"])[0]
    return Scorer.load(path, weights={first: 1})


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=40)
@given(data=st.data())
def test_probabilities_are_fasttexts(train, predict, words, shape, data):
    path, text = train(**SHAPES[shape]), data.draw(texts(words))
    assert_agree(load(path, SHAPES[shape]), text, predict(path, as_line(text)))


@pytest.mark.parametrize("shape", ["bigrams", "4-grams", "subwords", "more labels than dim"])
def test_long_texts_and_giant_tokens_cross_batches_unharmed(train, predict, words, shape):
    path, chance = train(**SHAPES[shape]), random.Random(1)
    scorer = load(path, SHAPES[shape])
    pool = [*words, *AWKWARD, "unheardof", "字" * 30]
    long = [" ".join(chance.choices(pool, k=length)) for length in range(250, 1500, 37)]
    for text in (*long, "a " * 3000, "cell " + "数学" * 1000 + " buy", " " * 5000 + "cell"):
        assert_agree(scorer, text, predict(path, as_line(text)))


def test_every_alignment_and_length_of_a_token(train, predict):
    path = train(**SUBWORDS)
    scorer = Scorer.load(path)
    for length in range(1, 135):
        text = f"{('internationalisation' * 7)[:length]} unknown cell"
        assert_agree(scorer, text, predict(path, text))


@pytest.fixture(scope="module")
def stamped(train, tmp_path_factory):
    path = tmp_path_factory.mktemp("stamped") / "ours.bin"
    stamp(train(**SUBWORDS), Card(weights={"High": 2, "Mid": 1}), path)
    return path


@given(data=st.data())
def test_our_models_score_what_stock_fasttext_makes_of_prepared_text(stamped, predict, words, data):
    text = data.draw(texts(words))
    assert_agree(Scorer.load(stamped), text, predict(stamped, prepare(text)))


@given(data=st.data())
def test_dclm_shape_gives_its_authors_score(train, predict, words, data):
    path, text = train(labels=("hq", "cc")), data.draw(texts(words))
    line = as_line(" ".join(text.strip().splitlines()))
    tokens = [token for token in line.split(" ") if token and not token.startswith("__label__")]
    expected = predict(path, line)["hq"] if tokens else 0
    assert Scorer.load(path).score([text])[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("options", [{}, {"quantise": ()}, {"loss": "hs"}])
def test_textbook_quality_shape_gives_its_authors_score(train, predict, options):
    path = train(labels=("Low", "Mid", "High", ""), **options)
    text = "The cell\n\n\nis a lesson in energy.\nBuy cheap"
    found = predict(path, re.sub("\n+", " ", text))
    expected = found.get("Mid", 0) + 2 * found.get("High", 0)
    assert Scorer.load(path).score([text])[0] == pytest.approx(expected, abs=1e-4)


@given(st.lists(st.binary(max_size=100), max_size=5))
def test_any_bytes_are_safe_and_texts_do_not_leak_into_each_other(train, stamped, pieces):
    def score(scorer, pieces):
        data = np.frombuffer(b"".join(pieces), np.uint8)
        return scorer.score_utf8(data, np.cumsum([0, *map(len, pieces)])).tolist()

    for scorer in (Scorer.load(train(**SUBWORDS)), Scorer.load(stamped)):
        together = score(scorer, pieces)
        assert together == [score(scorer, [piece])[0] for piece in pieces]
        assert all(0 <= value <= 2 for value in together)
