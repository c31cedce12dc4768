import math
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edusift import Scorer
from edusift.scoring.card import Card, LanguageRule, stamp
from edusift.scoring.preparation import prepare


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Hello,\n  WORLD!", "hello , world !"),
        ("It’s “ÉCOLE” — Привет", 'it \' s " école " - привет'),
        ("In 1999, H2O cost $3.50", "in 0000 , h0o cost $ 0 . 00"),
        ("数学是科学。ok", "数 学 是 科 学 。 ok"),
        ("soft\xadhyphen\xa0and\0nul", "softhyphen and nul"),
        ("ＦＵＬＬ😀width", "full ¤ width"),
        ("a </s> __label__x", "a < / s > _ _ label _ _ x"),
        ("lone\ud800half", "lone \ufffd half"),
        (" \n\u200b", ""),
    ],
)
def test_released_models_rely_on_these_lines(text, line):
    assert prepare(text) == line


@given(st.text(st.characters(exclude_categories=())))
def test_a_prepared_line_is_safe_to_train_on(text):
    line = prepare(text)
    assert line == " ".join(line.split())
    assert not any(bad in line for bad in ("\0", "</s>", "__label__"))


def test_every_character_that_python_calls_space_is_blank(train):
    spaces = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).isspace()]
    assert not Scorer.load(train()).score([*spaces, "".join(spaces), ""]).any()


@pytest.fixture(scope="module")
def scorer(train, tmp_path_factory):
    rule = LanguageRule(
        min_words=4,
        min_known_share=0.5,
        min_foreign_share=0.3,
        known_words=("the", "cell", "divides", "café"),
        foreign_words=("le", "la", "club"),
    )
    path = tmp_path_factory.mktemp("rule") / "ours.bin"
    stamp(train(), Card(weights={"High": 2, "Mid": 1}, language=rule), path)
    return Scorer.load(path)


@pytest.mark.parametrize(
    ("text", "counts", "scored"),
    [
        ("The cell divides — 42 times ©.", [4, 3, 0], True),
        ("Le club de la ville", [5, 0, 3], False),
        ("Клетка делится на две", [4, 0, 4], False),
        ("细胞分裂", [4, 0, 4], False),
        ("Le club", [2, 0, 2], True),
        ("Smith 12 Jones 15 Patel 9 Okafor 3", [4, 0, 0], True),
        ("café " * 700, [700, 700, 0], True),
    ],
)
def test_the_language_rule(scorer, text, counts, scored):
    assert scorer.word_counts([text]).tolist() == [counts]
    assert math.isnan(scorer.score([text])[0]) != scored
    assert (scorer.explain(text).score is not None) == scored


def test_the_word_lists_do_not_change_probabilities(scorer, train):
    text = "the cell divides le club café"
    assert scorer.probabilities([text]) == pytest.approx(Scorer.load(train()).probabilities([text]))
