"""A pool of processes that end with their parent, however it ends."""

import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from multiprocessing.connection import Connection

from edusift.errors import EdusiftError


@contextmanager
def process_pool(count: int) -> Iterator[Executor]:
    """An error in the block ends the processes at once. What they were doing can be resumed."""
    context = get_context("spawn")
    watched, held = context.Pipe(duplex=False)
    with watched, held, ProcessPoolExecutor(count, context, _watch, (watched,)) as pool:
        try:
            yield pool
        except BrokenExecutor:
            raise EdusiftError("A worker process died. Run the command again to resume.") from None
        except BaseException:
            held.close()
            raise


def _watch(lifeline: Connection) -> None:
    def wait() -> None:
        lifeline.poll(None)  # Nothing is ever sent: this returns when the other end closes.
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
