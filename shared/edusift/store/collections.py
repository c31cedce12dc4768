"""Collections: sets of documents that one model scores."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, select

from edusift.errors import UsageError
from edusift.store import bulk
from edusift.store.tables import collections


@dataclass(frozen=True, slots=True, kw_only=True)
class Collection:
    """`model` is where its model lies (None: the built-in one), and `scorer` that one's version."""

    name: str
    model: str | None
    scorer: str
    top_score: float


def find(db: Connection, name: str) -> Collection | None:
    row = db.execute(select(collections).where(collections.c.name == name)).first()
    return Collection(**row._mapping) if row else None


def get(db: Connection, name: str) -> Collection:
    if collection := find(db, name):
        return collection
    others = ", ".join(db.scalars(select(collections.c.name)))
    hint = f"There is: {others}." if others else "Run `edusift crawl` or `edusift ingest` first."
    raise UsageError(f"The store has no collection named {name!r}. {hint}")


def save(db: Connection, collection: Collection) -> None:
    bulk.replace(db, collections, [asdict(collection)])
