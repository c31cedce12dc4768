"""Start-up, the demo, and articles through the embedded store at two sizes.

    python -m benchmarks.store --data DIR

Times are of whole commands from the shell, with the kernels already compiled. The articles are the
`web` pages, repeated under new ids where more are needed.
"""

import argparse
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import orjson

from benchmarks.commands import Timing, new_home, print_table
from benchmarks.sites import rows


def measure(data: Path) -> Iterator[tuple[str, int, Timing]]:
    with new_home() as home:
        for command, runs in (("--help", 9), ("demo", 3)):
            timings = sorted((home.run(command) for _ in range(runs)), key=lambda t: t.wall_s)
            yield command, 0, timings[runs // 2]
    pages = rows(data, "web")
    for size in (5000, 50_000):
        with new_home() as home:
            numbered = (page | {"id": n} for n, page in enumerate(islice(cycle(pages), size)))
            with (home.folder / "in.jsonl").open("wb") as file:
                file.writelines(orjson.dumps(row) + b"\n" for row in numbered)
            yield "ingest --no-tags", size, home.run("ingest", "in.jsonl", "--no-tags")
            yield "ingest", size, home.run("ingest", "in.jsonl", "--collection", "tagged")
            yield "export", size, home.run("export", "-o", "out.jsonl")
            yield "domains", size, home.run("domains")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    print_table(
        ["command", "articles", "s"],
        (
            (f"`{command}`", f"{size:,}" if size else "", f"{t.wall_s:.2f}")
            for command, size, t in measure(parser.parse_args().data)
        ),
    )


if __name__ == "__main__":
    main()
