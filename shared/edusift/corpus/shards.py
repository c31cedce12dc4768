"""Turn one shard's inputs into its outputs, in a way that survives being killed at any moment.

A receipt records a finished shard. A checkpoint records how far an unfinished one got.
Both hold a key that covers the inputs and the work, so neither outlives a change to them.
"""

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass
from functools import partial
from itertools import repeat
from typing import Any

from xxhash import xxh3_64_hexdigest

from edusift.corpus.cores import Cores
from edusift.corpus.counts import Counts
from edusift.corpus.plan import Shard, Target
from edusift.documents import storage
from edusift.documents.batches import BLOCK_BYTES, Added, Batch, Fields
from edusift.documents.drafts import Draft, check_free, write_whole
from edusift.documents.formats import Format, Kind
from edusift.documents.writing import Chunk, Writer, encode
from edusift.errors import UsageError

_CHECKPOINT_SECONDS = 0.5


@dataclass(frozen=True, slots=True, kw_only=True)
class Sorted:
    """Where a batch's rows go: the indices of those to write, and the fields to add to them."""

    counts: Counts
    output: tuple[Sequence[int], Added]
    aside: tuple[Sequence[int], Added] | None = None


Step = Callable[[Batch], Sorted]


@dataclass(frozen=True, slots=True, kw_only=True)
class Work:
    """What to do with each batch. `name` changes whenever the results would."""

    name: str
    fields: Fields
    step: Step
    steps: Callable[[Shard], Iterator[Step]] | None = None  #: In its place, one for each batch.
    always_aside: bool = False  #: Whether to write that file when it has no rows.


def read_receipt(shard: Shard, work_name: str) -> dict[str, Any] | None:
    """The receipt of an earlier run of this very work, if it got as far as to publish."""
    key = _key(shard, work_name)
    if not (key and shard.receipt and storage.stat_file(shard.receipt)):
        return None
    with storage.translated("read", shard.receipt), storage.open_file(shard.receipt) as file:
        return _read_note(file.read(), key)


def finished(shard: Shard, work_name: str) -> Counts | None:
    """The counts of a shard whose output is already what this work would write."""
    if (receipt := read_receipt(shard, work_name)) is None:
        return None
    for name, target in _targets(shard).items():
        if name in receipt["sizes"]:
            found = storage.stat_file(target.location)
            if not found or found.size != receipt["sizes"][name]:
                return None
            if found.stamp == receipt["replaced"].get(name):
                return None
    return Counts(**receipt["counts"])


def run_shard(shard: Shard, work: Work, cores: Cores) -> Counts:
    """Write a shard's outputs. It is safe beside another run of the same shard, on any machine."""
    try:
        with ExitStack() as stack:
            return _ShardRun(shard, work, stack).run(cores)
    except UsageError:  # The output exists: perhaps a twin has just finished it.
        if counts := finished(shard, work.name):
            return counts
        raise


class _ShardRun:
    def __init__(self, shard: Shard, work: Work, stack: ExitStack) -> None:
        self._shard, self._work, self._stack = shard, work, stack
        self._key, self._targets = _key(shard, work.name), _targets(shard)
        self._drafts: dict[str, Draft] = {}
        self._writers: dict[str, Writer] = {}
        self._counts, self._blocks = Counts(), 0
        path = self._draft("output").path
        # Only JSON Lines can be cut anywhere between blocks and carried on.
        appendable = all(target.format.kind is Kind.JSONL for target in self._targets.values())
        self._checkpoint = path.with_suffix(".mark") if path and self._key and appendable else None

    def run(self, cores: Cores) -> Counts:
        self._resume()
        plain = self._work.steps(self._shard) if self._work.steps else repeat(self._work.step)
        steps = (partial(_encode, step, self._targets) for step in plain)
        results = cores.batches(self._shard.sources, self._work.fields, steps, self._blocks)
        due = time.monotonic() + _CHECKPOINT_SECONDS
        try:
            for counts, chunks in results:
                for name, chunk in chunks.items():
                    self._writer(name).append(chunk)
                self._counts, self._blocks = self._counts + counts, self._blocks + 1
                if self._checkpoint and time.monotonic() > due:
                    self._save_checkpoint()
                    due = time.monotonic() + _CHECKPOINT_SECONDS
            self._drop_checkpoint()
            self._publish()
        except KeyboardInterrupt:
            if self._checkpoint and self._checkpoint.exists():
                self._checkpoint = None
                for draft in self._drafts.values():
                    draft.kept = True
            raise
        finally:
            self._drop_checkpoint()
        return self._counts

    def _draft(self, name: str) -> Draft:
        if name not in self._drafts:
            # A killed run may have published the lesser files without the output.
            overwrite = self._shard.overwrite or name != "output"
            draft = Draft(self._targets[name].location, overwrite=overwrite, resume=True)
            self._drafts[name] = self._stack.enter_context(draft)
        return self._drafts[name]

    def _writer(self, name: str, size: int = 0) -> Writer:
        if name not in self._writers:
            draft = self._draft(name)
            if draft.path:
                draft.cut_to(size)
            writer = Writer(draft, self._targets[name].format)
            self._writers[name] = self._stack.enter_context(closing(writer))
        return self._writers[name]

    def _resume(self) -> None:
        if not (self._checkpoint and self._checkpoint.exists()):
            return
        note = _read_note(self._checkpoint.read_bytes(), self._key)
        if note and all(_end(self._draft(n), end[0]) == end for n, end in note["ends"].items()):
            self._counts, self._blocks = Counts(**note["counts"]), note["blocks"]
            for name, (size, _) in note["ends"].items():
                self._writer(name, size)

    def _save_checkpoint(self) -> None:
        assert self._checkpoint
        ends = {n: _end(self._drafts[n], self._drafts[n].size) for n in self._writers}
        with storage.translated("write", self._shard.output.location):
            # A torn checkpoint does not parse, and costs only a fresh start.
            self._checkpoint.write_bytes(self._note(blocks=self._blocks, ends=ends))

    def _drop_checkpoint(self) -> None:
        if self._checkpoint:
            self._checkpoint.unlink(missing_ok=True)

    def _publish(self) -> None:
        """The receipt goes first and the output last, so no output is ever without its receipt."""
        self._writer("output")
        if self._work.always_aside:
            self._writer("aside")
        for writer in self._writers.values():
            writer.finish()
        found = {name: storage.stat_file(t.location) for name, t in self._targets.items()}
        if self._shard.receipt and self._key:
            if not self._shard.overwrite:
                check_free(self._shard.output.location, overwrite=False)
            sizes = {name: self._drafts[name].size for name in self._writers}
            old = found["output"]
            receipt = self._note(sizes=sizes, replaced={"output": old.stamp} if old else {})
            write_whole(self._shard.receipt, receipt, overwrite=True)
        for name, target in reversed(self._targets.items()):
            if name in self._writers:
                self._drafts[name].publish()
            elif found[name] and self._shard.overwrite:
                storage.remove(target.location)

    def _note(self, **facts: object) -> bytes:
        return json.dumps({"key": self._key, "counts": asdict(self._counts), **facts}).encode()


def _targets(shard: Shard) -> dict[str, Target]:
    targets = {"output": shard.output, "rejects": Target(shard.rejects, Format(Kind.JSONL))}
    return targets | {"aside": shard.aside} if shard.aside else targets


def _encode(
    step: Step, targets: dict[str, Target], batch: Batch
) -> tuple[Counts, dict[str, Chunk]]:
    rows = step(batch)
    chunks = {"output": encode(targets["output"].format, batch, *rows.output)}
    if rows.aside and rows.aside[0]:
        chunks["aside"] = encode(targets["aside"].format, batch, *rows.aside)
    if batch.rejections:
        chunks["rejects"] = b"".join(rejection.to_line() for rejection in batch.rejections)
    bad = len(batch.rejections)
    return rows.counts + Counts(read=len(batch) + bad, rejected=bad), chunks


def _key(shard: Shard, work_name: str) -> str | None:
    """None where an input, such as a pipe, cannot be recognised again."""
    inputs = [(source.relative, source.kind.value, source.stamp) for source in shard.sources]
    if not all(stamp for *_, stamp in inputs):
        return None
    outputs = [shard.output.format.ending, shard.aside and shard.aside.location]
    return xxh3_64_hexdigest(json.dumps([work_name, inputs, outputs, BLOCK_BYTES]).encode())


def _read_note(data: bytes, key: str | None) -> dict[str, Any] | None:
    with suppress(ValueError):
        note: dict[str, Any] = json.loads(data)
        if note["key"] == key:
            return note
    return None


def _end(draft: Draft, size: int) -> list[Any]:
    """Enough to tell that a draft still holds what it held at `size` bytes."""
    length = min(size, 4096)
    return [size, xxh3_64_hexdigest(os.pread(draft.file.fileno(), length, size - length))]
