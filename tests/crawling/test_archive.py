import resource
from dataclasses import replace
from datetime import UTC, datetime
from random import Random

import pytest
from fastwarc.warc import ArchiveIterator, WarcRecordType

from edusift.crawling import archive
from edusift.crawling.archive import Capture, write_warc
from edusift.errors import FileError

CAPTURE = Capture(
    url="http://site.test/",
    fetched_at=datetime(2024, 5, 1, 12, tzinfo=UTC),
    status=200,
    headers={"content-encoding": "br", "content-length": "3", "link": "one\r\n\r\ntwo"},
    body="<p>Café\r\n\r\nWARC/1.1".encode(),
)


def read(path):
    with path.open("rb") as file:
        return [
            Capture(
                url=record.headers["WARC-Target-URI"],
                fetched_at=record.record_date,
                status=record.http_headers.status_code,
                headers=dict(record.http_headers.astuples()),
                body=record.reader.read(),
            )
            for record in ArchiveIterator(file, record_types=WarcRecordType.response)
        ]


def test_batches_are_appended_and_read_back(tmp_path):
    write_warc(tmp_path / "new", [CAPTURE, replace(CAPTURE, status=404)])
    write_warc(tmp_path / "new", [CAPTURE])
    [path] = tmp_path.glob("new/*.warc.gz")
    captures = read(path)
    assert [capture.status for capture in captures] == [200, 404, 200]
    assert replace(captures[0], headers=CAPTURE.headers) == CAPTURE
    assert captures[0].headers["Content-Length"] == str(len(CAPTURE.body))
    assert "content-encoding" not in captures[0].headers


def test_a_full_file_is_followed_by_a_new_one(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_FILE_BYTES", 100)
    for _ in range(3):
        write_warc(tmp_path, [CAPTURE])
    assert [len(read(path)) for path in tmp_path.iterdir()] == [1, 1, 1]


def test_a_failed_write_leaves_the_file_whole(tmp_path):
    write_warc(tmp_path, [CAPTURE])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(FileError, match="too large"):
            write_warc(tmp_path, [replace(CAPTURE, body=Random(0).randbytes(99_000))])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    write_warc(tmp_path, [CAPTURE])
    [path] = tmp_path.iterdir()
    assert [capture.body for capture in read(path)] == [CAPTURE.body] * 2
