import random
from functools import cache

import fasttext
import pytest

TOPICS = (
    "cell energy theorem proof lesson équation 数学 наука photosynthesis internationalisation",
    "club history village meeting member annual église 历史 клуб committee",
    "buy cheap sale offer click discount gratuit 免费 скидка 😀",
)
COMMON = [
    "the",
    "a",
    "of",
    "and",
    "to",
    "in",
    "is",
    ",",
    ".",
    "it",
    "I",
    "The",
    "don't",
    "1999",
    "naïve",
]
SMALL = {"dim": 8, "epoch": 5, "lr": 0.5, "bucket": 997, "wordNgrams": 2, "thread": 1, "verbose": 0}


@pytest.fixture(scope="session")
def words():
    return " ".join(TOPICS).split() + COMMON


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    """Train a small real model, once for each set of options, and return its path."""

    @cache
    def train(labels=("High", "Mid", "Low"), label="__label__", quantise=None, **options):
        folder, chance = tmp_path_factory.mktemp("model"), random.Random(0)
        lines = []
        for n in range(max(300, 2 * len(labels))):
            # Labels of unequal frequency make an uneven tree for hierarchical softmax.
            which = n if n < len(labels) else int(chance.random() ** 2 * len(labels))
            pool = TOPICS[which % 3].split() + COMMON + [f"rare{chance.randrange(400)}"]
            lines.append(f"{label}{labels[which]} {' '.join(chance.choices(pool, k=12))}\n")
        (folder / "lines.txt").write_text("".join(lines), encoding="utf-8")
        model = fasttext.train_supervised(str(folder / "lines.txt"), label=label, **SMALL | options)
        if quantise is not None:
            model.quantize(**dict(quantise))
        model.save_model(str(folder / "model.bin"))
        return folder / "model.bin"

    return train


@pytest.fixture(scope="session")
def predict():
    """fastText's own probabilities for a line, by label without the prefix."""
    load = cache(lambda path: fasttext.load_model(str(path)))

    def predict(path, line):
        (labels,), (probabilities,) = load(path).predict([line], k=-1)
        names = (label.removeprefix("__label__") for label in labels)
        return dict(zip(names, map(float, probabilities), strict=True))

    return predict
