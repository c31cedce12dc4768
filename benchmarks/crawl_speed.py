"""Pages a CPU-second against Scrapy, on copies of real pages over 200 loopback hosts.

    python -m benchmarks.crawl_speed --data DIR --scrapy PEERS/bin/python

Both crawl the same replay to its end with the default model, and store the text. Every process of
the crawler counts, start-up included; the server's does not. `benchmarks.scrapy_peer` says how to
install Scrapy. Further rows give edusift a larger site than its budget, tagging, and latency.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import crawl_of, new_home, print_table
from benchmarks.replay import serve
from benchmarks.scrapy_peer import crawl_with_scrapy
from benchmarks.sites import modern
from edusift.scoring.sources import DEFAULT_MODEL


def measure(data: Path, pages: int, scrapy: Path | None) -> Iterator[tuple[str, int, float, float]]:
    site = modern(data, pages)
    if scrapy:
        with serve(site) as replay:
            peer = crawl_with_scrapy(scrapy.absolute(), replay.seeds, DEFAULT_MODEL, pages)
        yield "Scrapy", peer.pages, peer.cpu_s, peer.wall_s
    for name, own_site, latency_s, flags in (
        ("edusift", site, 0, ["--no-tags"]),
        ("edusift, choosing from three times the pages", modern(data, 3 * pages), 0, ["--no-tags"]),
        ("edusift, tagging too", site, 0, []),
        ("edusift, 200 ms of latency", site, 0.2, ["--no-tags"]),
    ):
        with serve(own_site, latency_s=latency_s) as replay, new_home() as home:
            timing = home.run(*crawl_of(replay.seeds, pages, *flags))
            yield name, home.status()["documents"]["stored"], timing.cpu_s, timing.wall_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--scrapy", type=Path, metavar="PYTHON")
    parser.add_argument("--pages", type=int, default=10_000)
    arguments = parser.parse_args()
    results = measure(arguments.data, arguments.pages, arguments.scrapy)
    print_table(
        ["crawler", "pages", "CPU s", "wall s", "pages a CPU-second", "pages a second"],
        (
            (name, f"{n:,}", f"{cpu:.1f}", f"{wall:.1f}", f"{n / cpu:.0f}", f"{n / wall:.0f}")
            for name, n, cpu, wall in results
        ),
    )


if __name__ == "__main__":
    main()
