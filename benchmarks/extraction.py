"""Main text: its F1 and its cost beside Resiliparse and trafilatura, and duplicate detection.

    python -m benchmarks.extraction --data DIR

F1 is that of scrapinghub/article-extraction-benchmark: precision and recall of word 4-grams for
each page, averaged over pages, then combined. edusift's rules were set on these two sets, so expect
somewhat less on others. Time is CPU time from bytes to text, with the extractors taking turns at
each page. The peer that is not a dependency: `pip install trafilatura`.

A duplicate is counted as false if it shares under 80% of its word 4-grams with the text it matched.
Mirrors are texts of over 2,000 characters with a line added.
"""

import argparse
import re
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean, harmonic_mean

import trafilatura
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

from benchmarks.sites import rows
from edusift.documents.duplicates import fingerprints
from edusift.documents.html import parse_page

DATE_LINE = "Last updated on 3 March 2021"
FOOTER = "This mirror is kept by the university's computing service. You are visitor 48213."
EXTRACTORS = {
    "edusift, with links": lambda body: parse_page(body, links=True).text,
    "Resiliparse": lambda body: extract_plain_text(
        HTMLTree.parse_from_bytes(body),
        main_content=True,
        alt_texts=False,
        comments=False,
        list_bullets=False,
        post_meta=False,
    ),
    "trafilatura": lambda body: trafilatura.extract(body, fast=True, include_comments=False) or "",
}


def shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[n : n + 4]) for n in range(max(1, len(words) - 3)) if words)


def f1(pairs: list[tuple[str, str]]) -> float:
    """The F1 of (true text, extracted text) pairs."""
    counts = [(shingles(true), shingles(found)) for true, found in pairs]
    precision = fmean((true & found).total() / found.total() for true, found in counts if found)
    recall = fmean((true & found).total() / true.total() for true, found in counts if true)
    return harmonic_mean([precision, recall])


def report_extraction(data: Path) -> None:
    sets = {name: rows(data, name) for name in ("html_articles", "html_mixed")}
    pairs, cpu_s = defaultdict(list), Counter()
    for name, pages in sets.items():
        for page in pages:
            body = page["html"].encode()
            for extractor, extract in EXTRACTORS.items():
                start = time.process_time()
                text = extract(body)
                cpu_s[extractor] += time.process_time() - start
                pairs[extractor, name].append((page["text"], text))
    print("| extractor | F1, html_articles | F1, html_mixed | ms a page |")
    print("|---|---|---|---|")
    for extractor in EXTRACTORS:
        found = [pairs[extractor, name] for name in sets]
        scores = " | ".join(f"{f1(each):.3f}" for each in found)
        print(f"| {extractor} | {scores} | {1000 * cpu_s[extractor] / sum(map(len, found)):.2f} |")


def report_duplicates(data: Path) -> None:
    print("| texts | rows | duplicates | false | date line found | footer found | µs for 5 kB |")
    print("|---|---|---|---|---|---|---|")
    for name in ("web", "bbc", "graph_wikispeedia", "graph_webkb"):
        texts = [r.get("text") or parse_page(r["html"].encode()).text for r in rows(data, name)]
        start = time.process_time()
        keys = list(map(fingerprints, texts))
        cost_us = (time.process_time() - start) / sum(map(len, texts)) * 5e9
        kept, overlaps = {}, []
        for text, its_keys in zip(texts, keys, strict=True):
            if original := next((kept[key] for key in its_keys if key in kept), None):
                one, other = set(shingles(text)), set(shingles(original))
                overlaps.append(len(one & other) / len(one | other) if one != other else 1)
            else:
                kept.update(dict.fromkeys(its_keys, text))
        long = [text for text in texts if len(text) > 2000][:2000]
        dated = fmean(_match(text, f"{DATE_LINE}\n{text}") for text in long)
        signed = fmean(_match(text, f"{text}\n{FOOTER}") for text in long)
        counts = f"{len(texts)} | {len(overlaps)} | {sum(overlap < 0.8 for overlap in overlaps)}"
        print(f"| {name} | {counts} | {dated:.1%} | {signed:.1%} | {cost_us:.0f} |")
    news = {row["id"]: row for row in rows(data, "bbc")}
    repeats = [(row, news[row["duplicate_of"]]) for row in news.values() if row["duplicate_of"]]
    found = sum(_match(row["text"], original["text"]) for row, original in repeats)
    print(f"\nOf the {len(repeats)} repeats marked in bbc, {found} are found.")


def _match(one: str, other: str) -> bool:
    return not set(fingerprints(one)).isdisjoint(fingerprints(other))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    report_extraction(data)
    print()
    report_duplicates(data)


if __name__ == "__main__":
    main()
