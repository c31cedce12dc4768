"""The cost of choosing the next batch, as the frontier grows.

    python -m benchmarks.frontier [--database-url URL]

Fills a frontier with made-up links of random priority, 100 to a host, and times the planner
choosing a batch from the best 200 hosts: the median of 20 runs. Nothing is fetched.
"""

import argparse
import random
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.commands import print_table
from edusift.crawling import control, crawls, frontier, planner
from edusift.crawling.links import Link, link_key
from edusift.crawling.schedule import schedule_hosts
from edusift.pipeline.scoring import open_collection
from edusift.settings import CrawlSettings, Settings
from edusift.store import bulk
from edusift.store.database import Store


def add_hosts(store: Store, crawl_id: int, numbers: range, rng: random.Random) -> None:
    for batch in bulk.batched(numbers, 1000):
        hosts = [f"site{number}.example" for number in batch]
        urls = ((host, f"http://{host}/section/page-{n}") for host in hosts for n in range(100))
        links = [
            Link(link_key(crawl_id, url), crawl_id, host, url, priority=rng.random(), depth=1)
            for host, url in urls
        ]
        with store.write() as db:
            frontier.add(db, crawl_id, links)
            schedule_hosts(db, crawls.get(db, crawl_id), hosts)


def time_planning(store: Store, crawl_id: int) -> tuple[float, int]:
    started = time.perf_counter()
    with store.write() as db:
        errands = planner.plan(db, crawls.get(db, crawl_id), slots=200, just_started=0)
    return time.perf_counter() - started, sum(len(errand.links) for errand in errands)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database-url", help="An empty database. Default: SQLite.")
    parser.add_argument("--sizes", type=int, nargs="+", default=[50_000, 500_000, 5_000_000])
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        store = Store(Settings(home=Path(folder), database_url=arguments.database_url))
        store.migrate()
        collection = open_collection(store, "default", None)
        settings = CrawlSettings(delay_s=0, max_pages=40_000)
        with store.write() as db:
            crawl = control.start(db, collection.name, ["http://seed.example/"], settings)
            crawls.change(db, crawl.id, pages=10_000)
        rng, rows = random.Random(0), []
        for before, size in zip([0, *arguments.sizes], arguments.sizes, strict=False):
            add_hosts(store, crawl.id, range(before // 100, size // 100), rng)
            seconds, chosen = zip(*(time_planning(store, crawl.id) for _ in range(20)), strict=True)
            rows.append([f"{size:,}", chosen[0], f"{median(seconds) * 1000:.1f}"])
    print_table(["waiting links", "links chosen", "ms"], rows)


if __name__ == "__main__":
    main()
