"""Scoring files on the `score` queue: one job a shard, whose result waits to be collected."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import orjson
from sqlalchemy import Connection, delete, select

from edusift.documents.record import content_hash
from edusift.errors import EdusiftError, FileError
from edusift.pipeline.worker import Commit
from edusift.store import bulk, jobs, tables
from edusift.store.jobs import Job, Kind, State

if TYPE_CHECKING:
    from edusift.corpus.counts import Counts
    from edusift.corpus.plan import Shard
    from edusift.corpus.scoring import Scoring

_NO_COLLECTION = ""


def queue_shards(
    db: Connection, scoring: "Scoring", shards: Iterable["Shard"]
) -> dict[str, "Shard"]:
    """Queue the shards that an interrupted command has not left queued. Returns them by job key."""
    by_key, new = {}, []
    for shard in shards:
        description = scoring.describe(shard)
        key = f"shard {content_hash(orjson.dumps(description).decode())}"
        by_key[key] = shard
        new.append(Job(kind=Kind.SHARD, collection=_NO_COLLECTION, key=key, items=[description]))
    bulk.among(db, delete(tables.jobs).where(~jobs.is_active()), tables.jobs.c.key, by_key)
    jobs.add(db, new)
    return by_key


def score_described_shard(job: Job) -> Commit:
    from edusift.corpus.scoring import score_shard

    try:
        result: dict[str, Any] = {"counts": asdict(score_shard(job.items[0]))}
    except EdusiftError as error:
        result = {"error": str(error)}
    return lambda db: jobs.add(db, [replace(job, options=result)], State.DONE)


def collect_shards(db: Connection, keys: Iterable[str]) -> dict[str, "Counts | FileError"]:
    """Take the results of those jobs that have ended."""
    from edusift.corpus.counts import Counts

    ended = select(*tables.jobs.c["key", "options", "error"]).where(~jobs.is_active())
    rows = bulk.among(db, ended, tables.jobs.c.key, keys)
    bulk.among(db, delete(tables.jobs), tables.jobs.c.key, (row.key for row in rows))
    return {
        key: Counts(**result["counts"])
        if "counts" in result
        else FileError(error or result["error"])
        for key, result, error in rows
    }
