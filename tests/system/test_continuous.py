import gzip
import json
import signal
import time

from fastwarc.warc import ArchiveIterator, WarcRecordType

from tests.loopback import answer, html, science, spam
from tests.services import wait_until


def sitemap(kind, entry, urls):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return f'<{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{kind}>'


def rss(*urls):
    items = "".join(f"<item><title>News</title><link>{url}</link></item>" for url in urls)
    return answer(f"<rss><channel>{items}</channel></rss>", kind="application/rss+xml")


def test_sitemaps_and_feeds_bring_pages_that_no_link_leads_to(user, web):
    def url(path):
        return web.url("site", path)

    entry = f'<entry><link href="{url("/3")}"/></entry>'
    atom = f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>'
    json_feed = {"version": "https://jsonfeed.org/version/1.1", "items": [{"url": url("/4")}]}
    packed = gzip.compress(sitemap("urlset", "url", [url("/1")]).encode())
    web.sites["site"] = {
        "/robots.txt": answer(f"Sitemap: {url('/index.xml')}", kind="text/plain"),
        "/index.xml": answer(
            sitemap("sitemapindex", "sitemap", [url("/a.xml.gz")]), kind="text/xml"
        ),
        "/a.xml.gz": answer(packed, kind="application/gzip"),
        "/": html(science(0), head='<link rel="alternate" type="application/rss+xml" href="/rss">'),
        "/rss": rss(url("/2")),
        "/atom": answer(atom, kind="application/atom+xml"),
        "/json": answer(json.dumps(json_feed), kind="application/feed+json"),
        **{f"/{n}": html(science(n)) for n in range(1, 5)},
    }
    user.crawl(url("/"), url("/atom"), url("/json"), "--no-tags")
    assert user.export().keys() == set(map(url, ["/", "/1", "/2", "/3", "/4"]))


def test_a_continuous_crawl_follows_a_changing_site(any_user, web):
    def url(path):
        return web.url("site", path)

    def unchanging(request):
        is_known = request.headers["If-None-Match"] == '"v1"'
        request.answer(
            "" if is_known else html(science("still")), 304 if is_known else 200, etag='"v1"'
        )

    any_user.configure(crawl_revisit_s=1, crawl_poll_s=0.3)
    paths = ["/still", "/edited", "/opts-out", "/closes", "/gone"]
    web.sites["site"] = site = {path: html(science(path)) for path in paths}
    site |= {"/still": unchanging, "/rss": rss(*map(url, paths)), "/new": html(science("new"))}
    crawl = any_user.start(*any_user.crawl_command(url("/rss"), "--forever"))
    wait_until(lambda: any(request.status == 304 for request in web.log))
    before = wait_until(
        lambda: (rows := any_user.export()) and all(r["tags"] for r in rows.values()) and rows
    )
    assert before.keys() == set(map(url, paths))

    site["/rss"] = rss(url("/new"))
    site["/edited"] = html(science("second edition"))
    site["/opts-out"] = html(science("/opts-out"), head='<meta name="robots" content="noai">')
    site["/robots.txt"] = answer("User-agent: *\nDisallow: /closes", kind="text/plain")
    del site["/gone"]

    def caught_up():
        rows = any_user.export()
        edited = rows[url("/edited")]
        is_fresh = (
            edited["text"] == science("second edition") and edited["tags"] and edited["edu_score"]
        )
        return is_fresh and rows.keys() == set(map(url, ["/still", "/edited", "/new"])) and rows

    after = wait_until(caught_up)
    assert after[url("/edited")]["edu_score"] != before[url("/edited")]["edu_score"]
    assert after[url("/edited")]["fetched_at"] > before[url("/edited")]["fetched_at"]

    del site["/robots.txt"]
    site["/closes"] = unchanging
    site["/still"] = answer(status=304, tdm_reservation=1)
    wait_until(lambda: any_user.export().keys() == set(map(url, ["/closes", "/edited", "/new"])))

    any_user.run("pause")
    wait_until(lambda: not any_user.json("status")["queues"]["fetch"]["running"])
    asked = len(web.log)
    time.sleep(1.5)
    assert len(web.log) == asked
    any_user.run("resume")
    wait_until(lambda: len(web.log) > asked)

    crawl.send_signal(signal.SIGINT)
    assert crawl.wait(30) == 130
    asked = len(web.log)
    any_user.start("up")
    wait_until(lambda: len(web.log) > asked)


def test_responses_are_archived_and_low_scorers_keep_only_score_and_hash(user, web):
    junk = web.add_tree("junk", 3, spam)
    good = web.add_tree("good", 3, links=junk[:1])
    user.crawl(good[0], "--warc", "warc", "--retain-score", 1, "--no-tags")
    assert user.export().keys() == set(good)
    assert user.json("status")["documents"]["scored"] == 6
    (archive,) = (user.folder / "warc").iterdir()
    with archive.open("rb") as file:
        records = ArchiveIterator(file, record_types=WarcRecordType.response)
        bodies = {record.headers["WARC-Target-URI"]: record.reader.read() for record in records}
    assert bodies.keys() == {*good, *junk}
    assert bodies[good[0]].decode() == web.sites["good"]["/"]


def test_a_crawl_pauses_before_the_disk_is_full(user, web):
    (seed,) = web.add_tree("site", 1)
    user.configure(crawl_min_free_mb=10**12)
    found = user.crawl(seed, "--no-tags", status=1)
    assert (found["state"], web.log) == ("paused", [])
    assert "MB free" in found["note"]
    user.configure(crawl_min_free_mb=0)
    assert user.crawl(seed, "--no-tags")["pages"] == 1
