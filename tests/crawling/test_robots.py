import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edusift.crawling.robots import MAX_BYTES, Robots
from edusift.documents.urls import normalise_url


def allows(robots, path):
    body = robots.encode() if isinstance(robots, str) else robots
    return Robots.parse(body).allows(normalise_url(f"http://site.test{path}"))


@pytest.mark.parametrize(
    ("rules", "path", "expected"),
    [
        ("Disallow:", "/", True),
        ("Disallow: /a # note", "/ab", False),
        ("Disallow: /A", "/a", True),
        ("Disallow: /\nAllow: /a", "/a", True),
        ("Allow: /a\nDisallow: /a/b", "/a/b", False),
        ("Disallow: /a\nAllow: /a", "/a", True),
        ("Disallow: /*.pdf$", "/a.pdf.pdf", False),
        ("Disallow: /*.pdf$", "/a.pdf?page=2", True),
        ("Disallow: /*?sort=", "/a?sort=up", False),
        ("Disallow: /é", "/é", False),
        ("Disallow: /%c3%a9", "/é", False),
        ("Disallow: /%7Ejoe", "/~joe", False),
        ("Disallow: /a b", "/a b", False),
        ("Disallow: /a%2Fb", "/a/b", True),
        ("Disallow: /a%2A", "/a*", False),
        ("Disallow: /a%24", "/a$", False),
        ("Disallow: /*?name='", "/?name='x'", False),
        ("Disallow: /a^b|c{d}", "/a^b|c{d}", False),
        ("Disallow: /*?q={x}", "/?q={x}", False),
        ("DISSALLOW /a", "/a", False),
        ("Disallow: /" + "*a" * 200 + "b", "/" + "a" * 1500, True),
    ],
)
def test_rules(rules, path, expected):
    assert allows(f"User-agent: *\n{rules}", path) is expected


@pytest.mark.parametrize(
    ("robots", "expected"),
    [
        ("User-agent: *\nDisallow: /\nUser-agent: EduSift/1.0\nDisallow:", True),
        ("User-agent: edu\nUser-agent: edusift-news\nDisallow: /", True),
        ("User-agent: edusift\nAllow: /b\nUser-agent: edusift\nDisallow: /a", False),
        ("User-agent: edusift\nSitemap: /map\nCrawl-delay: 1\nUser-agent: b\nDisallow: /", False),
        ("Disallow: /", True),
        ("<html>Not found</html>", True),
        (b"\xef\xbb\xbfUser-agent: *\rDisallow: /", False),
        (b"# caf\xe9\r\nUser-agent: *\r\nDisallow: /\xff\r\nDisallow: /a", False),
    ],
)
def test_groups_and_encodings(robots, expected):
    assert allows(robots, "/a") is expected


def test_only_whole_lines_of_the_first_500_kib_count():
    start, end = "User-agent: *\n#", "\nDisallow: /\nAllow: /a"
    assert not allows(f"{start}{'#' * (MAX_BYTES - len(start + end))}{end}bc\nAllow: /a", "/a")


@pytest.mark.parametrize(
    ("robots", "delay_s"),
    [
        (b"User-agent: *\nDisallow: /a\nCrawl-delay: 2.5", 2.5),
        (b"User-agent: *\nCrawl-delay: 1\nUser-agent: other\nCrawl-delay: 99", 1),
        (b"User-agent: *\nCrawl-delay: 1\nUser-agent: other\nDisallow: /a\nCrawl-delay: 99", 1),
        (b"User-agent: *\nCrawl-delay: 9\nUser-agent: edusift\nCrawl-delay: 3", 3),
        (b"Crawl-delay: 10\nUser-agent: *\nDisallow:", 10),
        (b"User-agent: *\nCrawl-delay: nan\nCrawl-delay: -1", None),
    ],
)
def test_crawl_delay(robots, delay_s):
    assert Robots.parse(robots).delay_s == delay_s


def test_sitemaps_belong_to_no_group():
    body = b"Sitemap: http://a.test/1\nUser-agent: other\nSitemap: /2\nSitemap: /2\nSitemap:"
    assert Robots.parse(body).sitemaps == ["http://a.test/1", "/2"]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ("Content-Signal: search=yes,ai-train=no", True),
        ("Content-Signal: ai-train=yes, ai-input=no", True),
        ("Content-Signal: search=no", False),
        ("Content-Usage: train-ai=n", True),
        ("Content-Usage: train-ai=n\nContent-Usage: /open/ train-ai=y", False),
        ("Content-Usage: /shut/ train-ai=n", False),
        ("Allow: /\nUser-agent: other\nContent-Usage: train-ai=n", False),
        ("# Content-Signal: ai-train=no", False),
    ],
)
def test_opt_outs(records, expected):
    robots = Robots.parse(f"User-agent: *\n{records}".encode())
    assert robots.opts_out("http://site.test/open/page") is expected


@given(st.text("ab/*", max_size=8), st.sampled_from(["", "$"]), st.text("ab/", max_size=10))
def test_wildcards_match_as_a_regular_expression_does(pattern, end, path):
    matches = re.match(f"/{pattern.replace('*', '.*')}{end}", f"/{path}")
    assert allows(f"User-agent: *\nDisallow: /{pattern}{end}", f"/{path}") is not bool(matches)


@given(st.binary())
def test_junk_lines_hide_no_rule(junk):
    assert not allows(junk + b"\nUser-agent: edusift\nDisallow: /a\nSitemap: " + junk, "/a")
