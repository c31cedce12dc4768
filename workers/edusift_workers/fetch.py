"""The `fetch` queue."""

from collections.abc import Callable

from edusift.crawling.fetcher import Fetcher
from edusift.pipeline.worker import Worker
from edusift.settings import Settings


def prepare(worker: Worker, settings: Settings) -> Callable[[], None]:
    return Fetcher(worker, settings.fetch_concurrency).run
