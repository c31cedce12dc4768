"""A whole run: see what is left to do, do it, and gather the results."""

import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import partial

from edusift.corpus.cores import Cores
from edusift.corpus.counts import Counts
from edusift.corpus.plan import Plan, Shard
from edusift.corpus.shards import Work, finished, read_receipt, run_shard
from edusift.documents import storage
from edusift.documents.drafts import Draft, check_free
from edusift.documents.rejects import LINE_START
from edusift.errors import FileError

Results = Mapping[Shard, Counts | FileError]

_LOOK_UPS_AT_ONCE = 16
#: About a sixth of the work holds the GIL, so more cores than this do better as processes.
_MOST_THREADS = 4
_BYTES_WORTH_PROCESSES = 500_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    counts: Counts  #: Of the shards that have an output, whichever run wrote it.
    shards: int
    skipped: int  #: Shards that an earlier run finished.
    errors: list[str]  #: One for each shard that has no output.
    rejects: str | None  #: The rejects file, if a row was rejected.
    lowest_kept: float | None = None  #: The score at which a top share was cut.


def preflight(plan: Plan, work_name: str) -> dict[Shard, Counts]:
    """The shards that are finished. Raises UsageError if any other would replace a file unasked."""
    with ThreadPoolExecutor(_LOOK_UPS_AT_ONCE) as pool:  # Each may be a request to a bucket.
        found = pool.map(partial(_check, work_name=work_name), plan.shards)
        done = {shard: counts for shard, counts in zip(plan.shards, found, strict=True) if counts}
    if plan.shards and not _holds_own_rejects(plan):
        check_free(plan.rejects, overwrite=plan.shards[0].overwrite)
    return done


def _check(shard: Shard, work_name: str) -> Counts | None:
    if counts := finished(shard, work_name):
        return counts
    check_free(shard.output.location, overwrite=shard.overwrite)
    if shard.aside and not read_receipt(shard, work_name):
        check_free(shard.aside.location, overwrite=shard.overwrite)
    return None


def _holds_own_rejects(plan: Plan) -> bool:
    """Whether the rejects file is an earlier attempt's, which this run writes again in full."""
    found = storage.stat_file(plan.rejects)
    if not (found and found.size):
        return False
    with storage.translated("read", plan.rejects), storage.open_file(plan.rejects) as file:
        if file.read(len(LINE_START)) != LINE_START:
            return False
    return any(shard.receipt and storage.stat_file(shard.receipt) for shard in plan.shards)


def run_plan(plan: Plan, work: Work, cores: Cores, settled: Results) -> Outcome:
    """Run the shards but those `settled` already, as `preflight` finds them or by an error."""
    cores.progress(sum(shard.size for shard in settled), 0)
    left = [shard for shard in plan.shards if shard not in settled]
    many = len(left) >= cores.workers > _MOST_THREADS and plan.size > _BYTES_WORTH_PROCESSES
    piped = any(source.size is None for shard in left for source in shard.sources)
    if many and not piped and not work.steps:
        return conclude(plan, settled, _run_in_processes(left, work, cores))
    results = cores.each(partial(run_shard, work=work, cores=cores), left)
    return conclude(plan, settled, dict(zip(left, results, strict=True)))


def _run_in_processes(shards: list[Shard], work: Work, cores: Cores) -> Results:
    pool, results = cores.processes(), dict[Shard, Counts | FileError]()
    running = {pool.submit(run_alone, shard, work): shard for shard in shards}
    for future in as_completed(running):
        shard, rows = running[future], 0
        try:
            results[shard] = counts = future.result()
            rows = counts.read
        except FileError as error:
            results[shard] = error
        cores.progress(shard.size, rows)
    return results


def run_alone(shard: Shard, work: Work, workers: int = 1) -> Counts:
    with Cores(workers) as cores:
        return run_shard(shard, work, cores)


def conclude(plan: Plan, settled: Results, results: Results) -> Outcome:
    """Add up the shards, and gather their rejected rows into one file in the order of the input."""
    every = {**settled, **results}
    good = {shard: n for shard in plan.shards if isinstance(n := every[shard], Counts)}
    total = sum(good.values(), Counts())
    if not plan.to_folder:
        for shard in good:  # One file needs no receipt once its run has seen it finished.
            if shard.receipt:
                storage.remove(shard.receipt)
    elif total.rejected:
        with Draft(plan.rejects, overwrite=True) as draft:
            for location in (shard.rejects for shard, counts in good.items() if counts.rejected):
                with storage.translated("copy", location), storage.open_file(location) as file:
                    shutil.copyfileobj(file, draft.file)
            draft.publish()
    elif good and plan.shards[0].overwrite and storage.stat_file(plan.rejects):
        storage.remove(plan.rejects)
    return Outcome(
        counts=total,
        shards=len(plan.shards),
        skipped=len(good.keys() & settled.keys()),
        errors=[str(error) for error in every.values() if isinstance(error, FileError)],
        rejects=plan.rejects if total.rejected else None,
    )
