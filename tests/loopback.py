"""A web of `*.localhost` sites on one loopback port, which logs requests and misbehaves at will."""

import random
import re
import threading
import time
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from itertools import pairwise


@cache
def _sentences(*sites):
    folder = files("edusift_producers.sample_web") / "sites"
    pages = [p for s in sites for p in tomllib.loads((folder / f"{s}.toml").read_text())["page"]]
    text = re.sub(r"<[^>]*>|\]\([^)]*\)|\[", "", " ".join(page["text"] for page in pages))
    return re.split(r"(?<=[.!?]) ", " ".join(text.split()))


def _drawn(sentences, seed):
    """Model-written sentences in an order, and with figures, that no other seed shares."""
    rng = random.Random(str(seed))
    return " ".join(f"{s} ({rng.randrange(9999)})" for s in rng.sample(sentences, 12))


def science(seed):
    return _drawn(_sentences("field-notes", "study-digest"), seed)


def sport(seed):
    return _drawn(_sentences("touchline"), seed)


def spam(seed):
    return _drawn(_sentences("top-deals", "kit-shed"), seed)


def french(seed):
    return _drawn(_sentences("petit-labo"), seed)


def html(text, links=(), head=""):
    menu = "".join(f'<a href="{escape(url)}">more</a> ' for url in links)
    body = f"<main><p>{escape(text)}</p></main><nav>{menu}</nav>"
    return f"<html><head><title>A page</title>{head}</head><body>{body}</body></html>"


@dataclass
class Request:
    site: str
    path: str
    headers: object
    start: float
    end: float | None = None
    status: int | None = None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        web = self.server
        site = self.headers["Host"].partition(".localhost")[0]
        self.entry = Request(site, self.path, self.headers, time.monotonic())
        web.log.append(self.entry)
        routes = web.sites.get(site, {})
        route = routes.get(self.path)
        if route is None and not self.path.startswith(("/robots.txt", "/.well-known/")):
            route = routes.get("*")
        if callable(route):
            route(self)
        elif route is None:
            self.answer(status=404)
        else:
            self.answer(route)

    def answer(self, body="", status=200, kind="text/html; charset=utf-8", **headers):
        body = body.encode() if isinstance(body, str) else body
        self.entry.status, self.entry.end = status, time.monotonic()
        self.begin(status, kind, content_length=len(body), **headers)
        self.wfile.write(body)

    def begin(self, status=200, kind="text/html", **headers):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


def answer(*arguments, **options):
    return lambda request: request.answer(*arguments, **options)


def redirect(location, status=301):
    return answer(status=status, location=location)


def in_turn(*routes):
    """One route for each request; the last one stays."""
    left = list(routes)
    return lambda request: (left.pop(0) if len(left) > 1 else left[0])(request)


class Web(ThreadingHTTPServer):
    """`sites[name][path]` is a body or a function of the request. The path "*" takes the rest."""

    request_queue_size = 200

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.sites, self.log = {}, []
        self.scheme = "https" if tls else "http"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def url(self, site, path="/"):
        return f"{self.scheme}://{site}.localhost:{self.server_port}{path}"

    def add_tree(self, site, pages, write=science, links=()):
        """A site of `pages` pages, each linking to four more. Returns their URLs."""
        paths = ["/", *(f"/{n}" for n in range(1, pages))]
        self.sites[site] = {
            path: html(write((site, n)), ["/", *paths[4 * n + 1 : 4 * n + 5], *links])
            for n, path in enumerate(paths)
        }
        return [self.url(site, path) for path in paths]

    def paths(self, site):
        """The pages asked of a site, in order."""
        policies = ("/robots.txt", "/.well-known/tdmrep.json")
        return [r.path for r in self.log if r.site == site and r.path not in policies]

    def gaps(self, site):
        """The seconds from each answer to the next request."""
        own = [request for request in self.log if request.site == site]
        return [after.start - before.end for before, after in pairwise(own)]
