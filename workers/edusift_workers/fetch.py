"""The `fetch` queue."""

import resource
from collections.abc import Callable

from edusift.crawling.fetcher import Fetcher
from edusift.pipeline.worker import Worker
from edusift.settings import Settings

_OPEN_FILES = 10_240


def prepare(worker: Worker, settings: Settings) -> Callable[[], None]:
    # Each host visited lately has a connection open, and macOS allows 256 unless asked.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
    return Fetcher(worker, settings.fetch_concurrency).run
