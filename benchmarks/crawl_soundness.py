"""What a crawl must get right at size, judged by the export and by the server's own log.

    python -m benchmarks.crawl_soundness --data DIR

Three crawls of 2,000 pages of the WebKB replay: a plain one; one whose every process is killed
halfway, and which is then run again; and one with three fetch workers, a delay and a robots.txt.
"""

import argparse
import subprocess
import time
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import psutil

from benchmarks.commands import Home, crawl_of, new_home, print_table
from benchmarks.replay import Request, serve
from benchmarks.sites import Site, webkb

PAGES = 2000
DELAY_S = 0.05
ROBOTS = f"User-agent: *\nCrawl-delay: {DELAY_S}\nDisallow: /*.htm$\nDisallow: /~s".encode()


def kill_halfway(home: Home, command: list[object]) -> None:
    process = home.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    time.sleep(4)
    while home.status()["documents"]["stored"] < PAGES // 4:
        time.sleep(0.1)
    for victim in (process, *psutil.Process(process.pid).children()):
        victim.kill()
    process.wait()
    assert home.status()["documents"]["stored"] < PAGES, "It ended before it could be killed."


def offences(log: list[Request]) -> tuple[int, int]:
    """The requests that robots.txt forbids, and those that came before the delay was over."""
    by_host = defaultdict(list)
    for request in log:
        by_host[request.host].append(request)
    gaps = [b.start - a.end for own in by_host.values() for a, b in pairwise(own)]
    forbidden = sum(r.path.endswith(".htm") or r.path.startswith("/~s") for r in log)
    return forbidden, sum(gap < DELAY_S for gap in gaps)


def crawl(site: Site, name: str, *, kill: bool = False, polite: bool = False) -> list[object]:
    robots, workers = (ROBOTS, 3) if polite else (None, 1)
    with serve(site, robots=robots) as replay, new_home(fetch_workers=workers) as home:
        command = crawl_of(replay.seeds, PAGES)
        if kill:
            kill_halfway(home, command)
        timing = home.run(*command)
        rows, counts = home.rows("export", "-o", "-"), home.status()["documents"]
    asked = Counter((r.host, r.path) for r in replay.log if r.path != "/robots.txt")
    return [
        name,
        f"{timing.wall_s:.0f}",
        f"{len(rows):,} / {len({row['url'] for row in rows}):,}",
        f"{counts['scored']:,} + {counts['other_language']}",
        sum(times > 1 for times in asked.values()),
        "{} / {}".format(*offences(replay.log)) if polite else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    site = webkb(parser.parse_args().data)
    heads = ["crawl", "s", "rows / distinct", "scored + other language", "URLs asked twice"]
    results = [
        crawl(site, "plain"),
        crawl(site, "after `kill -9`", kill=True),
        crawl(site, "three fetch workers", polite=True),
    ]
    print_table([*heads, "forbidden / early"], results)


if __name__ == "__main__":
    main()
