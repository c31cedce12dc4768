"""The `tag` queue."""

from collections.abc import Callable
from functools import partial

from edusift.pipeline.tagging import tag
from edusift.pipeline.worker import Worker
from edusift.settings import Settings
from edusift.store.jobs import Kind, Queue


def prepare(worker: Worker, settings: Settings) -> Callable[[], None]:
    return partial(worker.drain, Queue.TAG, {Kind.TAG: partial(tag, worker.store)})
