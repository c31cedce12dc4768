import pytest

from edusift.crawling.opt_outs import Directives, TdmRules, directives

NOINDEX, NO_AI = Directives(noindex=True), Directives(no_ai=True)


@pytest.mark.parametrize(
    ("headers", "meta", "expected"),
    [
        ({}, {"robots": "index, follow, noimageai"}, Directives()),
        ({}, {"robots": "NOINDEX NOFOLLOW"}, Directives(noindex=True, nofollow=True)),
        ({}, {"edusift": "none"}, Directives(noindex=True, nofollow=True)),
        ({}, {"robots": "max-image-preview: none, noai"}, NO_AI),
        ({}, {"robots": "max-video-preview:0, some-new-limit:5, noindex"}, NOINDEX),
        ({"x-robots-tag": "noindex"}, {"robots": "index"}, NOINDEX),
        ({"x-robots-tag": "otherbot: noindex, nofollow"}, {}, Directives()),
        ({"x-robots-tag": "otherbot: nofollow, Edusift: noindex"}, {}, NOINDEX),
        ({"x-robots-tag": "otherbot: nofollow\nnoindex"}, {}, NOINDEX),
        ({"x-robots-tag": "unavailable_after: Fri, 25 Jun 2100 15:00:00 GMT, noai"}, {}, NO_AI),
        ({"tdm-reservation": "1"}, {}, NO_AI),
        ({"tdm-reservation": "0"}, {"tdm-reservation": "1"}, NO_AI),
        ({"tdm-reservation": "0", "content-usage": "train-ai=y"}, {}, Directives()),
        ({"content-usage": "search=y, train-ai=n"}, {}, NO_AI),
    ],
)
def test_directives(headers, meta, expected):
    assert directives(headers, meta) == expected


def test_the_first_matching_tdm_location_decides():
    rules = TdmRules.parse(
        b"""\xef\xbb\xbf[{"location": "/open/", "tdm-reservation": 0},
        {"location": "/*.html$", "tdm-reservation": 1}]"""
    )
    paths = ("/a.html", "/open/a.html", "/a.txt")
    assert [rules.reserves(f"http://site.test{path}") for path in paths] == [True, False, False]


@pytest.mark.parametrize(
    "body", [b"", b"<html>", b"\xff", b"1", b"[1, {}]", b'[{"location": "/"}]', b"[" * 100_000]
)
def test_junk_reserves_nothing(body):
    assert not TdmRules.parse(body).reserves("http://site.test/")
