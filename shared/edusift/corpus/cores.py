"""Spread work over cores: whole shards while there are enough of them, else their blocks.

Threads do it, since decompressing, decoding, scoring and compressing all release the GIL.
Pages are the exception, and go to processes.
"""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Generic, Self, TypeVar

from edusift.documents.batches import Batch, Block, Fields
from edusift.documents.page_files import PageBlock
from edusift.documents.reading import Source, check_text_field, read_blocks
from edusift.errors import EdusiftError, FileError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

#: Told of each step forward: bytes of input, and rows.
Progress = Callable[[int, int], None]

_PAGE_BLOCKS_WORTH_PROCESSES = 8


@dataclass(frozen=True, slots=True)
class _Pending(Generic[_Result]):
    result: Callable[[], tuple[_Result, int]]
    size: int


class Cores:
    """A context manager. With one worker, everything runs in the calling thread."""

    def __init__(self, workers: int | None = None, progress: Progress | None = None) -> None:
        self.workers = workers or available_cores()
        self.progress: Progress = progress or (lambda size, rows: None)
        self._threads = ThreadPoolExecutor(self.workers)
        self._processes: Executor | None = None
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._readers = 0
        self._page_blocks = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for pool in filter(None, (self._threads, self._processes)):
            pool.shutdown(cancel_futures=True)

    def each(
        self, work: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> list[_Result | FileError]:
        """Work on several items at once. One that fails on a file does not stop the others."""

        def attempt(item: _Item) -> _Result | FileError:
            try:
                return work(item)
            except FileError as error:
                return error.with_traceback(None)

        if self.workers == 1 or len(items) < 2:
            return list(map(attempt, items))
        with ThreadPoolExecutor(self.workers) as pool:
            try:
                return list(pool.map(attempt, items))
            except BaseException:
                self._stopped.set()
                raise

    def batches(
        self,
        sources: Iterable[Source],
        fields: Fields,
        steps: Iterator[Callable[[Batch], _Result]],
        skip: int = 0,
    ) -> Iterator[_Result]:
        """Apply the next of `steps` to each batch after the first `skip`; yield in order.

        A step must be picklable. Memory stays flat: only a few blocks are ever ahead.
        """
        ahead: deque[_Pending[_Result]] = deque()
        with self._lock:
            self._readers += 1
        try:
            for number, (block, is_first, size) in enumerate(_blocks(sources, fields)):
                if self._stopped.is_set():
                    raise KeyboardInterrupt
                if (step := next(steps, None)) is None:
                    raise FileError(f"{block.file} changed while it was being read.")
                if number < skip:
                    self.progress(size, 0)
                    continue
                task = partial(_apply, step, block, fields, is_first)
                pool = self._pool_for(block)
                ahead.append(_Pending(pool.submit(task).result if pool else task, size))
                while len(ahead) > (2 * self.workers // self._readers if pool else 0):
                    yield self._finish(ahead.popleft())
            while ahead:
                yield self._finish(ahead.popleft())
        except BrokenExecutor:
            raise EdusiftError("A worker process died. Run the command again to resume.") from None
        finally:
            with self._lock:
                self._readers -= 1

    def _finish(self, pending: _Pending[_Result]) -> _Result:
        result, rows = pending.result()
        self.progress(pending.size, rows)
        return result

    def _pool_for(self, block: Block) -> Executor | None:
        if self.workers > 1 and isinstance(block, PageBlock) and len(block.lines) > 1:
            with self._lock:
                self._page_blocks += 1
                if self._page_blocks == _PAGE_BLOCKS_WORTH_PROCESSES:
                    self._processes = _start_processes(self.workers)
            if self._processes:
                return self._processes
        return self._threads if self._readers < self.workers else None


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _blocks(sources: Iterable[Source], fields: Fields) -> Iterator[tuple[Block, bool, int]]:
    for source in sources:
        before = 0
        for number, (block, position) in enumerate(read_blocks(source, fields)):
            size = max(0, position - before)
            before += size
            yield block, number == 0, size


def _apply(
    step: Callable[[Batch], _Result], block: Block, fields: Fields, is_first: bool
) -> tuple[_Result, int]:
    batch = block.parse(fields)
    if is_first:
        check_text_field(batch)
    return step(batch), len(batch) + len(batch.rejections)


def _start_processes(count: int) -> Executor:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    return ProcessPoolExecutor(count, get_context("spawn"), initializer=_follow_parent)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""
    from multiprocessing import parent_process

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
