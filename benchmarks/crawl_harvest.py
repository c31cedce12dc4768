"""Harvest: the share of top-decile pages in the first tenth of a site, through the real queues.

    python -m benchmarks.crawl_harvest --data DIR

Every page of a replay is scored beforehand to find its top decile. Each strategy then crawls with a
budget of a tenth of the site and no delay, from the same five random sets of three seeds. A set is
drawn again if a tenth of the site cannot be reached from it. Ratios are of the means.
"""

import argparse
import random
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.commands import crawl_of, new_home, print_table
from benchmarks.replay import SITES, serve
from benchmarks.sites import Site
from edusift import Scorer
from edusift.crawling.content import read_content
from edusift.settings import CrawlSettings, Strategy


def survey(site: Site) -> tuple[set[str], dict[str, list[str]]]:
    """The top decile, and each page's links."""
    texts, links = [], {}
    for url, body in site.pages.items():
        content = read_content(url, body, {}, "text/html", "utf-8", CrawlSettings())
        texts.append(content.document.text if content.document else "")
        links[url] = [target for target in content.links if target in site.pages]
    scores = np.nan_to_num(Scorer.load().score(texts))
    urls = list(links)
    return {urls[n] for n in np.argsort(-scores)[: len(urls) // 10]}, links


def draw_seeds(links: dict[str, list[str]], rng: random.Random) -> list[str]:
    while True:
        seeds = rng.sample(list(links), 3)
        reached, queue = set(seeds), list(seeds)
        for url in queue:
            queue += [target for target in links[url] if target not in reached]
            reached.update(links[url])
        if len(reached) >= len(links) // 10:
            return seeds


def harvests(site: Site, strategies: list[Strategy]) -> dict[Strategy, float]:
    top, links = survey(site)
    rng, budget = random.Random(0), len(links) // 10
    seed_sets = [draw_seeds(links, rng) for _ in range(5)]

    def harvest(seeds: list[str], strategy: Strategy) -> float:
        with new_home() as home:
            home.run(*crawl_of(seeds, budget, "--strategy", strategy, "--no-tags"))
            return sum(row["url"] in top for row in home.rows("export", "-o", "-")) / budget

    with serve(site):
        return {way: mean(harvest(seeds, way) for seeds in seed_sets) for way in strategies}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sites", nargs="+", default=["wikispeedia", "webkb", "mixed"])
    arguments = parser.parse_args()
    strategies = [Strategy.BREADTH, Strategy.PARENT, Strategy.FOCUSED]

    def row(name: str) -> list[str]:
        found = harvests(SITES[name](arguments.data), strategies)
        return [name, *(f"{x:.3f} ({x / found[Strategy.BREADTH]:.2f}×)" for x in found.values())]

    print_table(["site", *strategies], map(row, arguments.sites))


if __name__ == "__main__":
    main()
