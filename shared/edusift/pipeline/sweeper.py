"""Makes lost messages and dead workers harmless."""

from collections.abc import Sequence

from sqlalchemy import exists, select

from edusift.queues import Broker
from edusift.store import jobs, tables
from edusift.store.database import Store
from edusift.store.jobs import Queue


def sweep(store: Store, broker: Broker, dead_workers: Sequence[str] = ()) -> None:
    """Free the jobs whose workers are gone, and wake each queue that has due work.

    Any number of processes may sweep at once.
    """
    with store.read() as db:
        due = (exists().where(tables.jobs.c.queue == queue, jobs.is_due(db)) for queue in Queue)
        abandoned = exists().where(jobs.is_abandoned(db, dead_workers))
        any_abandoned, *has_work = db.execute(select(abandoned, *due)).one()
    if any_abandoned:
        with store.write() as db:
            jobs.free_abandoned(db, dead_workers)
    broker.wake(queue for queue, wanted in zip(Queue, has_work, strict=True) if wanted)
