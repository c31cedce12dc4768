import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edusift.tagging.candidates import Groups
from edusift.tagging.words import MAX_BATCH_CHARS, batches, spellings, split_words

TEXTS = st.lists(st.text("aAsS1 .,-'’+#&/é\n量\ud800", max_size=30), min_size=1, max_size=4)


def pieces(words, article=0):
    spans = zip(words.start, words.end, words.article, strict=True)
    return [words.text[start:end] for start, end, at in spans if at == article]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("high-speed rail, then", "high-speed rail , then"),
        ("C++ and C# on Node.js.", "C++ and C# on Node.js ."),
        ("the U.S. Navy", "the U.S. Navy"),
        ("TCP/IP and/or AT&T", "TCP/IP and / or AT&T"),
        ("the end.Next came", "the end . Next came"),
        ("Alzheimer’s disease, Bayes' theorem", "Alzheimer disease , Bayes theorem"),
        ("10,000 cafe\u0301s", "10,000 cafe\u0301s"),
    ],
)
def test_marks_stay_inside_the_words_they_belong_to(text, expected):
    assert [piece for piece in pieces(split_words([text])) if piece != "\n"] == expected.split()


def test_a_spelling_ignores_case_and_place_but_not_letters():
    first, other, again, reordered = spellings("École écoles ÉCOLE éolce")
    assert first == again
    assert len({first, other, reordered}) == 3


@given(TEXTS)
def test_a_text_splits_the_same_whatever_its_neighbours(texts):
    together = split_words(texts)
    for index, text in enumerate(texts):
        alone = split_words([text])
        assert pieces(together, index) == pieces(alone)
        assert (together.spelling[together.article == index] == alone.spelling).all()


@given(st.lists(st.sampled_from([0, 1, 20_000, MAX_BATCH_CHARS - 1]), max_size=6))
def test_batches_keep_every_text_and_can_be_split(sizes):
    texts = ["x" * size for size in sizes]
    groups = list(batches(texts))
    assert [text for group in groups for text in group] == texts
    assert sum((~split_words(group).is_mark).sum() for group in groups) == np.count_nonzero(sizes)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2), st.sampled_from([0, 0.5, 1]))))
def test_groups_agree_with_a_dictionary(rows):
    expected = {}
    for index, (key, article, _) in enumerate(rows):
        expected.setdefault((key, article), []).append(index)
    keys, articles, values = np.array(rows).reshape(-1, 3).T
    groups = Groups(spellings("a b c d")[keys.astype(int)], articles.astype(int))
    assert len(groups.count) == len(expected)
    for members in expected.values():
        (group,) = set(groups.of[members])
        assert (groups.first[group], groups.last[group]) == (members[0], members[-1])
        assert groups.total(values)[group] == values[members].sum()
        assert groups.best(values)[group] == max(members, key=values.__getitem__)
