import pytest

from edusift.tagging.distinct import distinct, stemmer_for


def kept(phrases, text="", language="en"):
    return list(distinct(phrases, text, stemmer_for(language)))


@pytest.mark.parametrize(
    "pair",
    [
        ("Food Safety", "food safety"),
        ("solar eclipses", "solar eclipse"),
        ("gifted children", "gifted child"),
        ("AI", "artificial intelligence"),
        ("GPUs", "graphics processing unit"),
        ("U.S. economy", "United States economy"),
        ("FBI", "Federal Bureau of Investigation"),
        ("Blair", "Tony Blair"),
        ("TimeWarner", "Time Warner"),
        ("TimeWarner", "Time Warner profit"),
        ("e-mail filters", "email filter"),
        ("Alzheimer's disease", "Alzheimer disease"),
        ("speed of light", "light speed"),
        ("量子计算", "量子计算机"),
    ],
)
def test_the_better_of_two_that_mean_the_same_is_kept(pair):
    assert kept(pair) == [pair[0]]
    assert kept(reversed(pair)) == [pair[1]]


@pytest.mark.parametrize(
    "pair",
    [
        ("solar eclipse", "lunar eclipse"),
        ("art", "artificial intelligence"),
        ("machine learning", "modern languages"),
        ("C++", "C#"),
        ("量子计算", "量子纠缠"),
    ],
)
def test_phrases_that_only_look_alike_are_both_kept(pair):
    assert kept(pair) == list(pair)


def test_an_acronym_that_the_article_defines_need_not_be_initials():
    phrases = ["tuberculosis", "TB"]
    assert kept(phrases) == phrases
    assert kept(phrases, "Cases of tuberculosis (TB) rose.") == ["tuberculosis"]


def test_inflections_follow_the_language():
    assert kept(["чёрная дыра", "чёрные дыры"], language="ru") == ["чёрная дыра"]
