import csv
import json

import pyarrow.parquet as pq
import pytest

from edusift.documents import parquet_writing
from edusift.documents.writing import open_writer
from edusift.errors import UsageError


def write(path, *batches, **options):
    with open_writer(str(path), **options) as writer:
        for rows in batches:
            writer.write(rows)
    return path


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, ending):
    path = write(tmp_path / f"a.{ending}", [{"text": "old"}])
    old = path.read_bytes()
    with pytest.raises(ZeroDivisionError), open_writer(str(path), overwrite=True) as writer:
        writer.write([{"text": "new"}])
        writer.write({"text": 1 / n} for n in (1, 0))
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], old)


def test_a_file_is_replaced_only_when_asked(tmp_path):
    path = write(tmp_path / "a.jsonl", [{"n": 1}])
    with pytest.raises(UsageError, match="--overwrite"):
        write(path, [{"n": 2}])
    assert json.loads(write(path, [{"n": 3}], overwrite=True).read_text()) == {"n": 3}


def test_of_two_writers_to_one_path_the_later_is_refused(tmp_path):
    path = tmp_path / "a.jsonl"
    with pytest.raises(UsageError, match="already exists"), open_writer(str(path)) as slow:
        slow.write([{"by": "slow"}])
        write(path, [{"by": "quick"}])
    assert (list(tmp_path.iterdir()), json.loads(path.read_text())) == ([path], {"by": "quick"})


@pytest.mark.parametrize("name", ["a.xlsx", "a.warc", "a.parquet.gz"])
def test_an_ending_that_cannot_be_written_is_refused(tmp_path, name):
    with pytest.raises(UsageError, match="the formats are"):
        write(tmp_path / name)


@pytest.mark.parametrize("row_group_bytes", [1, 1 << 20])
def test_parquet_takes_nulls_keys_and_types_that_come_late(tmp_path, monkeypatch, row_group_bytes):
    monkeypatch.setattr(parquet_writing, "_ROW_GROUP_BYTES", row_group_bytes)
    path = write(
        tmp_path / "a.parquet",
        [{"n": 1, "mixed": 1, "tags": [], "meta": {"a": 1}, "day": "2024-01-02", "url": None}],
        [{"n": 2.5, "mixed": "b", "tags": ["x"], "meta": {"b": "c"}, "url": "u", "none": {}}],
    )
    assert pq.read_table(path).to_pydict() == {
        "n": [1, 2.5],
        "mixed": ["1", "b"],
        "tags": [[], ["x"]],
        "meta": [{"a": 1, "b": None}, {"a": None, "b": "c"}],
        "day": ["2024-01-02", None],
        "url": [None, "u"],
        "none": [None, "{}"],
    }


def test_text_stays_text_in_a_spreadsheet_and_late_columns_are_kept(tmp_path):
    rows = [{"text": text} for text in ("=1+1", "@a", " +a", "-2+3", "-2.5", "a=b")]
    path = write(tmp_path / "a.csv", rows, [{"text": -1, "=tags": ["é"]}])
    with path.open(newline="", encoding="utf-8") as file:
        header, *cells = csv.reader(file)
    assert header == ["text", "'=tags"]
    assert [row[0] for row in cells] == ["'=1+1", "'@a", "' +a", "'-2+3", "-2.5", "a=b", "-1"]
    assert cells[-1][1] == '["é"]'
