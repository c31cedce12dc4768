import gzip
import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from backports import zstd
from hypothesis import given
from hypothesis import strategies as st

from edusift.documents import json_files
from edusift.documents.reading import Entry, Fields, find_sources, read_documents
from edusift.documents.record import content_hash
from edusift.documents.rejects import Reason, Rejection, RejectsFile
from edusift.documents.values import parse_date
from edusift.documents.writing import open_writer
from edusift.errors import FileError, UsageError

ROWS = [{"id": str(n), "text": f'Line {n},\n"quoted" {n * 7919 % 10007} é'} for n in range(300)]


def read(path, content=None, **fields):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    (source,) = find_sources([str(path)])
    return list(read_documents(source, Fields(**fields)))


def pairs(entries):
    return [(entry.document.id, entry.document.text) for entry in entries]


@pytest.mark.parametrize(
    "ending", ["jsonl", "jsonl.gz", "jsonl.zst", "json", "json.zst", "parquet", "csv", "tsv.gz"]
)
class TestEveryFormat:
    @pytest.fixture
    def path(self, tmp_path, ending):
        with open_writer(str(tmp_path / f"rows.{ending}")) as writer:
            writer.write(ROWS[:100])
            writer.write(ROWS[100:])
        return tmp_path / f"rows.{ending}"

    def test_what_is_written_is_read_back(self, path):
        assert pairs(read(path)) == [(row["id"], row["text"]) for row in ROWS]

    @pytest.mark.parametrize("lost", [3, 9])
    def test_a_cut_off_file_is_an_error(self, path, lost):
        with pytest.raises(FileError, match=rf"{path.name} is cut off"):
            read(path, path.read_bytes()[:-lost])

    def test_a_wrong_text_field_names_the_flag(self, path):
        with pytest.raises(FileError, match=r"'body'.*id.*text.*--text-field"):
            read(path, text="body")

    def test_no_rows_make_a_valid_file(self, tmp_path, ending):
        with open_writer(str(tmp_path / f"none.{ending}")):
            pass
        assert read(tmp_path / f"none.{ending}") == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("sum.jsonl.gz", gzip.compress(b'{"text": "a"}\n')[:-8] + bytes(8)),
        ("empty.jsonl.gz", b""),
        ("junk.jsonl.zst", zstd.compress(b'{"text": "a"}\n') + b"junk after the frame"),
        ("zeros.jsonl", b'{"text": "a"}\n' + bytes(100)),
    ],
)
def test_a_damaged_file_is_an_error(tmp_path, name, content):
    with pytest.raises(FileError, match=f"{name} is cut off"):
        read(tmp_path / name, content)


def test_bad_rows_are_rejected_in_place_with_line_and_reason(tmp_path):
    lines = [
        b'{"text":"a"}',
        b"",
        b"{oops}",
        b"[1]",
        b'{"id":1}',
        b'{"text":5}',
        b'{"text":"\xff"}',
    ]
    lines += [b'{"text":"a","id":[]}', b'{"text":"a","published":"soon"}', b"[" * 5000]
    items = read(tmp_path / "a.jsonl", b"\n".join([*lines, b'{"text":"z"}']))
    assert [(item.line, getattr(item, "reason", None)) for item in items] == [
        (1, None),
        (3, Reason.INVALID_JSON),
        (4, Reason.NOT_AN_OBJECT),
        (5, Reason.MISSING_TEXT),
        (6, Reason.TEXT_NOT_A_STRING),
        (7, Reason.INVALID_UTF8),
        (8, Reason.INVALID_ID),
        (9, Reason.INVALID_DATE),
        (10, Reason.TOO_LARGE),
        (11, None),
    ]
    assert items[1].row == "{oops}"


def test_documents_are_cleaned_and_get_ids(tmp_path):
    rows = [
        {"id": 7, "text": "a\0b \ud800", "title": float("nan")},
        {"id": 8.0, "text": "b"},
        {"id": "", "url": "HTTP://Example.org/a?utm_source=x#top", "text": "c"},
        {"text": "d"},
    ]
    entries = read(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows)))
    assert pairs(entries) == [
        ("7", "a b \ufffd"),
        ("8", "b"),
        ("http://example.org/a", "c"),
        (content_hash("d"), "d"),
    ]
    assert entries[0].document.title is None


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
def test_fields_may_be_nested(tmp_path, ending):
    path = tmp_path / f"a.{ending}"
    with open_writer(str(path)) as writer:
        writer.write([{"page": {"body": {"main": "deep"}, "key": 3}}, {"page": None}])
    good, bad = read(path, text="page.body.main", id="page.key")
    assert pairs([good]) == [("3", "deep")]
    assert (type(bad), bad.line) == (Rejection, 2)


def test_parquet_texts_may_be_dictionary_encoded_and_times_in_nanoseconds(tmp_path):
    moment = pa.array([1_700_000_000_000_000_001], pa.timestamp("ns"))
    table = pa.table({"text": pa.array(["a"]).dictionary_encode(), "published": moment})
    pq.write_table(table, tmp_path / "a.parquet")
    (entry,) = read(tmp_path / "a.parquet")
    assert (entry.document.text, entry.document.published.year) == ("a", 2023)


@given(
    st.lists(st.text(st.characters(min_codepoint=1, codec="utf-8")), max_size=5),
    st.sampled_from([None, 0, 2]),
    st.integers(1, 40),
)
def test_an_array_is_read_whole_wherever_its_blocks_end(tmp_path_factory, texts, indent, block):
    rows = [{"text": text, "n": [1.5, None]} for text in texts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_files, "BLOCK_BYTES", block)
        content = json.dumps(rows, indent=indent, ensure_ascii=False)
        entries = read(tmp_path_factory.getbasetemp() / "array.json", content)
    assert [entry.document.text for entry in entries] == texts


@pytest.mark.parametrize(
    "content",
    [
        '{"id":1,"text":"a"}\r\n\r\n{"id":2,"text":"b"}',
        '\ufeff{"ID":1,"Text":"a"}\n\ufeff{"id":2,"text":"b"}\n',
        '{\n "id": 1,\n "text": "a"\n}\n{\n "id": 2,\n "text": "b"\n}\n',
        gzip.compress(b'[{"id":1,"text":"a"},{"id":2,"text":"b"}]'),
    ],
)
def test_json_is_read_by_its_content(tmp_path, content):
    assert pairs(read(tmp_path / "a.json", content)) == [("1", "a"), ("2", "b")]


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(json_files, "MAX_ROW_BYTES", 1000)
    with pytest.raises(FileError, match="line 2: a row may take at most"):
        read(tmp_path / "a.jsonl", '{"text":"a"}\n{"text":"' + "a" * 3_000_000)


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-25T10:00:00Z",
        "2024-03-25 11:00:00+01:00",
        "Mon, 25 Mar 2024 05:00:00 EST",
        "March 25, 2024 10:00 am",
        "25/03/2024 10:00",
        "3/25/2024 10:00",
        "25.03.2024 10:00",
        "20240325100000",
        1711360800,
        1711360800000,
    ],
)
def test_dates_are_read_however_they_are_spelt(spelling):
    assert parse_date(spelling) == datetime(2024, 3, 25, 10, tzinfo=UTC)


@pytest.mark.parametrize("spelling", ["01/02/2024", "March 3", 45260, "9" * 400, True])
def test_a_doubtful_date_is_not_guessed(spelling):
    with pytest.raises(ValueError, match="write dates as"):
        parse_date(spelling)


def test_rejects_files_never_replace_each_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in (None, 1, 2):
        with RejectsFile() as rejects:
            if line:
                rejects.add(Rejection(file="a", line=line, reason=Reason.REPEATED_ID, detail="x"))
    found = {path.name: json.loads(path.read_text())["line"] for path in tmp_path.iterdir()}
    assert found == {"edusift.rejects.jsonl": 1, "edusift.rejects-2.jsonl": 2}
    with pytest.raises(UsageError, match="--overwrite"):
        RejectsFile("edusift.rejects.jsonl")


class TestTables:
    @pytest.mark.parametrize(
        "content",
        [
            "\ufeffID;Text\r\n1;a, b\r\n2;c\r\n",
            'sep=|\nid|text\n1|a, b\n"2"|"c"',
            'My text export\n\nid, text,,\n1,"a, b",,\n,,,\n\n2,c,,\n',
            "id\ttext\r1\ta, b\rid\ttext\r2\tc\r",
        ],
    )
    def test_a_table_is_read_as_people_save_it(self, tmp_path, content):
        assert pairs(read(tmp_path / "a.csv", content)) == [("1", "a, b"), ("2", "c")]

    def test_bad_rows_keep_their_line_numbers(self, tmp_path):
        content = b'id,text\n1,"a\nb"\n2,a,b\n3,"a"b"\n4,caf\xe9\n5\n6,fine\n'
        items = read(tmp_path / "a.csv", content)
        assert [item.line for item in items if isinstance(item, Entry)] == [2, 8]
        assert [item.line for item in items if isinstance(item, Rejection)] == [4, 5, 6, 7]

    def test_quotes_in_an_unquoted_tsv_are_text(self, tmp_path):
        entries = read(tmp_path / "a.tsv", 'id\ttext\n1\t"Hi" he said\n2\t"Open\n3\tplain\n')
        assert pairs(entries) == [("1", '"Hi" he said'), ("2", '"Open'), ("3", "plain")]

    @pytest.mark.parametrize(
        ("content", "cause"),
        [("text\na".encode("utf-16"), "UTF-16"), ("text,a,a\n1,2,3\n", "two columns named 'a'")],
    )
    def test_an_unreadable_table_names_the_cause(self, tmp_path, content, cause):
        with pytest.raises(FileError, match=cause):
            read(tmp_path / "a.csv", content)
