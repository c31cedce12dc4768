import gzip

import pytest

from edusift.documents.batches import Fields
from edusift.documents.boilerplate import prose_of
from edusift.documents.reading import find_sources, read_batches, read_documents
from edusift.errors import FileError

PROSE = "Cells divide by mitosis, and each daughter cell gets a copy of every chromosome."
PAGE = f"<title>Café</title><nav><a href=/>Home</a></nav><main><p>{PROSE}</p></main>"


def record(kind, content, media_type="application/http; msgtype=response"):
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:x:{len(content)}>\r\n"
        f"WARC-Target-URI: <http://a.example/>\r\nContent-Type: {media_type}\r\n"
        f"Content-Length: {len(content)}\r\n\r\n"
    )
    return head.encode() + content + b"\r\n\r\n"


def response(body, status=200, media_type="text/html; charset=utf-8", more=""):
    head = f"HTTP/1.1 {status} X\r\nContent-Type: {media_type}\r\n{more}\r\n"
    return record("response", head.encode() + body)


def read(path, content):
    path.write_bytes(content)
    return list(read_documents(find_sources([str(path)])[0], Fields()))


def test_a_warc_gives_the_main_text_of_its_pages(tmp_path):
    zipped = gzip.compress(PAGE.encode())
    chunked = b"%x\r\n%b\r\n0\r\n\r\n" % (len(zipped), zipped)
    records = [
        record("warcinfo", b"software: test", "application/warc-fields"),
        response(PAGE.encode("latin-1"), media_type="text/html; charset=ISO-8859-1"),
        response(PAGE.encode(), status=404),
        response(b"\x89PNG", media_type="image/png"),
        response(chunked, more="Transfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n"),
    ]
    entries = read(tmp_path / "a.warc.gz", b"".join(map(gzip.compress, records)))
    assert [(e.line, e.document.url, e.document.title, e.document.text) for e in entries] == [
        (line, "http://a.example/", "Café", PROSE) for line in (2, 5)
    ]


def test_a_body_that_does_not_decode_costs_only_its_record(tmp_path):
    broken = response(b"\x1f\x8b\x08 not gzip at all", more="Content-Encoding: gzip\r\n")
    bad, good = read(tmp_path / "a.warc", broken + response(PAGE.encode()))
    assert (bad.reason, good.document.text) == ("invalid_record", PROSE)


@pytest.mark.parametrize("kept", [4, 60, 250, -20])
def test_a_cut_off_warc_is_an_error(tmp_path, kept):
    whole = response(PAGE.encode())
    with pytest.raises(FileError, match="cut off"):
        read(tmp_path / "a.warc", whole + whole[:kept])


def test_wet_is_scored_on_its_prose_and_keeps_its_whole_text(tmp_path):
    text = f"Home\nShop\nSign in\n{PROSE}\nPrivacy | Terms"
    (tmp_path / "a.warc.wet").write_bytes(record("conversion", text.encode(), "text/plain"))
    (batch,) = read_batches(find_sources([str(tmp_path)])[0], Fields())
    assert (batch.texts.strings(), batch.column("text")) == ([PROSE], [text])


def test_a_page_of_short_lines_is_not_reduced_to_its_notice():
    table = b"Hydrogen 1.008\n" * 100 + b"This site uses cookies to improve your visit."
    assert prose_of(table) == table


def test_a_text_or_html_file_is_one_document(tmp_path):
    (html,) = read(tmp_path / "a.HTML", PAGE.encode())
    (text,) = read(tmp_path / "b.txt", b"\xef\xbb\xbfone\ntwo")
    assert (html.document.id, html.document.text) == ("a.HTML", PROSE)
    assert (text.document.id, text.document.text) == ("b.txt", "one\ntwo")
