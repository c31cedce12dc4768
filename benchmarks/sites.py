"""Sites for `benchmarks.replay`, made from public data sets.

Each host is an address in 127.0.0.0/8, which Linux answers as it is. Every link is rewritten to
one of the site's own pages or disabled, so that no crawler can be led to a real host.
"""

import gzip
import random
import re
import socket
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape, unescape
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import orjson

from edusift.documents.urls import host_of, normalise_url

# A link's address, or else the name of an attribute that leads elsewhere or turns crawlers away.
_REFERENCE = re.compile(
    r"""(?P<tag><(?:a|area|frame)\s[^<>]*?(?<![\w-])(?:href|src)\s*=\s*)"""
    r"""(?P<address>"[^"]*"|'[^']*'|[^\s>]*)"""
    r"""|(?<![\w-])(?:(?:href|src|http-equiv)(?=\s*=)|name(?=\s*=\s*["']?(?:robots|tdm-)))""",
    re.IGNORECASE,
)
_SLOT = re.compile(
    r"<(script|style)\b.*?</\1|\0(?P<link>[^\0]*)\0|(?<=>)(?P<text>\s*[^<>\0]{20,})(?=<)",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class Site:
    """Pages by normalised URL, as UTF-8 HTML, and URLs to start a crawl from."""

    pages: Mapping[str, bytes]
    seeds: list[str]


def rows(data: Path, name: str) -> list[dict[str, Any]]:
    """The rows of one data set."""
    with gzip.open(data / f"{name}.jsonl.gz") as lines:
        return [orjson.loads(line) for line in lines]


def wikispeedia(data: Path) -> Site:
    """Wikipedia for Schools on one host: each article's text, and its links in a menu."""
    articles = rows(data, "graph_wikispeedia")
    urls = _moved([article["url"] for article in articles])
    pages = {
        urls[article["url"]]: _page(
            article["title"],
            article["text"],
            [
                (urls[link["url"]], link["anchor"])
                for link in article["links"]
                if link["url"] in urls
            ],
        )
        for article in articles
    }
    return Site(pages, random.Random(0).sample(list(pages), 3))


def webkb(data: Path) -> Site:
    """University pages of 1997 as they were written, each host on an address of its own."""
    originals = {normalise_url(row["url"]): row for row in rows(data, "graph_webkb")}
    urls = _moved([url for url in originals if url])
    aliases = {_alias(url): moved for url, moved in urls.items()}
    pages = {}
    for url, moved in urls.items():

        def rewrite(href: str, url: str = url) -> str | None:
            try:
                target = normalise_url(urljoin(url, href)) or ""
            except ValueError:
                return None
            return escape(urls.get(target) or aliases.get(_alias(target), ""))

        pages[moved] = _relinked(originals[url]["html"], rewrite).encode()
    by_links = sorted(pages, key=lambda url: pages[url].count(b'"http://127.'), reverse=True)
    return Site(pages, by_links[:20])


def _alias(url: str) -> str:
    """What the spellings of a folder's address have in common, since its server would redirect."""
    return re.sub(r"/(?:index\.html?)?$", "", url.lower())


def mixed(data: Path, pages_a_host: int = 25) -> Site:
    """Web texts on hosts that each keep to one topic and format, but for a fifth of their pages.

    A page links to its host's home, to six of its host's pages, and to two pages elsewhere: one on
    its host's topic, one on any. An anchor is the first words of its target.
    """
    rng = random.Random(0)
    texts = [row for row in rows(data, "web") if row.get("topic") and row.get("format")]
    rng.shuffle(texts)
    strays, texts = texts[: len(texts) // 5], texts[len(texts) // 5 :]
    texts.sort(key=lambda row: (row["topic"], row["format"]))
    own = pages_a_host * 4 // 5
    groups = [texts[start : start + own] for start in range(0, len(texts), own)]
    hosts, by_topic = [], defaultdict(list)
    for number, (origin, group) in enumerate(zip(_origins(len(groups)), groups, strict=True)):
        host = []
        for row in group + strays[number :: len(groups)]:
            title = " ".join(row["text"].split()[:8])
            slug = "-".join(re.findall(r"[a-z0-9]+", title.lower())[:6])
            host.append((f"{origin}/{len(host)}-{slug}" if host else f"{origin}/", title, row))
        hosts.append(host)
        by_topic[group[0]["topic"]] += host
    pages = {}
    for host in hosts:
        for place, (url, title, row) in enumerate(host):
            targets = [host[0], host[(place + 1) % len(host)], *rng.choices(host, k=5)]
            targets += [rng.choice(by_topic[host[0][2]["topic"]]), rng.choice(rng.choice(hosts))]
            pages[url] = _page(title, row["text"], [target[:2] for target in targets])
    return Site(pages, [host[0][0] for host in rng.sample(hosts, 3)])


def modern(data: Path, pages: int = 20_000, hosts: int = 200) -> Site:
    """Copies of real pages of today, markup and all, made as they are asked for.

    Every run of text of 20 characters or more is replaced by as much other web text, so no two
    copies are duplicates. Of a page's links, seven in ten are its host's menu, two lead to any page
    of its host and one to another host. Every page can be reached from its host's home.
    """
    templates = [
        row["html"] for name in ("html_articles", "html_mixed") for row in rows(data, name)
    ]
    words = " ".join(row["text"] for row in rows(data, "web")[::4]).split()
    filler = " ".join(word for word in words if word.isascii() and escape(word, False) == word)
    copies = _Copies([_template(html) for html in templates], filler.encode(), pages, hosts)
    return Site(copies, list(copies)[:hosts])


class _Copies(Mapping[str, bytes]):
    """Page `n` is on host `n % hosts`. A template holds markup, link numbers and text lengths."""

    def __init__(self, templates: list[list[Any]], filler: bytes, pages: int, hosts: int) -> None:
        self._templates, self._filler, self._hosts = templates, filler, hosts
        origins, rng = _origins(hosts), random.Random(0)
        words = [word.decode() for word in filler[:100_000].lower().split() if word.isalpha()]
        self._paths = [b"/"] * hosts + [
            f"/{words[n % 7]}/{'-'.join(rng.choices(words, k=5))}-{n}".encode()
            for n in range(hosts, pages)
        ]
        self._urls = [origins[n % hosts].encode() + path for n, path in enumerate(self._paths)]
        self._numbers = {url.decode(): number for number, url in enumerate(self._urls)}

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __getitem__(self, url: str) -> bytes:
        number = self._numbers[url]
        rng, filler = random.Random(number), self._filler
        place, host = divmod(number, self._hosts)
        own = range(host, len(self), self._hosts)
        children = own[4 * place + 1 : 4 * place + 5]
        parts, targets, offset, run = [], {}, 0, 0
        for kind, value in self._templates[number % len(self._templates)]:
            if kind == "markup":
                parts.append(value)
            elif kind == "text":
                if run <= 0:
                    offset, run = rng.randrange(len(filler) - value - 2000), 1000
                start = filler.find(b" ", offset) + 1
                offset, run = start + value, run - value
                parts.append(filler[start:offset])
            elif kind == "children":
                parts += [b'<a href="%b">More</a> ' % self._paths[child] for child in children]
            else:
                if value not in targets:
                    choices = range(len(self)) if value % 10 == 9 else own
                    in_menu = value % 10 < 7
                    targets[value] = own[value % len(own)] if in_menu else rng.choice(choices)
                target = targets[value]
                relative = kind == "path" and target % self._hosts == host
                parts.append((self._paths if relative else self._urls)[target])
        return b"".join(parts)


def _template(html: str) -> list[Any]:
    html = _relinked(html.replace("\0", ""), lambda href: f"\0{href}\0")
    body = re.search(r"</head>.*?<body[^>]*>|\Z", html, re.IGNORECASE | re.DOTALL)
    assert body
    slots: list[Any] = []
    links: dict[str, int] = {}
    for half in (html[: body.end()], html[body.end() :]):
        if slots:
            slots += [("markup", b"<nav>"), ("children", None), ("markup", b"</nav>")]
        position = 0
        for found in _SLOT.finditer(half):
            href, text = found["link"], (found["text"] or "").strip()
            if href is not None:
                slot = ("url" if "//" in href else "path", links.setdefault(href, len(links)))
            elif len(text) >= 20:
                slot = ("text", len(text))
            else:
                continue
            # Marks left inside scripts are no links.
            slots += [("markup", _unmarked(half[position : found.start()])), slot]
            position = found.end()
        slots.append(("markup", _unmarked(half[position:])))
    return slots


def _unmarked(html: str) -> bytes:
    return re.sub("\0[^\0]*\0", "#", html).encode()


def _relinked(html: str, rewrite: Any) -> str:
    """Give each link the address that `rewrite` returns, and disable every other reference."""

    def replace(found: re.Match[str]) -> str:
        if not found["tag"]:
            return f"data-{found[0]}"
        href = unescape(found["address"].strip("\"'")).strip()
        leads_on = not href.lower().startswith(("#", "javascript:", "mailto:", "tel:"))
        return f'{found["tag"]}"{(leads_on and rewrite(href)) or "#"}"'

    return _REFERENCE.sub(replace, html)


def _page(title: str, text: str, links: list[tuple[str, str]]) -> bytes:
    paragraphs = "".join(f"<p>{escape(line)}</p>\n" for line in text.splitlines() if line.strip())
    menu = "".join(f'<li><a href="{escape(url)}">{escape(anchor)}</a>\n' for url, anchor in links)
    return (
        f"<!doctype html><html><head><title>{escape(title)}</title></head><body>\n"
        f"<main>{paragraphs}</main>\n<nav><ul>{menu}</ul></nav></body></html>"
    ).encode(errors="replace")


def _moved(urls: list[str]) -> dict[str, str]:
    """For each URL, the same path on the loopback address that stands for its host."""
    hosts = list(dict.fromkeys(map(host_of, urls)))
    origins = dict(zip(hosts, _origins(len(hosts)), strict=True))
    moved = {url: normalise_url(f"{origins[host_of(url)]}/{url.split('/', 3)[3]}") for url in urls}
    return {url: new for url, new in moved.items() if new}


def _origins(count: int) -> list[str]:
    """Loopback origins on a port that is free now. Its five digits keep page sizes constant."""
    with socket.create_server(("127.0.1.1", 0)) as probe:
        port = probe.getsockname()[1]
    return [f"http://127.0.{1 + n // 250}.{1 + n % 250}:{port}" for n in range(count)]
