import multiprocessing
import pickle
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edusift import Scorer
from edusift.errors import ModelError
from edusift.scoring.card import Card, stamp


@pytest.fixture(scope="module")
def scorer(train):
    return Scorer.load(train())


@pytest.fixture(scope="module")
def corpus(words):
    """Several chunks' worth."""
    chance = random.Random(2)
    return [" ".join(chance.choices(words, k=chance.randrange(900))) for _ in range(1200)]


def test_scores_run_from_low_to_high_and_stay_in_range(scorer):
    high, mid, low = scorer.score(["cell theorem " * 50, "club village " * 50, "buy cheap " * 50])
    assert 2 >= high > 1.9 > mid > 0.1 > low >= 0


def test_one_against_all_is_clamped(train):
    scorer = Scorer.load(train(loss="ova"), weights={"High": 1, "Mid": 1, "Low": 1})
    texts = ["cell club", "cell buy", "club buy", "the"]
    sums = scorer.probabilities(texts).sum(axis=1)
    assert sums.max() > 1
    assert scorer.score(texts) == pytest.approx(np.minimum(sums, 1))


def test_markers_in_text_neither_cut_it_nor_label_it(scorer):
    plain, *marked = scorer.score(
        ["buy cell proof", "buy </s> cell proof", "buy\0cell\nproof", "buy __label__Low cell proof"]
    )
    assert marked == [plain] * 3
    assert scorer.score(["a\udc80b cell"]) == scorer.score(["a\ufffdb cell"])


def test_no_texts_give_no_scores(scorer):
    assert scorer.score([]).shape == (0,)
    assert scorer.probabilities([]).shape == (0, 3)


def test_wrong_arguments_are_named(scorer):
    with pytest.raises(TypeError, match="list of texts"):
        scorer.score("one text")
    with pytest.raises(TypeError, match="Text 1 is NoneType"):
        scorer.score(["fine", None])
    with pytest.raises(ValueError, match="at least 1"):
        scorer.score(["fine"], threads=0)


@pytest.mark.parametrize("offsets", [[], [0, 5], [-1, 2], [3, 1]])
def test_offsets_outside_the_data_are_refused(scorer, offsets):
    with pytest.raises(ValueError, match="offsets"):
        scorer.score_utf8(np.zeros(4, np.uint8), np.array(offsets, np.int64))


def test_a_slice_of_an_arrow_buffer(scorer):
    data = np.frombuffer(b"skipcell proofbuy", np.uint8)
    scores = scorer.score_utf8(data, np.array([4, 14, 14, 17], np.int32))
    assert scores.tolist() == scorer.score(["cell proof", "", "buy"]).tolist()


def test_a_score_is_the_same_in_any_batch_and_on_any_thread(scorer, corpus):
    alone = [scorer.score([text])[0] for text in corpus]
    with ThreadPoolExecutor(3) as pool:
        for scores in pool.map(lambda threads: scorer.score(corpus, threads), (1, 3, None)):
            assert scores.tolist() == alone


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_other_processes_give_the_same_scores(scorer, corpus, method):
    expected = scorer.score(corpus, 2)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply(scorer.score, (corpus, 2)).tolist() == expected.tolist()


def test_a_pickle_is_small_and_notices_another_model(train, tmp_path):
    path = shutil.copy(train(), tmp_path / "model.bin")
    pickled = pickle.dumps(Scorer.load(path, weights={"Mid": 3}))
    assert len(pickled) < 500
    assert pickle.loads(pickled).weights == {"High": 0, "Mid": 3, "Low": 0}
    shutil.copy(train(epoch=6), path)
    with pytest.raises(ModelError, match="has changed"):
        pickle.loads(pickled)


def test_weights_of_the_users_own(train):
    scorer = Scorer.load(train(labels=("a", "b", "c")), weights={"__label__a": 5, "c": -1})
    by_label = dict(zip(scorer.labels, scorer.probabilities(["cell buy"])[0], strict=True))
    assert scorer.score(["cell buy"])[0] == pytest.approx(5 * by_label["a"] - by_label["c"])
    assert scorer.score_range == (-1, 5)


@pytest.mark.parametrize(
    ("weights", "message"),
    [(None, "'a', 'b'.*--weights a=1"), ({"z": 1}, "no label 'z'"), ({"a": np.nan}, "finite")],
)
def test_weights_that_cannot_be_used(train, weights, message):
    with pytest.raises(ModelError, match=message):
        Scorer.load(train(labels=("a", "b", "c")), weights=weights)


def test_the_version_names_content_weights_and_preparation(scorer, train, tmp_path):
    assert Scorer.load(shutil.copy(train(), tmp_path / "moved.ftz")).version == scorer.version
    assert Scorer.load(train(), weights={"High": 2, "Mid": 1}).version == scorer.version
    stamp(train(), Card(weights=scorer.weights), tmp_path / "prepared.bin")
    others = (
        Scorer.load(train(epoch=6)),
        Scorer.load(train(), weights={"High": 1}),
        Scorer.load(tmp_path / "prepared.bin"),
    )
    assert len({scorer.version, *(other.version for other in others)}) == 4


def test_scoring_imports_neither_numba_nor_fasttext():
    code = (
        "import sys, edusift; edusift.Scorer.load().score(['Cells divide.']);"
        "print([name for name in ('numba', 'fasttext', 'pyarrow') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
