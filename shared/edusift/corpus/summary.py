"""What a report needs to know of a corpus, gathered in one pass."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from edusift.corpus.cores import Cores
from edusift.corpus.distribution import Distribution
from edusift.corpus.scores import MODEL_FIELD, SCORE_FIELD, Model, Scores, stored_scores
from edusift.documents.batches import Batch, Fields
from edusift.documents.reading import clean_string
from edusift.documents.rejects import Rejection, RejectsFile
from edusift.documents.sources import Source
from edusift.documents.urls import domain_of, host_of, normalise_url
from edusift.errors import FileError
from edusift.scoring.tally import Tally

SAMPLES_A_BAND = 4

#: The bands are not known until the end, so samples are drawn from cells finer than any band.
_CELLS_A_POINT = 20
_EXCERPT_CHARACTERS = 420


@dataclass(frozen=True, slots=True, order=True, kw_only=True)
class Sample:
    draw: int  #: A hash of the text: the lowest make a random sample that any run repeats.
    score: float
    file: str
    line: int
    excerpt: str
    title: str | None = field(compare=False)
    url: str | None = field(compare=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Part:
    scores: Scores
    sizes: NDArray[np.int64]
    models: Counter[str]
    domains: list[str | None]
    samples: list[Sample]
    unscored: int
    rejections: list[Rejection]


@dataclass(kw_only=True)
class Summary:
    name: str
    files: int
    unscored: int = 0
    rejected: int = 0
    distribution: Distribution = field(default_factory=Distribution)
    models: Counter[str] = field(default_factory=Counter)
    domains: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    cells: dict[int, list[Sample]] = field(default_factory=dict)

    def add(self, part: _Part) -> None:
        self.unscored += part.unscored
        self.rejected += len(part.rejections)
        self.distribution.add(part.scores, part.sizes)
        self.models += part.models
        for domain, score in zip(part.domains, part.scores.tolist(), strict=True):
            if domain:
                self.domains[domain].count(score)
        for sample in part.samples:
            known = self.cells.get(cell := _cell(sample.score), [])
            if all(sample.draw != other.draw for other in known):
                self.cells[cell] = heapq.nsmallest(SAMPLES_A_BAND, [*known, sample])


@dataclass(frozen=True, slots=True, kw_only=True)
class Summarising:
    scores: Model | str  #: A model, or the field whose numbers are taken as they are.
    fields: Fields
    any_model: bool  #: Whether to trust an `edu_score` that another model wrote.

    def __call__(self, batch: Batch) -> _Part:
        scores, models = self._scores(batch)
        scored = np.flatnonzero(~np.isnan(scores)).tolist()
        urls = [
            normalise_url(u) if isinstance(u, str) else None for u in batch.column(self.fields.url)
        ]
        views, titles = batch.texts.views(), batch.column(self.fields.title)
        if self.fields.title == self.fields.text:
            titles = [None] * len(batch)
        cells = defaultdict(list)
        for row, score in zip(scored, scores[scored].tolist(), strict=True):
            cells[_cell(score)].append((xxh3_64_intdigest(views[row]), row))
        samples = [
            Sample(
                draw=draw,
                score=float(scores[row]),
                file=batch.file,
                line=batch.lines[row],
                excerpt=_excerpt(views[row]),
                title=clean_string(titles[row]),
                url=urls[row],
            )
            for drawn in cells.values()
            for draw, row in sorted(drawn)[:SAMPLES_A_BAND]
        ]
        return _Part(
            scores=scores[scored],
            sizes=batch.texts.sizes[scored],
            models=Counter(str(models[row] or "unknown") for row in scored),
            domains=[(url := urls[row]) and domain_of(host_of(url)) for row in scored],
            samples=samples,
            unscored=len(batch) - len(scored),
            rejections=batch.rejections,
        )

    def _scores(self, batch: Batch) -> tuple[Scores, list[Any]]:
        if isinstance(self.scores, str):
            return stored_scores(batch, self.scores), [f"field {self.scores}"] * len(batch)
        if not (self.any_model and batch.has_field(SCORE_FIELD)):
            return self.scores.score_or_reuse(batch)[0], [self.scores.version] * len(batch)
        scores, models = stored_scores(batch, SCORE_FIELD), batch.column(MODEL_FIELD)
        missing = np.isnan(scores) & [not model for model in models]
        for row in np.flatnonzero(missing).tolist():
            models[row] = self.scores.version
        return self.scores.fill(scores, missing, batch.texts), models


def summarise(
    name: str, sources: Sequence[Source], how: Summarising, cores: Cores, rejects: RejectsFile
) -> Summary:
    """Raises FileError if any file is bad, since part of a corpus would be a false picture."""
    summary, lock = Summary(name=name, files=len(sources)), Lock()

    def read(source: Source) -> None:
        for part in cores.batches([source], how.fields, repeat(how)):
            with lock:
                summary.add(part)
                for rejection in part.rejections:
                    rejects.add(rejection)

    if errors := [str(error) for error in cores.each(read, sources) if error]:
        raise FileError("\n".join(errors))
    return summary


def _cell(score: float) -> int:
    return math.floor(min(max(score, -100), 100) * _CELLS_A_POINT)


def _excerpt(text: memoryview) -> str:
    start = " ".join(str(text[: 4 * _EXCERPT_CHARACTERS], "utf-8", "ignore").split())
    if len(start) <= _EXCERPT_CHARACTERS:
        return start
    return f"{start[:_EXCERPT_CHARACTERS].rsplit(' ', 1)[0]}…"
