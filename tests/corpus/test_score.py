import csv
import gzip
import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from edusift import Scorer

EDUSIFT = Path(sys.executable).with_name("edusift")


def visible(folder):
    files = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return sorted(str(path) for path in files if not path.parts[0].startswith("."))


@pytest.mark.parametrize("workers", [1, 3])
def test_a_file_of_many_blocks_keeps_its_order_and_gets_the_scorers_scores(
    edusift, save, load, pages, workers
):
    rows = save("in.jsonl", pages(1000, repeats=12))
    counts = edusift(f"score in.jsonl -o out.jsonl --workers {workers} --json").json
    scorer, scored = Scorer.load(), load("out.jsonl")
    expected = scorer.score([row["text"] for row in rows])
    assert [row.pop("edu_score") for row in scored] == pytest.approx(expected, abs=1e-6)
    assert scored == [row | {"edu_model": scorer.version} for row in rows]
    assert counts["read"] == counts["written"] == 1000
    assert sorted(path.name for path in Path().iterdir()) == ["in.jsonl", "out.jsonl"]


def test_other_fields_pass_through_byte_for_byte_and_old_scores_are_replaced(edusift, save, load):
    line = '{ "n": 1.10, "big": 123456789012345678901234567890, "x": NaN, "text": "caf\\u00e9" }'
    save("in.jsonl", [line, {"edu_score": 9, "text": "", "meta": {"a": 1, "edu_score": 5}}])
    edusift("score in.jsonl -o once.jsonl")
    edusift("score once.jsonl -o other.jsonl --weights Low=5")
    edusift("score other.jsonl -o twice.jsonl")
    assert Path("once.jsonl").read_text().startswith(line[:-1] + ',"edu_score":')
    assert Path("once.jsonl").read_text() == Path("twice.jsonl").read_text()
    old = load("twice.jsonl")[1]
    assert (old["edu_score"], old["meta"]) == (0, {"a": 1, "edu_score": 5})


def test_parquet_keeps_its_types_and_has_a_numeric_score_even_if_all_are_null(edusift, german):
    columns = {
        "text": pa.array([german, None], pa.large_string()),
        "small": pa.array([1, None], pa.int8()),
        "at": pa.array([1, 2], pa.timestamp("ns", "UTC")),
    }
    pq.write_table(pa.table(columns), "in.parquet")
    edusift("score in.parquet -o out.parquet", status=3)
    scored = pq.read_table("out.parquet")
    assert scored.select(list(columns)) == pa.table(columns).slice(0, 1)
    assert (scored["edu_score"].type, scored["edu_score"].to_pylist()) == (pa.float64(), [None])


def test_a_table_keeps_its_cells(edusift):
    Path("in.csv").write_text("id;text;phone\n007;- a list;+44 20\n")
    edusift("score in.csv -o out.csv")
    header, cells = csv.reader(Path("out.csv").read_text().splitlines())
    assert (header[3:], cells[:3]) == (["edu_score", "edu_model"], ["007", "- a list", "+44 20"])


def test_a_folder_mirrors_its_inputs_and_a_bad_shard_stops_no_other(edusift, save, load, pages):
    save("in/a.jsonl", [*pages(2), "{broken", {"title": "no text"}])
    save("in/deep/a.jsonl", [{"text": None}, *pages(3)])
    Path("in/note.txt").write_text("A note.")
    whole = gzip.compress(Path("in/deep/a.jsonl").read_bytes().partition(b"\n")[2])
    Path("in/cut.jsonl.gz").write_bytes(whole[:-20])

    first = edusift("score in -o out --json", status=1)
    assert "in/cut.jsonl.gz is cut off" in first.err
    assert visible("out") == ["a.jsonl", "deep/a.jsonl", "note.txt.jsonl"]
    assert [first.json[key] for key in ("read", "written", "rejected")] == [9, 6, 3]

    Path("in/cut.jsonl.gz").write_bytes(whole)
    second = edusift("score in -o out --json", status=3).json
    assert (second["skipped"], second["written"]) == (3, 9)
    assert [(r["file"], r["line"], r["reason"]) for r in load("out.rejects.jsonl")] == [
        ("in/a.jsonl", 3, "invalid_json"),
        ("in/a.jsonl", 4, "missing_text"),
        ("in/deep/a.jsonl", 1, "text_not_a_string"),
    ]


def test_processes_take_whole_shards_on_a_large_machine(edusift, save, pages, monkeypatch):
    save("in/a.jsonl", [*pages(3), "{bad"])
    Path("in/b.jsonl").write_text('{"text": "half a ro')
    threads = edusift("score in -o out --workers 2 --json", status=1)
    monkeypatch.setattr("edusift.corpus.runs._MOST_THREADS", 1)
    monkeypatch.setattr("edusift.corpus.runs._BYTES_WORTH_PROCESSES", 0)
    monkeypatch.delattr("edusift.corpus.cores.Cores.each")
    Path("out").rename("by-threads")
    assert edusift("score in -o out --workers 2 --overwrite --json", status=1) == threads
    assert Path("out/a.jsonl").read_text() == Path("by-threads/a.jsonl").read_text()


def test_one_output_never_appears_short(edusift, save, pages):
    save("a.jsonl", pages(3))
    Path("b.jsonl").write_text('{"text": "half a ro')
    edusift("score a.jsonl b.jsonl -o out/all.jsonl", status=1)
    assert list(Path("out").iterdir()) == []


@pytest.mark.parametrize("change", ["input", "weights", "output"])
def test_a_stale_output_is_neither_trusted_nor_replaced_unasked(edusift, save, load, pages, change):
    save("in/a.jsonl", pages(3))
    edusift("score in -o out")
    if change != "weights":
        save("in/a.jsonl" if change == "input" else "out/a.jsonl", pages(4))
    command = "score in -o out --json" + " --weights High=1" * (change == "weights")
    before = load("out/a.jsonl")
    assert "--overwrite" in edusift(command.replace("--json", ""), status=2).err
    assert edusift(f"{command} --overwrite").json["skipped"] == 0
    assert load("out/a.jsonl") != before


def test_a_resumed_run_does_not_take_another_file_for_its_rejects(edusift, save):
    save("in/a.jsonl", ["[1, 2]", {"text": "a"}])
    save("precious.jsonl", [{"text": "a"}])
    assert edusift("score in -o out --json", status=3).json["rejected"] == 1
    assert "already exists" in edusift("score in -o out --rejects precious.jsonl", status=2).err


def test_an_output_folder_inside_the_input_is_not_read(edusift, save, pages):
    save("in/a.jsonl", pages(3))
    for _ in range(2):
        edusift("score in -o in/scored --format parquet")
    assert visible("in/scored") == ["a.parquet"]


@pytest.mark.parametrize("indices", [(0, 1, 2), (3, 1, 2)])
def test_shares_cover_every_shard_once(edusift, save, pages, indices):
    for number in range(5):
        save(f"in/{number}.jsonl", pages(2))
    done = [edusift(f"score in -o out --shard {i}/3 --json").json["shards"] for i in indices]
    assert (done, visible("out")) == ([2, 2, 1], visible("in"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o a.jsonl --overwrite", "is an input"),
        ("-o taken.jsonl", "--overwrite"),
        ("-o b.jsonl --rejects taken.jsonl", "--overwrite"),
        ("-o b.jsonl --rejects b.jsonl", "Two outputs"),
        ("-o b.xlsx", "the formats are"),
        ("-o out --shard 4/3", "from 0 to N - 1"),
        ("-o b.jsonl --shard 0/3", "needs a folder"),
        ("-o b.jsonl --weights High", "hq=1"),
    ],
)
def test_wrong_usage_names_its_cause_and_writes_nothing(edusift, save, pages, arguments, cause):
    save("a.jsonl", pages(1))
    save("taken.jsonl", ["precious"])
    assert cause in edusift(f"score a.jsonl {arguments}", status=2).err
    assert visible(".") == ["a.jsonl", "taken.jsonl"]


def test_the_model_may_come_from_the_settings(edusift, save, pages, monkeypatch):
    save("a.jsonl", pages(1))
    Path("edusift.toml").write_text('model = "from-file.bin"')
    assert "from-file.bin" in edusift("score a.jsonl -o -", status=1).err
    monkeypatch.setenv("EDUSIFT_MODEL", "from-variable.bin")
    assert "from-variable.bin" in edusift("score a.jsonl -o -", status=1).err


def test_pipes_carry_only_rows(pages):
    given = gzip.compress("\n".join(map(json.dumps, pages(20))).encode())
    command = [EDUSIFT, "filter", "-", "-o", "-", "--top", "10%"]
    printed = subprocess.run(command, input=given, capture_output=True, check=True).stdout
    assert ["edu_score" in json.loads(line) for line in printed.splitlines()] == [True, True]


def test_pages_scored_by_processes_equal_those_scored_by_one_thread(edusift, pages, monkeypatch):
    monkeypatch.setattr("edusift.documents.batches.BLOCK_BYTES", 2000)
    monkeypatch.setattr("edusift.corpus.cores._SLOW_BYTES_WORTH_PROCESSES", 5000)
    head = "WARC/1.0\r\nWARC-Type: resource\r\nContent-Type: text/html\r\nContent-Length: "
    bodies = (f"<p>{row['text']}</p>" for row in pages(80))
    Path("a.warc").write_bytes(
        "".join(f"{head}{len(b)}\r\n\r\n{b}\r\n\r\n" for b in bodies).encode()
    )
    one, two = (edusift(f"score a.warc -o - --workers {n}").out for n in (1, 2))
    assert (one.count("\n"), one) == (80, two)
