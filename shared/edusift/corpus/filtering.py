"""Keep the rows of a corpus that meet some criteria.

A threshold or a language takes one pass. The top share and duplicates take two: a survey of
every shard, then, once the whole corpus is known, the writing.
"""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, repeat
from pathlib import Path

import numpy as np

from edusift.corpus.cores import Cores
from edusift.corpus.counts import Counts
from edusift.corpus.criteria import Criteria
from edusift.corpus.plan import Plan, Shard
from edusift.corpus.runs import Outcome, conclude, preflight, run_plan
from edusift.corpus.scores import Model, Scores, stored_scores
from edusift.corpus.selection import (
    KEY,
    ROW,
    Table,
    Verdict,
    keep_top,
    mark_duplicates,
    read_chunks,
)
from edusift.corpus.shards import Sorted, Step, Work
from edusift.documents import storage
from edusift.documents.batches import Added, Batch, Fields
from edusift.documents.sources import Source
from edusift.errors import FileError

REASON_FIELD = "edu_dropped"

_REASONS = np.array([verdict.name.lower() for verdict in Verdict])


@dataclass(frozen=True, slots=True, kw_only=True)
class Filtering:
    criteria: Criteria
    scores: Model | str  #: A model, or the field whose numbers are taken as they are.
    fields: Fields
    keep_dropped: bool  #: Whether every row left out is set aside, or only the unscored.

    @property
    def name(self) -> str:
        scores = self.scores if isinstance(self.scores, str) else self.scores.version
        return f"filter {self.criteria} {scores} {self.fields} {self.keep_dropped}"

    def judge(self, batch: Batch) -> tuple[Table, Counts]:
        if isinstance(self.scores, str):
            scores, counts = stored_scores(batch, self.scores), Counts()
        else:
            scores, counts = self.scores.score_or_reuse(batch)
        rows = np.empty(len(batch), ROW)
        rows["score"], rows["size"] = scores, batch.texts.sizes
        rows["verdict"] = self.criteria.verdicts(batch.texts, scores)
        return rows, counts

    def sort(self, batch: Batch, judged: tuple[Table, Counts] | None = None) -> Sorted:
        rows, counts = judged or self.judge(batch)
        if len(rows) != len(batch):
            raise FileError(f"{batch.file} changed while it was being read.")
        verdicts = rows["verdict"]
        kept = np.flatnonzero(verdicts == Verdict.KEPT)
        aside = np.flatnonzero(verdicts if self.keep_dropped else verdicts == Verdict.UNSCORED)
        tally = dict(zip(_REASONS, np.bincount(verdicts, minlength=5).tolist(), strict=True))
        counts += Counts(written=tally.pop("kept"), filtered=len(rows) - len(kept), **tally)
        reasons = {REASON_FIELD: _REASONS[verdicts[aside]]}
        return Sorted(
            counts=counts,
            output=(kept.tolist(), self._added(rows["score"][kept])),
            aside=(aside.tolist(), {**self._added(rows["score"][aside]), **reasons}),
        )

    def _added(self, scores: Scores) -> Added:
        return {} if isinstance(self.scores, str) else self.scores.fields(scores)


def filter_plan(plan: Plan, filtering: Filtering, cores: Cores) -> Outcome:
    """Run a plan whose shards each have an aside."""
    work = Work(
        name=filtering.name,
        fields=filtering.fields,
        step=filtering.sort,
        always_aside=filtering.keep_dropped,
    )
    if not filtering.criteria.needs_survey:
        return run_plan(plan, work, cores, preflight(plan, work.name))
    with (
        storage.translated("write in", tempfile.gettempdir()),
        tempfile.TemporaryDirectory(prefix="edusift-") as folder,
    ):
        return _filter_in_two_passes(plan, filtering, work, cores, Path(folder))


@dataclass(frozen=True, slots=True)
class _Survey:
    path: Path  #: Its rows, with its keys beside them.
    batches: list[tuple[int, Counts]]

    @property
    def rows(self) -> int:
        return sum(count for count, _ in self.batches)


def _filter_in_two_passes(
    plan: Plan, filtering: Filtering, work: Work, cores: Cores, folder: Path
) -> Outcome:
    # A change to any input can change every output.
    stamps = [source.stamp for shard in plan.shards for source in shard.sources]
    work = replace(work, name=f"{work.name} {stamps if all(stamps) else folder}")
    done = preflight(plan, work.name)
    if len(done) == len(plan.shards):
        return conclude(plan, done, {})
    shards = [replace(s, sources=_rereadable(s.sources, folder)) for s in plan.shards]
    plan = replace(plan, shards=shards)
    found = cores.each(partial(_survey, filtering, cores, folder), shards)
    results = dict(zip(shards, found, strict=True))
    surveys = {shard: survey for shard, survey in results.items() if isinstance(survey, _Survey)}
    starts = dict(
        zip(surveys, accumulate((s.rows for s in surveys.values()), initial=0), strict=False)
    )
    rows = _gather(list(surveys.values()), folder)
    if filtering.criteria.dedupe:
        mark_duplicates(rows, (k for s in surveys for k in _keys(surveys[s], starts[s])), folder)
    lowest = None
    if share := filtering.criteria.top:
        lowest = keep_top(rows, share, by_text=filtering.criteria.by_text)

    def steps(shard: Shard) -> Iterator[Step]:
        start = starts[shard]
        for count, counts in surveys[shard].batches:
            yield partial(filtering.sort, judged=(np.array(rows[start : start + count]), counts))
            start += count

    failed = {shard: error for shard, error in results.items() if isinstance(error, FileError)}
    outcome = run_plan(plan, replace(work, steps=steps), cores, {**done, **failed})
    return replace(outcome, lowest_kept=lowest)


def _rereadable(sources: Sequence[Source], folder: Path) -> tuple[Source, ...]:
    """A pipe can be read only once, so it is copied."""
    result = []
    for source in sources:
        if source.size is None:
            with (
                storage.translated("copy", source.name),
                storage.open_file(source.location) as pipe,
                tempfile.NamedTemporaryFile(dir=folder, delete=False) as copy,
            ):
                shutil.copyfileobj(pipe, copy)
            source = replace(source, location=copy.name)
        result.append(source)
    return tuple(result)


def _survey(filtering: Filtering, cores: Cores, folder: Path, shard: Shard) -> _Survey:
    step, batches, start = partial(_look_at, filtering), [], 0
    with (
        tempfile.NamedTemporaryFile(dir=folder, delete=False) as rows_file,
        Path(f"{rows_file.name}.keys").open("wb") as keys_file,
    ):
        for rows, keys, counts in cores.batches(
            shard.sources, filtering.fields, repeat(step), holds_gil=filtering.criteria.dedupe
        ):
            keys["row"] += start
            start += len(rows)
            rows_file.write(rows.tobytes())
            keys_file.write(keys.tobytes())
            batches.append((len(rows), counts))
    return _Survey(Path(rows_file.name), batches)


def _look_at(filtering: Filtering, batch: Batch) -> tuple[Table, Table, Counts]:
    rows, counts = filtering.judge(batch)
    keys: list[tuple[int, int]] = []
    if filtering.criteria.dedupe:
        from edusift.documents.duplicates import fingerprints

        texts = batch.texts.strings()
        for row in np.flatnonzero(rows["verdict"] == Verdict.KEPT).tolist():
            keys += zip(fingerprints(texts[row]), repeat(row))
    return rows, np.array(keys, KEY), counts


def _gather(surveys: Sequence[_Survey], folder: Path) -> Table:
    """Every shard's rows as one array on disk."""
    path = folder / "rows"
    with path.open("wb") as whole:
        for survey in surveys:
            with survey.path.open("rb") as part:
                shutil.copyfileobj(part, whole)
            survey.path.unlink()
    return np.memmap(path, ROW, "r+") if path.stat().st_size else np.empty(0, ROW)


def _keys(survey: _Survey, start: int) -> Iterator[Table]:
    for chunk in read_chunks(Path(f"{survey.path}.keys"), KEY):
        chunk["row"] += start
        yield chunk
