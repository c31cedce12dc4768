import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edusift import Scorer
from edusift.corpus import distribution, selection
from edusift.corpus.selection import ROW, Verdict, keep_top


def ids(rows):
    return [row["id"] for row in rows]


@given(
    st.lists(st.tuples(st.sampled_from([0, 0.5, 1.25, 2]), st.integers(1, 50)), max_size=30),
    st.integers(1, 100),
    st.booleans(),
)
def test_the_top_share_equals_that_of_a_stable_sort(documents, percent, by_text):
    rows = np.array([(score, size, Verdict.KEPT) for score, size in documents], ROW)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "_CHUNK_ROWS", 4)
        patch.setattr(distribution, "_MERGE_AFTER_ROWS", 6)
        keep_top(rows, Fraction(percent, 100), by_text=by_text)
    weights = [size if by_text else 1 for _, size in documents]
    left, expected = math.ceil(Fraction(percent, 100) * sum(weights)), set()
    for row in sorted(range(len(documents)), key=lambda row: -documents[row][0]):
        if left > 0:
            expected.add(row)
        left -= weights[row]
    assert set(np.flatnonzero(rows["verdict"] == Verdict.KEPT)) == expected


def test_the_top_share_spans_all_shards_and_counts_add_up(edusift, save, load, pages, german):
    save("in/a.jsonl", [*pages(500, repeats=10), "{bad"])
    save("in/b.jsonl", [{"id": "de", "text": german}, *pages(200, start=500)])
    edusift("score in -o scored", status=3)
    scored = load("scored/a.jsonl") + load("scored/b.jsonl")[1:]
    best = sorted(scored, key=lambda row: -row["edu_score"])[:70]

    counts = edusift("filter in -o kept --top 10% --json", status=3).json
    assert load("kept/a.jsonl") + load("kept/b.jsonl") == sorted(best, key=lambda row: row["id"])
    assert [counts[key] for key in ("read", "written", "filtered", "rejected")] == [702, 70, 631, 1]
    assert (counts["unscored"], counts["lowest_kept"]) == (1, best[-1]["edu_score"])
    assert ids(load("kept.unscored/b.jsonl")) == ["de"]
    assert edusift("filter in -o kept --top 10% --json", status=3).json["skipped"] == 2


def test_the_top_share_of_text_goes_by_bytes(edusift, save, load):
    sizes = {"a": 10, "b": 30, "c": 60}
    save("in.jsonl", [{"id": i, "text": "x" * n, "quality": -n} for i, n in sizes.items()])
    edusift("filter in.jsonl -o out.jsonl --top 20% --by text --score-field quality")
    assert load("out.jsonl") == load("in.jsonl")[:2]


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
def test_a_threshold_means_the_same_before_and_after_scoring(edusift, save, load, pages, ending):
    save("in.jsonl", pages(21))
    edusift(f"score in.jsonl -o scored.{ending}")
    edusift("score in.jsonl -o reference.jsonl")
    middle = sorted(row["edu_score"] for row in load("reference.jsonl"))[10]
    for name, reused in (("in.jsonl", 0), (f"scored.{ending}", 21)):
        counts = edusift(f"filter {name} -o a.jsonl --min-score {middle} --overwrite --json").json
        assert (counts["written"], counts["reused"]) == (11, reused)


def test_only_the_same_models_scores_are_reused(edusift, save, load):
    models = {"ours": Scorer.load().version, "theirs": "another", "unknown": None}
    save(
        "in.jsonl",
        [{"id": i, "text": "", "edu_score": 2, "edu_model": m} for i, m in models.items()],
    )
    result = edusift("filter in.jsonl -o out.jsonl --min-score 1")
    assert ids(load("out.jsonl")) == ["ours"]
    assert "Scored 2 rows again" in result.err


def test_dropped_rows_are_kept_aside_with_their_reason(edusift, save, load, pages, german):
    first, second = pages(2)
    save("a.jsonl", [first, {"id": "de", "text": german}])
    save("b.jsonl", [first | {"id": "copy"}, second, {"id": "empty", "text": ""}])
    edusift("filter a.jsonl b.jsonl -o out.jsonl --min-score 0.000001 --dedupe --dropped no.jsonl")
    assert ids(load("out.jsonl")) == [0, 1]
    assert {row["id"]: row["edu_dropped"] for row in load("no.jsonl")} == {
        "de": "unscored",
        "copy": "duplicate",
        "empty": "low_score",
    }


def test_duplicates_are_found_across_blocks_and_processes(edusift, save, load, pages, monkeypatch):
    monkeypatch.setattr("edusift.corpus.cores._SLOW_BYTES_WORTH_PROCESSES", 0)
    save("in.jsonl", pages(300, repeats=10) * 2)
    edusift("filter in.jsonl -o out.jsonl --dedupe --workers 2")
    assert ids(load("out.jsonl")) == list(range(300))


@pytest.mark.parametrize(("languages", "kept"), [("en", ["en"]), ("DE,zh", ["de", "zh"])])
def test_languages_are_kept_as_asked(edusift, save, load, german, languages, kept):
    texts = {
        "en": "Photosynthesis converts light energy into chemical energy inside chloroplasts.",
        "de": german,
        "zh": "光合作用是植物利用光能把二氧化碳和水转化为有机物并释放氧气的过程。",
    }
    save("in.jsonl", [{"id": language, "text": text} for language, text in texts.items()])
    edusift(f"filter in.jsonl -o out.jsonl --languages {languages}")
    assert ids(load("out.jsonl")) == kept


def test_a_cut_off_shard_fails_alone_and_is_no_part_of_the_top(edusift, save, load, pages):
    save("in/a.jsonl", pages(10))
    Path("in/b.jsonl").write_text('{"text": "whole"}\n{"text": "half a ro')
    assert "in/b.jsonl is cut off" in edusift("filter in -o out --top 50%", status=1).err
    assert (len(load("out/a.jsonl")), Path("out/b.jsonl").exists()) == (5, False)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("", 2, "Say what to keep"),
        ("--top 10", 2, "such as 10%"),
        ("--top 10% --min-score 1", 2, "not both"),
        ("--top 10% --shard 0/2", 2, "need every input"),
        ("--languages english", 2, "not a known language"),
        ("--top 10% --score-field quality", 1, "no field 'quality'"),
        ("--top 10% --score-field grade", 1, "line 1: 'grade' is '1,5', not a number"),
    ],
)
def test_a_wrong_request_names_its_cause(edusift, save, arguments, status, cause):
    save("in.jsonl", [{"text": "a", "grade": "1,5"}])
    assert cause in edusift(f"filter in.jsonl -o out {arguments}", status).err
