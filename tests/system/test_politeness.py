import json
import time
from email.utils import formatdate

from tests.loopback import Web, answer, html, in_turn, redirect, science
from tests.services import wait_until


def robots(rules):
    return answer(rules, kind="text/plain")


def test_three_workers_and_two_crawls_keep_every_delay_and_rule(any_user, web):
    any_user.configure(fetch_workers=3, fetch_concurrency=2)
    seeds = [web.add_tree(f"site{n}", 14)[0] for n in range(6)]
    for site in web.sites.values():
        site["/robots.txt"] = robots(b"\xef\xbb\xbfUser-agent: *\nDisallow: /12\n# \xff")
    web.sites["site0"]["/robots.txt"] = robots(
        "User-agent: edusift\nCrawl-delay: 0.3\nDisallow: /12"
    )
    command = any_user.crawl_command(
        *seeds, "--delay", 0.1, "--no-tags", "--contact", "a@b.example"
    )
    other = any_user.start(*command, "--collection", "other")
    assert any_user.json(*command)["skipped"] == {"robots": 6}
    assert other.wait(120) == 0
    for site in web.sites:
        assert min(web.gaps(site)) >= (0.3 if site == "site0" else 0.1)
        assert "/12" not in web.paths(site)
        assert len(web.paths(site)) == 2 * 13
    assert sum(request.path == "/robots.txt" for request in web.log) == 6
    (agent,) = {request.headers["User-Agent"] for request in web.log}
    assert agent.startswith("edusift/")
    assert "+a@b.example" in agent


def test_robots_statuses_and_redirects_follow_rfc_9309(user, web):
    closed = robots("User-agent: *\nDisallow: /1")
    hops = {f"/hop{n}": redirect(f"/hop{n + 1}") for n in range(4)}
    cases = {
        "missing": {"/robots.txt": answer(status=404)},
        "forbidden": {"/robots.txt": answer("User-agent: *\nDisallow: /", status=403)},
        "failing": {"/robots.txt": answer(status=500)},
        "throttling": {"/robots.txt": answer(status=429)},
        "recovering": {"/robots.txt": in_turn(answer(status=503), closed)},
        "moved": {"/robots.txt": redirect("/hop0"), **hops, "/hop4": closed},
        "looping": {"/robots.txt": redirect("/robots.txt")},
    }
    seeds = [web.add_tree(name, 2)[0] for name in cases]
    for name, routes in cases.items():
        web.sites[name] |= routes
    found = user.crawl(*seeds, "--no-tags")
    pages = {name: [path for path in web.paths(name) if "hop" not in path] for name in cases}
    assert pages == {
        **dict.fromkeys(["missing", "forbidden", "looping"], ["/", "/1"]),  # noqa: RUF024
        **dict.fromkeys(["failing", "throttling"], []),  # noqa: RUF024
        **dict.fromkeys(["recovering", "moved"], ["/"]),  # noqa: RUF024
    }
    assert found["skipped"] == {"robots_unavailable": 2, "robots": 2}


def test_retry_after_and_a_struggling_host_get_their_rest(user, web):
    seeds = [web.add_tree(name, 4)[0] for name in ("seconds", "date", "struggling", "closed")]

    def in_three_seconds(request):
        request.answer(status=503, retry_after=formatdate(time.time() + 3, usegmt=True))

    web.sites["seconds"]["/"] = in_turn(answer(status=429, retry_after=2), answer(html(science(1))))
    web.sites["date"]["/"] = in_turn(in_three_seconds, answer(html(science(2))))
    web.sites["struggling"] |= dict.fromkeys(["/1", "/2", "/3"], answer(status=500))
    web.sites["closed"]["/"] = answer(status=429, retry_after=3600)
    found = user.crawl(*seeds, "--no-tags")
    assert web.gaps("seconds")[-1] >= 2
    assert web.gaps("date")[-1] >= 2
    assert all(map(float.__ge__, web.gaps("struggling")[3:6], (0.5, 1.0, 2.0)))
    assert web.paths("closed") == ["/"]
    assert (found["pages"], found["waiting"], found["skipped"]) == (3, 1, {"server_error": 3})

    web.sites["struggling"] |= {f"/{n}": html(science(f"mended {n}")) for n in (1, 2, 3)}
    user.run("retry")
    assert len(user.export()) == 6


def test_noindex_nofollow_and_ai_opt_outs_are_honoured(user, web):
    def page(name, head="", **headers):
        return answer(html(science(name), [f"/from-{name}"], head), **headers)

    web.sites["site"] = site = {
        "/noindex": page("noindex", '<meta name="ROBOTS" content="noindex">'),
        "/nofollow": page("nofollow", x_robots_tag="nofollow"),
        "/for-others": page("for-others", x_robots_tag="otherbot: none"),
        "/noai": page("noai", '<meta name="robots" content="noai">'),
        "/tdm": page("tdm", tdm_reservation=1),
        "/usage": page("usage", content_usage="train-ai=n"),
        "/reserved/a": page("reserved"),
    }
    site["/"] = html(science("home"), site)
    reserved = [{"location": "/reserved/", "tdm-reservation": 1}]
    site["/.well-known/tdmrep.json"] = answer(json.dumps(reserved), kind="application/json")
    signal = robots("User-agent: *\nContent-Signal: search=yes, ai-train=no\nAllow: /")
    web.sites["signal"] = {"/robots.txt": signal, "/": html(science("signal"))}
    found = user.crawl(web.url("site"), web.url("signal"), "--no-tags")
    assert user.export().keys() == {web.url("site", p) for p in ("/", "/nofollow", "/for-others")}
    assert {p for p in web.paths("site") if "from" in p} == {"/from-noindex", "/from-for-others"}
    assert "/reserved/a" not in web.paths("site")
    assert web.paths("signal") == []
    assert found["skipped"] == {"opted_out": 5, "noindex": 1, "not_found": 2}


def test_a_redirect_obeys_its_targets_robots_and_the_address_guard(user, web):
    web.sites["closed"] = {"/robots.txt": robots("User-agent: *\nDisallow: /"), "/": html("No.")}
    elsewhere = f"http://127.0.0.2:{web.server_port}/"
    web.sites["site"] = {
        "/": html(science(0), ["/a", "/b"]),
        "/a": redirect(web.url("closed")),
        "/b": redirect(elsewhere),
    }
    found = user.crawl(web.url("site"), "--no-tags")
    assert found["skipped"] == {"redirected": 2, "robots": 1, "private_address": 1}
    assert web.paths("closed") == []


def test_a_proxy_carries_every_request_and_the_guard_still_holds(user, web):
    with Web() as proxy:
        proxy.sites["far"] = {
            web.url("far"): html(science(0), [f"http://127.0.0.2:{web.server_port}/"])
        }
        address = f"http://me:hunter2@127.0.0.1:{proxy.server_port}"
        done = user.run(*user.crawl_command(web.url("far"), "--proxy", address, "--no-tags"))
        wait_until(lambda: proxy.log)
    assert web.log == []
    assert {request.site for request in proxy.log} == {"far"}
    assert all(request.headers["Proxy-Authorization"] for request in proxy.log)
    assert "1 private address" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr + user.run("status", "--json").stdout


def test_a_robots_file_that_redirects_to_another_host_waits_for_that_hosts_turn(user, web):
    seeds = [web.add_tree(name, 3)[0] for name in ("a", "b", "www")]
    web.sites["www"]["/robots.txt"] = robots("User-agent: *\nCrawl-delay: 0.3\nDisallow: /2")
    for name in "ab":
        web.sites[name]["/robots.txt"] = redirect(web.url("www", "/robots.txt"))
    for collection, first in (("redirected", seeds[:2]), ("direct", seeds[2:])):
        found = user.crawl(*first, "--collection", collection, "--no-tags")
        assert found["skipped"] == {"robots": len(first)}
    assert [request.path for request in web.log if request.site == "www"].count("/robots.txt") == 1
    assert min(web.gaps("www")) >= 0.3
