"""Runs `edusift` as a user would, in a home of its own, and counts all of its processes' time."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

EDUSIFT = str(Path(sys.executable).with_name("edusift"))


@dataclass(frozen=True)
class Timing:
    cpu_s: float
    wall_s: float


@dataclass(frozen=True)
class Home:
    folder: Path
    settings: dict[str, str]

    def start(self, *arguments: object, **options: Any) -> subprocess.Popen[bytes]:
        clean = {name: value for name, value in os.environ.items() if "EDUSIFT_" not in name}
        command = [EDUSIFT, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=clean | self.settings, **options)

    def run(self, *arguments: object) -> Timing:
        with (self.folder / "log").open("w+b") as log:
            started = time.perf_counter()
            process = self.start(*arguments, stdout=subprocess.DEVNULL, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            wall_s = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                log.seek(0)
                sys.exit(f"edusift {arguments[0]} failed:\n{log.read().decode()}")
        return Timing(usage.ru_utime + usage.ru_stime, wall_s)

    def rows(self, *arguments: object) -> list[Any]:
        with self.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            return [json.loads(line) for line in process.stdout or ()]

    def status(self) -> Any:
        return json.loads(self.start("status", "--json", stdout=subprocess.PIPE).communicate()[0])


@contextmanager
def new_home(**settings: object) -> Iterator[Home]:
    with TemporaryDirectory() as folder:
        named = {f"EDUSIFT_{name.upper()}": str(value) for name, value in settings.items()}
        yield Home(Path(folder), named)


def crawl_of(seeds: Sequence[str], pages: int, *flags: object) -> list[object]:
    """The arguments for a crawl of a replay, with no delay unless `flags` give one."""
    loopback = ["--allow-network", "127.0.0.0/8", "--delay", 0]
    return ["crawl", *seeds, "--max-pages", pages, *loopback, *flags]


def print_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n|", " | ".join(heads), "|\n" + "|---" * len(heads) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
