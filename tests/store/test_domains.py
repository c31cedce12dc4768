import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edusift.scoring.tally import Tally
from edusift.store import domains
from edusift.store.collections import Collection

COLLECTION = Collection(name="default", model=None, scorer="v1", top_score=2)


def tally(scores):
    counted = Tally()
    for score in scores:
        counted.count(score, 2)
    return counted


def test_one_lucky_page_does_not_beat_a_hundred_good_ones(store):
    by_host = {
        "lucky.org": tally([2.0]),
        "a.good.co.uk": tally([0.9, 1.5] * 25),
        "b.good.co.uk": tally([0.9, 1.5] * 25 + [None] * 500),
        "foreign.fr": tally([None] * 3),
    }
    with store.write() as db:
        domains.add(db, COLLECTION, by_host)
        good, lucky, foreign = domains.rank(db, COLLECTION)
        assert len(domains.rank(db, COLLECTION, hosts=True)) == 4
    assert (good.domain, good.pages, good.share_high) == ("good.co.uk", 600, 0.5)
    assert good.mean == pytest.approx(1.2)
    assert (lucky.mean, foreign.mean) == (2.0, None)


@given(st.lists(st.floats(0, 2), min_size=1, max_size=50))
def test_an_interval_holds_its_mean(scores):
    low, high = tally(scores).interval(2)
    assert 0 <= low <= sum(scores) / len(scores) + 1e-9
    assert sum(scores) / len(scores) - 1e-9 <= high <= 2


@pytest.mark.parametrize("pages", [2, 10, 100])
def test_intervals_cover_the_true_mean(pages):
    rng = random.Random(0)
    samples = ([2 * rng.betavariate(1, 3) for _ in range(pages)] for _ in range(1000))
    intervals = [tally(sample).interval(2) for sample in samples]
    assert sum(low <= 0.5 <= high for low, high in intervals) >= 940
