import pytest
from hypothesis import given
from hypothesis import strategies as st

from edusift import Scorer
from edusift.crawling.link_model import LinkModel
from edusift.crawling.links import Link
from edusift.documents.urls import normalise_url


def link(path, anchor=""):
    return Link(0, 0, "a.example", f"http://a.example/{path}", anchor=anchor, parents=1)


@pytest.fixture(scope="module")
def scorer():
    return Scorer.load()


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (lambda n: link(f"zorp/{n}"), lambda n: link(f"blick/{n}")),
        (lambda n: link(f"{n}-zorp"), lambda n: link(f"{n}-blick")),
        (lambda n: link(n, "zorp"), lambda n: link(n, "blick")),
    ],
)
def test_folders_path_words_and_anchors_are_learnt_and_saved(scorer, good, bad):
    model = LinkModel(scorer)
    for n in range(10):
        model.learn([good(n), bad(n)], [1, 1], [1.8, 0.2])
    lifts = model.predict([good(99), bad(99)], [1, 1])
    assert lifts[0] > 0.3 > -0.3 > lifts[1]
    assert LinkModel(scorer, model.to_bytes()).predict([good(99), bad(99)], [1, 1]) == lifts


def test_a_link_named_by_the_words_of_good_pages_is_promising(scorer):
    model = LinkModel(scorer)
    model.read([("All about the zorp.", 1.9), ("All about the blick.", 0.1)] * 5)
    good, bad = model.predict([link(1, "Zorp"), link(2, "Blick")], [1, 1])
    assert good > bad + 0.3


@given(st.text(), st.text(), st.floats(0, 2))
def test_any_link_is_expected_to_score_near_the_scale(scorer, path, anchor, score):
    if url := normalise_url(f"http://a.example/{path}"):
        model, odd = LinkModel(scorer), Link(0, 0, "a.example", url, anchor=anchor)
        model.learn([odd], [1], [score])
        assert -1.4 < model.predict([odd], [1])[0] < 1.1
