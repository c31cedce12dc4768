import json

import fasttext
import numpy as np
import pytest
from typer.testing import CliRunner

from edusift import Scorer
from edusift.errors import FileError, UsageError
from edusift_producers.cli import app

TEXT = "the cell theorem __label__x the cell \xa0 is unheardof buy"


def test_each_share_of_the_logits_is_what_fasttexts_matrices_give(train):
    path = train(minn=3, maxn=6, wordNgrams=1)
    model = fasttext.load_model(str(path))
    output = model.get_output_matrix() - model.get_output_matrix().mean(axis=0)
    tokens = [token for token in TEXT.split(" ") if token != "__label__x"]
    rows = {token: model.get_subwords(token)[1] for token in tokens}
    total = sum(len(rows[token]) for token in tokens) + 1

    explanation = Scorer.load(path).explain(TEXT, top=None)
    moves = (*explanation.raised, *explanation.lowered)
    assert {move.text: move.count for move in moves} == {t: tokens.count(t) for t in tokens}
    for move in moves:
        summed = model.get_input_matrix()[rows[move.text]].sum(axis=0) * move.count
        assert move.logits == pytest.approx(output @ summed / total, abs=1e-5)


@pytest.mark.parametrize("options", [{}, {"wordNgrams": 4}, {"loss": "hs"}, {"loss": "ova"}])
def test_words_and_phrases_account_for_all_but_the_end_of_the_text(train, options):
    scorer = Scorer.load(train(**options))
    long = scorer.explain(f"{TEXT} " * 200, top=None)
    assert {"cell", "the cell", "theorem the"} <= {m.text for m in (*long.raised, *long.lowered)}
    assert np.abs(long.logits).max() > 0.5
    assert np.abs(long.other_logits).max() < 0.01
    assert abs(long.other_effect) < 0.02


def test_the_strongest_come_first_and_everything_adds_up(train):
    explanation = Scorer.load(train()).explain("cell cell cell and the buy buy offer", top=1)
    (raised,), (lowered,) = explanation.raised, explanation.lowered
    assert (raised.text, raised.count, lowered.text) == ("cell", 3, "buy")
    effects = raised.effect + lowered.effect + explanation.other_effect
    assert explanation.neutral_score + effects == pytest.approx(explanation.score)


def test_a_blank_text_has_nothing_to_explain(train):
    explanation = Scorer.load(train()).explain(" ")
    assert (explanation.score, explanation.raised, explanation.lowered) == (0, (), ())


@pytest.fixture
def run(train, tmp_path):
    rows = [{"id": "a", "text": "cell \x1b[31m [bold]"}, {"id": 7, "text": "buy cheap"}]
    (tmp_path / "rows.jsonl").write_text("oops\n" + "".join(json.dumps(r) + "\n" for r in rows))

    def run(*arguments):
        arguments = [a.replace("FILE", str(tmp_path / "rows.jsonl")) for a in arguments]
        command = ["explain", "--model", str(train()), *arguments]
        return CliRunner().invoke(app, command, catch_exceptions=False)

    return run


def test_the_command_shows_a_table_of_harmless_text(run):
    result = run("FILE", "--limit", "1")
    assert "a: cell" in result.stdout
    assert "cell \ufffd[31m [bold]" in result.stdout
    assert "\x1b" not in result.stdout
    assert "line 1" in result.stderr
    assert "--limit" in result.stderr


def test_the_command_gives_json_for_an_id_or_a_text(run, train):
    (by_id,) = json.loads(run("FILE", "--id", "7", "--json").stdout)
    (by_text,) = json.loads(run("--text", "buy cheap", "--json").stdout)
    assert by_id == by_text | {"id": "7"}
    assert by_id["score"] == Scorer.load(train()).score(["buy cheap"])[0]
    assert {"buy", "cheap"} <= {move["text"] for move in by_id["lowered"]}


def test_the_command_says_what_it_lacks(run):
    with pytest.raises(UsageError, match="--text"):
        run()
    with pytest.raises(FileError, match="no document with the id or URL 'z'"):
        run("FILE", "--id", "z")
