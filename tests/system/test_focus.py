import itertools
import json
from collections import Counter

import fasttext
import pytest

from tests.loopback import html, redirect, science, spam, sport


def pages_by_site(web):
    return Counter({site: len(web.paths(site)) for site in web.sites})


# With a delay, the middling site may get the turns that the good one waits out.
@pytest.mark.parametrize(("delay", "least_good"), [(0, 110), (0.05, 65)])
def test_a_budget_goes_to_good_domains_after_a_trial_for_each(user, web, delay, least_good):
    kinds = {"good": science, "middling": sport, "junk": spam}
    homes = [web.add_tree(name, 150, write)[0] for name, write in kinds.items()]
    for name, write in kinds.items():
        web.sites[name]["/"] = html(write(name), list(web.sites[name]))
    web.sites["hub"] = {"/": html(sport("hub"), homes)}
    user.crawl(web.url("hub"), "--max-pages", 150, "--delay", delay, "--no-tags")
    pages = pages_by_site(web)
    assert pages["good"] >= least_good
    assert pages["junk"] <= 15
    assert min(pages.values()) >= 1


def test_links_are_learnt_from_their_directory_and_breadth_is_blind(user, web):
    paths = [f"/{folder}/{n}" for n in range(100) for folder in ("aa", "bb", "cc", "dd")]
    web.sites["site"] = {p: html((science if "/cc/" in p else spam)(p)) for p in paths}
    web.sites["site"]["/"] = html(sport(0), paths)
    shares = {}
    for strategy in ("focused", "breadth"):
        flags = "--strategy", strategy, "--collection", strategy, "--max-pages", 80, "--no-tags"
        user.crawl(web.url("site"), *flags)
        shares[strategy] = sum("/cc/" in url for url in user.export("--collection", strategy)) / 80
    assert shares["focused"] > 0.7
    assert shares["breadth"] < 0.4


def test_a_junk_domain_is_dropped_unless_it_is_a_seed(user, web):
    web.add_tree("seed", 100, spam, links=web.add_tree("junk", 200, spam)[:1])
    found = user.crawl(web.url("seed"), "--no-tags")
    pages = pages_by_site(web)
    assert pages["seed"] == 100
    assert 5 < pages["junk"] < 100
    assert found["skipped"]["junk_domain"] > 0


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--same-site"], {"home", "www.home"}),
        (["--block", "names.txt", "--block", "www.home.localhost"], {"home", "other"}),
        (["--allow", "*.Friend.localhost"], {"home", "www.home", "a.friend"}),
    ],
)
def test_lists_and_same_site_bound_the_crawl(user, web, flags, expected):
    others = [web.add_tree(name, 1)[0] for name in ("www.home", "a.friend", "other")]
    web.add_tree("home", 1, links=others)
    web.sites["old"] = {"/": redirect(web.url("home"))}
    (user.folder / "names.txt").write_text("# Not these\nfriend.localhost\n")
    user.crawl(web.url("old"), "--no-tags", *flags)
    assert {request.site for request in web.log} == {"old", *expected}
    hosts = {
        standing["domain"].partition(".localhost")[0]
        for standing in user.json("domains", "--hosts")
    }
    assert hosts == expected


def test_traps_end_by_themselves(user, web):
    counter = itertools.count()

    def calendar(request):
        year, month = map(int, (request.path.partition("=")[2] or "2026-05").split("-"))
        near = (divmod(12 * year + month - 1 + step, 12) for step in (-1, 1))
        links = [f"/?month={y}-{m + 1:02}" for y, m in near]
        request.answer(html(f"No events in {year}-{month}.", links))

    web.sites = {
        "calendar": {"*": calendar},
        "known-id": {"*": lambda r: r.answer(html(science(1), [f"/?PHPSESSID={next(counter)}"]))},
        "odd-id": {"*": lambda r: r.answer(html(science(2), [f"/?v={next(counter)}x"]))},
        "deep": {"*": lambda r: r.answer(html(science(r.path), ["more/"]))},
        "redirects": {"*": lambda r: redirect(f"/r{next(counter)}")(r)},
        "maze": {"*": lambda r: r.answer(html(r.path, [f"/m{next(counter)}" for _ in range(5)]))},
    }
    seeds = list(map(web.url, web.sites))
    found = user.crawl(*seeds, "--max-pages", 5000, "--no-tags")
    limits = {"calendar": 30, "known-id": 1, "odd-id": 3, "deep": 5, "redirects": 8, "maze": 450}
    assert not pages_by_site(web) - Counter(limits)
    assert found["note"] == "No link is left to follow."
    assert found["skipped"]["trap"] > 0


def test_duplicates_mirrors_and_variants_are_kept_once(user, web):
    def canonical(path):
        return f'<link rel="canonical" href="{path}">'

    long = " ".join(map(science, range(3)))
    web.sites["site"] = site = {
        "/a": html(long),
        "/a-copy": html(long),
        "/a-dated": html(f"{long} Updated on Tuesday."),
        "/b?print=1": html(science("print"), ["/b"], canonical("/b")),
        "/e/": html(science("e"), ["/e"], canonical("/e")),
        "/c": html(science("c"), head=canonical("/")),
        "/d": html(science("d"), head=canonical(web.url("victim"))),
    }
    site["/"] = html(science("home"), [*site, "/a#part", "/x/../a?utm_source=feed"])
    site["/b"] = html(science("b"), [web.url("mirror")], canonical("/b"))
    site["/e"] = redirect("/e/")
    web.sites["mirror"] = site
    found = user.crawl(web.url("site"), "--no-tags")
    rows = user.export()
    assert sum(row["text"].startswith(long) for row in rows.values()) == 1
    assert rows[web.url("site", "/b")]["text"] == science("b")
    assert {web.url("site", path) for path in ("/", "/c", "/d", "/e")} < rows.keys()
    assert len(rows) == found["pages"] == 6 + any("mirror" in name for name in rows)
    assert web.paths("site").count("/a") == 1


def test_the_frontier_is_bounded(user, web):
    user.configure(crawl_max_frontier=50)
    web.sites["site"] = {
        "*": lambda r: r.answer(html(science(r.path), [f"{r.path}{n:02}" for n in range(40)]))
    }
    found = user.crawl(web.url("site"), "--max-pages", 30, "--no-tags")
    assert found["waiting"] == 50
    assert found["skipped"] == {"frontier_full": 30 * 40 + 1 - 30 - 50}


def test_a_scored_corpus_ranks_domains_and_seeds_a_crawl(any_user, web):
    good, junk = web.add_tree("good", 30), web.add_tree("junk", 30, spam)
    rows = [{"link": url, "text": science(url)} for url in good[10:]]
    rows += [{"link": url, "text": spam(url)} for url in junk] + [{"text": "No address."}]
    any_user.run("score", any_user.write("corpus.jsonl", rows), "-o", "scored.parquet")
    assert "--url-field" in any_user.run("domains", "scored.parquet", status=1).stderr
    for _ in range(2):
        ranking = any_user.json("domains", "scored.parquet", "--url-field", "link")
    assert [(s["domain"], s["pages"]) for s in ranking] == [
        ("good.localhost", 20),
        ("junk.localhost", 30),
    ]
    assert any_user.export() == {}
    assert any_user.crawl("--from-domains", 1, "--no-tags")["pages"] == 30
    assert (web.paths("good")[0] != "/", web.paths("junk")) == (True, [])


def test_another_model_rescores_the_collection_and_never_mixes_ranks(user):
    lines = [
        f"__label__{label} {write(n)}"
        for n in range(40)
        for label, write in (("cc", science), ("hq", spam))
    ]
    (user.folder / "train.txt").write_text("\n".join(lines))
    options = {"dim": 4, "epoch": 20, "lr": 0.5, "thread": 1, "verbose": 0}
    fasttext.train_supervised(str(user.folder / "train.txt"), **options).save_model(
        str(user.folder / "spam.bin")
    )
    rows = [
        {"url": f"http://{w.__name__}.example/{n}", "text": w(n)}
        for n in range(9)
        for w in (science, spam)
    ]
    user.run("ingest", user.write("a.jsonl", rows), "--no-tags")
    for model, best in (("spam.bin", "spam.example"), ("default", "science.example")):
        user.run("ingest", "a.jsonl", "--no-tags", "--model", model)
        ranking = user.json("domains")
        assert (ranking[0]["domain"], [s["pages"] for s in ranking]) == (best, [9, 9])


def test_score_spreads_shards_over_the_queue(any_user):
    (any_user.folder / "in").mkdir()
    for n in range(3):
        any_user.write(f"in/{n}.jsonl", [{"text": science((n, row))} for row in range(5)])
    (any_user.folder / "in/cut.jsonl.gz").write_bytes(b"\x1f\x8b\x08")
    counts = any_user.json("score", "in", "-o", "queued", "--queue", status=1)
    assert (counts["written"], len(counts["errors"])) == (15, 1)
    any_user.run("score", "in", "-o", "local", status=1)
    for n in range(3):
        queued, local = (
            (any_user.folder / f / f"{n}.jsonl").read_text() for f in ("queued", "local")
        )
        assert queued == local
        assert json.loads(queued.splitlines()[0])["edu_score"] > 1
