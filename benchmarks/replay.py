"""Serve a site of `benchmarks.sites` on loopback, from a process of its own, and log each request.

    site = modern(data, pages=20_000)
    with serve(site, latency_s=0.2) as replay:
        crawl(replay.seeds)
    print(len(replay.log))

Crawlers need `--allow-network 127.0.0.0/8`. To look at a site, or to crawl it by hand:

    python -m benchmarks.replay webkb --data DIR
"""

import argparse
import asyncio
import multiprocessing
import resource
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.sites import Site, mixed, modern, webkb, wikispeedia
from edusift.documents.urls import host_of, normalise_url

SITES = {site.__name__: site for site in (wikispeedia, webkb, modern, mixed)}


class Request(NamedTuple):
    """One request. Times are `time.time()` when it had arrived and when its answer was sent."""

    host: str
    path: str
    start: float
    end: float
    status: int


@dataclass
class Replay:
    """A running server. Its log, in order of arrival, is filled in when it stops."""

    seeds: list[str]
    log: list[Request] = field(default_factory=list)


@contextmanager
def serve(site: Site, *, latency_s: float = 0, robots: bytes | None = None) -> Iterator[Replay]:
    """Serve `site`. Every host answers after `latency_s`, and has `robots` as its robots.txt."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run, args=(theirs, site, latency_s, robots), daemon=True)
    process.start()
    theirs.close()
    replay = Replay(site.seeds)
    try:
        ours.recv()
        yield replay
        ours.send("stop")
        replay.log += sorted(map(Request._make, ours.recv()), key=lambda request: request.start)
    finally:
        process.kill()
        process.join()
        ours.close()


def _run(parent: Connection, site: Site, latency_s: float, robots: bytes | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    log: list[tuple[Any, ...]] = []

    async def listen() -> None:
        loop = asyncio.get_running_loop()
        for host in set(map(host_of, site.pages)):
            address, port = host.split(":")
            await loop.create_server(
                lambda host=host: _Connection(host, site, latency_s, robots, log), address, port
            )
        stop = asyncio.Event()
        loop.add_reader(parent, stop.set)  # Also if the parent dies.
        parent.send("ready")
        await stop.wait()

    asyncio.run(listen())
    parent.send(log)


@dataclass
class _Connection(asyncio.Protocol):
    """As much HTTP/1.1 as a crawler's GET needs, so that the server takes little of the CPU."""

    host: str
    site: Site
    latency_s: float
    robots: bytes | None
    log: list[tuple[Any, ...]]
    unread: bytes = b""

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        *requests, self.unread = (self.unread + data).split(b"\r\n\r\n")
        for request in requests:
            path = request.split(b" ", 2)[1].decode()
            asyncio.get_running_loop().call_later(self.latency_s, self._answer, path, time.time())

    def _answer(self, path: str, start: float) -> None:
        if path == "/robots.txt":
            kind, body = "text/plain", self.robots
        else:
            kind, body = (
                "text/html",
                self.site.pages.get(normalise_url(f"http://{self.host}{path}")),
            )
        status = HTTPStatus.NOT_FOUND if body is None else HTTPStatus.OK
        head = (
            f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: {kind}; charset=utf-8\r\n"
            f"Content-Length: {len(body or b'')}\r\n\r\n"
        )
        self.log.append((self.host, path, start, time.time(), status.value))
        self.transport.write(head.encode() + (body or b""))


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve a site on loopback until Ctrl-C.")
    parser.add_argument("site", choices=SITES)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--latency", type=float, default=0, metavar="SECONDS")
    arguments = parser.parse_args()
    site = SITES[arguments.site](arguments.data)
    with serve(site, latency_s=arguments.latency) as replay, suppress(KeyboardInterrupt):
        print(*replay.seeds, sep="\n", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
