"""A whole run: see what is left to do, do it, and gather the results."""

import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from edusift.corpus.cores import Cores
from edusift.corpus.counts import Counts
from edusift.corpus.plan import Plan, Shard
from edusift.corpus.shards import Work, finished, run_shard
from edusift.documents import storage
from edusift.documents.drafts import Draft, check_free
from edusift.errors import FileError

Results = Mapping[Shard, Counts | FileError]

_LOOK_UPS_AT_ONCE = 16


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
    if plan.shards and not _has_begun(plan.shards):
        check_free(plan.rejects, overwrite=plan.shards[0].overwrite)
    return done


def _check(shard: Shard, work_name: str) -> Counts | None:
    if counts := finished(shard, work_name):
        return counts
    check_free(shard.output.location, overwrite=shard.overwrite)
    if shard.aside and not _has_begun([shard]):
        check_free(shard.aside.location, overwrite=shard.overwrite)
    return None


def _has_begun(shards: Sequence[Shard]) -> bool:
    """With a receipt about, the files beside the output are an earlier attempt's own."""
    return any(shard.receipt and storage.stat_file(shard.receipt) for shard in shards)


def run_plan(plan: Plan, work: Work, cores: Cores, settled: Results) -> Outcome:
    """Run the shards but those `settled` already, as `preflight` finds them or by an error."""
    cores.progress(sum(shard.size for shard in settled), 0)
    left = [shard for shard in plan.shards if shard not in settled]
    results = cores.each(partial(run_shard, work=work, cores=cores), left)
    return conclude(plan, settled, dict(zip(left, results, strict=True)))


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
