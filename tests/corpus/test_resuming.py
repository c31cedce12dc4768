import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import pytest

from edusift.corpus.plan import plan_shards
from edusift.corpus.scores import Model
from edusift.corpus.scoring import Scoring, score_shard
from edusift.documents.batches import Fields
from edusift.errors import ModelError

# The real command, which signals itself on a given call, and takes a checkpoint at every block.
DOOMED = """
import itertools, os, sys
from edusift.corpus import shards
from edusift_producers.cli import main
shards._CHECKPOINT_SECONDS = -1
method, fatal_call, signal = sys.argv.pop(1), int(sys.argv.pop(1)), int(sys.argv.pop(1))
real, calls = getattr(shards.Draft, method), itertools.count(1)
def doomed(*arguments):
    real(*arguments)
    if next(calls) == fatal_call:
        os.kill(os.getpid(), signal)
setattr(shards.Draft, method, doomed)
main()
"""


def interrupt(line, method, call, how=signal.SIGKILL):
    command = [sys.executable, "-c", DOOMED, method, str(call), str(int(how)), *line.split()]
    assert subprocess.run(command).returncode == (-how if how == signal.SIGKILL else 130)


@pytest.fixture
def scored_rows(monkeypatch):
    """The size of each batch that this process scores."""
    sizes, real = [], Model.score

    def score(model, texts):
        sizes.append(len(texts.sizes))
        return real(model, texts)

    monkeypatch.setattr(Model, "score", score)
    return sizes


@pytest.mark.parametrize(
    ("ending", "how"), [("jsonl.zst", signal.SIGKILL), ("jsonl", signal.SIGINT)]
)
def test_one_big_file_resumes_in_its_middle(edusift, save, pages, scored_rows, ending, how):
    save("in.jsonl", ["{bad", *pages(1000, repeats=15), "{worse"])
    edusift(f"score in.jsonl -o whole/a.{ending}", status=3)
    interrupt(f"score in.jsonl -o out/a.{ending} --workers 1", "write", 4, how)
    assert not Path(f"out/a.{ending}").exists()

    scored_rows.clear()
    counts = edusift(f"score in.jsonl -o out/a.{ending} --workers 3 --json", status=3).json
    assert (counts["read"], counts["rejected"]) == (1002, 2)
    assert 0 < sum(scored_rows) < 700
    whole, out = ({p.name: p.read_bytes() for p in Path(f).iterdir()} for f in ("whole", "out"))
    assert out == whole


def test_a_checkpoint_is_not_used_for_other_work(edusift, save, pages):
    save("in.jsonl", pages(700, repeats=15))
    interrupt("score in.jsonl -o a.jsonl --weights Low=1 --workers 1", "write", 2)
    edusift("score in.jsonl -o a.jsonl")
    assert Path("a.jsonl").read_text() == edusift("score in.jsonl -o -").out


@pytest.mark.parametrize("published", [1, 2, 3], ids=["receipt", "rejects", "output"])
def test_a_kill_between_the_last_steps_is_harmless(edusift, save, load, pages, published):
    save("in.jsonl", [*pages(3), "{bad"])
    interrupt("score in.jsonl -o out/a.jsonl", "publish", published)
    edusift("score in.jsonl -o out/a.jsonl", status=3)
    assert {p.name: len(load(p)) for p in Path("out").iterdir()} == {
        "a.jsonl": 3,
        "a.rejects.jsonl": 1,
    }


@pytest.mark.parametrize("output", ["out/", "out/a.jsonl"])
def test_a_described_shard_is_safe_to_run_twice_and_at_once(save, load, pages, output):
    save("a.jsonl", [*pages(400, repeats=15), "{bad"])
    (shard,) = plan_shards(["a.jsonl"], output).shards
    description = json.loads(json.dumps(Scoring(Model.load(), Fields()).describe(shard)))
    with ThreadPoolExecutor(3) as pool:
        counts = [*pool.map(score_shard, [description] * 3), score_shard(description)]
    assert [(n.written, n.rejected) for n in counts] == [(400, 1)] * 4
    assert [row["id"] for row in load("out/a.jsonl")] == list(range(400))
    assert not list(Path("out").rglob("*.part"))


def test_a_worker_with_another_model_refuses(save, pages):
    save("a.jsonl", pages(1))
    (shard,) = plan_shards(["a.jsonl"], "out").shards
    with pytest.raises(ModelError, match="not the one this run began with"):
        score_shard(Scoring(Model(None, (), "0123"), Fields()).describe(shard))


@pytest.fixture
def bucket(monkeypatch):
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "testing")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    s3 = fsspec.filesystem("s3")
    s3.mkdir("corpus")
    yield s3
    s3.clear_instance_cache()
    server.stop()


def test_s3_is_read_written_and_resumed(edusift, save, load, pages, bucket):
    save("a.jsonl", pages(5))
    for name in ("a.jsonl.gz", "b.parquet", "deep/c.jsonl"):
        edusift(f"score a.jsonl -o s3://corpus/in/{name}")
    bucket.pipe("corpus/in/deep/d.jsonl", b'{"text": "fine"}\n{bad\n')
    command = "score s3://corpus/in -o s3://corpus/out"
    interrupt(f"{command} --workers 1", "publish", 3)

    counts = edusift(f"{command} --json", status=3).json
    assert (counts["skipped"], counts["written"], counts["rejected"]) == (1, 16, 1)
    rejected = json.loads(bucket.cat("corpus/out.rejects.jsonl"))
    assert (rejected["file"], rejected["line"]) == ("s3://corpus/in/deep/d.jsonl", 2)
    edusift("filter s3://corpus/out/**/* -o back --min-score 0 --format jsonl")
    assert {str(p): len(load(p)) for p in Path("back").rglob("*.jsonl")} == {
        "back/a.jsonl": 5,
        "back/b.jsonl": 5,
        "back/deep/c.jsonl": 5,
        "back/deep/d.jsonl": 1,
    }
    assert "--overwrite" in edusift("score a.jsonl -o s3://corpus/in/b.parquet", status=2).err
    assert "bucket does not exist" in edusift("score a.jsonl -o s3://none/a.jsonl", status=1).err
