import gzip
from datetime import UTC, datetime
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edusift.crawling import feeds
from edusift.crawling.feeds import Entry, Feed, parse_feed

URL = "http://site.test/a?b=1&c=2"
NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)
SITEMAP = f"""\n<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url>
    <image:image><image:loc>/no.png</image:loc><image:title>No</image:title></image:image>
    <loc> {escape(URL)} </loc><lastmod>2024-05-01T14:00:00+02:00</lastmod>
    <news:news><news:title>Café &amp; tea</news:title></news:news></url></urlset>"""
RSS = f"""<rss><channel><title>No</title><link>/no</link><item><media:title>No</media:title>
    <title>Caf&eacute; & tea</title><link>{URL}</link><description><![CDATA[<p>&]]></description>
    <pubDate>Wed, 01 May 2024 08:00:00 EDT</pubDate></item></channel></rss>"""
RDF = f"""<rdf:RDF xmlns:rdf="x"><item><title><![CDATA[Café & tea]]></title><link>{URL}</link>
    <dc:date>2024-05-01T12:00:00</dc:date></item></rdf:RDF>"""
ATOM = f"""<feed><link href="/no"/><entry><source><title>No</title><link href="/no"/></source>
    <link rel="edit" href="/no"/><link href="{escape(URL)}"/><published>2020-01-01</published>
    <title type="xhtml"><div>Café <b>&amp;</b> tea</div></title>
    <updated>2024-05-01T12:00:00Z</updated></entry></feed>"""
JSON = f"""{{"version": "https://jsonfeed.org/version/1.1", "items": [1, {{"url": null}},
    {{"url": "{URL}", "title": "Café & tea", "date_published": "2024-05-01T12:00:00Z"}}]}}"""


def sitemap(urls):
    return f"<urlset>{''.join(f'<url><loc>{url}</loc></url>' for url in urls)}</urlset>".encode()


@pytest.mark.parametrize("feed", [SITEMAP, RSS, RDF, ATOM, JSON])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_kind_gives_the_same_entry(feed, encoding):
    expected = Feed(pages=[Entry(URL, "Café & tea", NOON)])
    assert parse_feed(feed.encode(encoding)) == expected
    assert parse_feed(gzip.compress(feed.encode(encoding))) == expected


def test_a_declared_encoding_is_followed():
    body = (
        '<?xml version="1.0" encoding="koi8-r"?><rss><item><title>Чай</title><link>/a</link></item>'
    )
    assert parse_feed(body.encode("koi8-r")).pages == [Entry("/a", "Чай")]


def test_an_index_lists_sitemaps():
    body = f"<sitemapindex><sitemap><loc>/1</loc></sitemap><sitemap>{URL}</sitemap></sitemapindex>"
    assert parse_feed(body.encode()) == Feed(feeds=["/1", URL])


def test_a_text_sitemap():
    assert parse_feed(f"{URL}\r\n\r\njunk\n{URL}3".encode()).pages == [Entry(URL), Entry(f"{URL}3")]


@pytest.mark.parametrize(
    "body", [b"", b"Not found", b"<HTML><body><feed>", b'{"items": []}', b"{", b"\x1f\x8bjunk"]
)
def test_other_files_are_no_feeds(body):
    assert parse_feed(body) is None


def test_entities_are_neither_expanded_nor_fetched(tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    doctype = f'<!DOCTYPE a [<!ENTITY big "words"><!ENTITY file SYSTEM "{secret.as_uri()}">]>'
    assert parse_feed(doctype.encode() + sitemap(["/&big;&file;"])).pages == [Entry("/&big;&file;")]


def test_reading_stops_at_the_limits(monkeypatch):
    body = sitemap(f"/{n:05}" for n in range(feeds.MAX_ENTRIES + 5))
    assert len(parse_feed(body).pages) == feeds.MAX_ENTRIES
    monkeypatch.setattr(feeds, "MAX_BYTES", len(sitemap(["/00000"] * 10)))
    assert len(parse_feed(gzip.compress(body)).pages) == 10


@given(st.sampled_from([SITEMAP, RSS, ATOM, JSON]), st.integers(0, 400), st.binary())
def test_a_damaged_feed_gives_what_it_can(feed, place, junk):
    found = parse_feed(feed.encode()[:place] + junk + feed.encode()[place:])
    for entry in found.pages if found else ():
        assert b"\0" not in (entry.url + entry.title).encode()
        assert entry.modified is None or entry.modified.tzinfo is UTC
