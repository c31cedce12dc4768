from itertools import product
from pathlib import Path

import fasttext
import numpy as np
import pytest

from edusift import Scorer
from edusift.scoring.preparation import prepare
from edusift.scoring.sources import DEFAULT_MODEL
from recipes.inputs import read_kinds

ROOT = Path(__file__).parents[2]
CHECKS = read_kinds(ROOT / "benchmarks/written_checks.txt")
TOP, BOTTOM = ["science", "paper", "tutorial"], ["match", "shop", "spam"]


@pytest.fixture(scope="module")
def scorer():
    return Scorer.load()


def test_it_is_a_small_file_that_fasttext_scores_alike(scorer):
    assert DEFAULT_MODEL.stat().st_size <= 10_000_000
    text = CHECKS["club"][0]
    labels, shares = fasttext.load_model(str(DEFAULT_MODEL)).predict(prepare(text), k=-1)
    share = dict(zip(labels, shares, strict=True))
    assert set(share) == {"__label__Low", "__label__Mid", "__label__High"}
    expected = 2 * share["__label__High"] + share["__label__Mid"]
    assert scorer.score([text])[0] == pytest.approx(expected, abs=1e-4)


def test_the_checks_are_not_trained_on():
    trained = (ROOT / "recipes/written_samples.txt").read_text(encoding="utf-8")
    assert not [text for texts in CHECKS.values() for text in texts if text[:60] in trained]


@pytest.mark.parametrize(("upper", "lower"), [*product(TOP, ["club"]), *product(["club"], BOTTOM)])
def test_kinds_of_text_come_out_in_order(scorer, upper, lower):
    above, below = scorer.score(CHECKS[upper]), scorer.score(CHECKS[lower])
    assert (above[:, None] > below).mean() >= 0.7
    page_above, page_below = scorer.score(["\n".join(CHECKS[kind]) for kind in (upper, lower)])
    assert page_above > page_below


@pytest.mark.parametrize("kind", TOP)
def test_a_page_that_teaches_is_high(scorer, kind):
    assert scorer.score(["\n".join(CHECKS[kind])])[0] >= 1.5


@pytest.mark.parametrize("kind", BOTTOM)
def test_a_page_that_teaches_nothing_is_not_worth_tagging(scorer, kind):
    assert scorer.score(["\n".join(CHECKS[kind])])[0] < 1


def test_empty_text_scores_zero(scorer):
    assert scorer.score(["", " \n"]).tolist() == [0, 0]


@pytest.mark.parametrize(
    "text",
    [
        "Pflanzen wandeln mit Hilfe des Sonnenlichts Wasser und Kohlendioxid in Zucker um.",
        "Les plantes utilisent la lumière du soleil pour transformer l'eau en sucre.",
        "Las plantas usan la luz del sol para convertir el agua en azúcar.",
        "Planten gebruiken zonlicht om water en koolstofdioxide in suiker om te zetten.",
        "Tumbuhan menggunakan cahaya matahari untuk mengubah air menjadi gula.",
        "Растения используют солнечный свет, чтобы превращать воду в сахар.",
        "植物利用阳光把水和二氧化碳变成糖。",
        "تستخدم النباتات ضوء الشمس لتحويل الماء إلى سكر",
    ],
)
def test_another_language_gets_no_score(scorer, text):
    assert np.isnan(scorer.score([text])[0])


@pytest.mark.parametrize(
    "text",
    [
        "Hello",
        "Café au lait",
        "for (int idx = 0; idx < buf_len; idx++) { dst_ptr[idx] = htonl(src_ptr[idx]); }",
        "Okoye 12 3 0\nKowalczyk 9 1 2\nNguyen 7 7 1\nHaraldsen 4 0 0\nAbubakar 2 1 1",
        "v1agra c1alis xxx cheapp pillz freee bonuss clickk",
        "Schrödinger and Poincaré wrote the angle as θ and the wavelength as λ.",
    ],
)
def test_odd_english_gets_a_score(scorer, text):
    assert 0 <= scorer.score([text])[0] <= 2
