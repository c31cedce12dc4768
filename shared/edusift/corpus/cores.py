"""Spread work over cores: whole shards while there are enough of them, else their blocks.

Threads do it, since decompressing, decoding, scoring and compressing all release the GIL.
Work that does not, such as parsing HTML, goes to processes once there is enough of it.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Self, TypeVar

import numpy as np

from edusift.documents.batches import BLOCK_BYTES, Batch, Block, Fields
from edusift.documents.page_files import PageBlock
from edusift.documents.reading import Source, check_text_field, read_blocks
from edusift.errors import FileError
from edusift.scoring.scorer import available_cores

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

#: Told of each step forward: bytes of input, and rows.
Progress = Callable[[int, int], None]

_SLOW_BYTES_WORTH_PROCESSES = 16 << 20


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
        self._slow_bytes = 0
        self._stack = ExitStack()
        # Once it has freed a large buffer, glibc keeps those of later blocks for reuse, where it
        # would hand each back to the system and fault it in again. That saves a tenth of a run.
        np.empty(16 << 20, np.uint8)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._stack.__exit__(*error)

    def processes(self) -> Executor:
        """One process for each worker, started on first use."""
        from edusift.corpus.processes import process_pool

        with self._lock:
            if self._processes is None:
                self._processes = self._stack.enter_context(process_pool(self.workers))
            return self._processes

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
        *,
        holds_gil: bool = False,
    ) -> Iterator[_Result]:
        """Apply the next of `steps` to each batch after the first `skip`; yield in order.

        A step must be picklable; `holds_gil` says that it is slow Python. Memory stays flat,
        since only a few blocks are ever ahead.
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
                pool = self._pool_for(block, holds_gil)
                ahead.append(_Pending(pool.submit(task).result if pool else task, size))
                while len(ahead) > (2 * self.workers // self._readers if pool else 0):
                    yield self._finish(ahead.popleft())
            while ahead:
                yield self._finish(ahead.popleft())
        finally:
            with self._lock:
                self._readers -= 1

    def _finish(self, pending: _Pending[_Result]) -> _Result:
        result, rows = pending.result()
        self.progress(pending.size, rows)
        return result

    def _pool_for(self, block: Block, holds_gil: bool) -> Executor | None:
        pages = block.pages if isinstance(block, PageBlock) else ()
        if self.workers > 1 and (pages or holds_gil):
            with self._lock:
                self._slow_bytes += sum(len(page.body) for page in pages) if pages else BLOCK_BYTES
            if self._slow_bytes > _SLOW_BYTES_WORTH_PROCESSES:
                return self.processes()
        return self._threads if self._readers < self.workers else None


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
