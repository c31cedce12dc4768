"""Every table. SQLModel declares them; queries use the Core tables named at the end, in bulk.

Times that schedule work are seconds since the epoch by the database's clock.
"""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, Double, Index, Integer, MetaData, Table, text
from sqlmodel import Field, SQLModel

metadata = MetaData(naming_convention={"pk": "%(table_name)s_pk"})

# Only a column declared INTEGER becomes SQLite's row id, which has 64 bits all the same.
Big: Any = BigInteger().with_variant(Integer, "sqlite")


def _index(name: str, *columns: str, where: str | None = None, unique: bool = False) -> Index:
    only = None if where is None else text(where)
    return Index(
        f"edusift_{name}", *columns, unique=unique, sqlite_where=only, postgresql_where=only
    )


class _Row(SQLModel):
    metadata = metadata
    model_config = {"defer_build": True}


class CollectionRow(_Row, table=True):
    """A set of documents, with the model that scores them and that model's version."""

    __tablename__ = "edusift_collection"

    name: str = Field(primary_key=True)
    model: str | None
    scorer: str
    top_score: float = Field(sa_type=Double)


class DocumentRow(_Row, table=True):
    __tablename__ = "edusift_document"
    __table_args__ = (
        _index("document_id", "collection", "id", unique=True),
        _index("document_host", "host", where="host IS NOT NULL"),
    )

    key: int = Field(primary_key=True, sa_type=Big)
    collection: str
    id: str
    url: str | None
    host: str | None
    title: str | None
    published: datetime | None
    content_hash: str
    fingerprints: list[int] = Field(sa_type=JSON)
    run: str = Field(description="The last ingest run or crawl that brought it.")
    fetched_at: float | None = Field(sa_type=Double)
    changed_at: float = Field(sa_type=Double, description="Its text, score or tags.")
    withdrawn: str | None = Field(description="Why its site no longer offers it to us.")


class TextRow(_Row, table=True):
    __tablename__ = "edusift_text"

    document: int = Field(primary_key=True, sa_type=Big)
    text: str


class ScoreRow(_Row, table=True):
    """A score of a document's present text; null for a language that the model does not know."""

    __tablename__ = "edusift_score"

    document: int = Field(primary_key=True, sa_type=Big)
    scorer: str = Field(primary_key=True)
    score: float | None = Field(sa_type=Double)


class TagsRow(_Row, table=True):
    __tablename__ = "edusift_tags"

    document: int = Field(primary_key=True, sa_type=Big)
    profile: str = Field(primary_key=True)
    tagger: str
    content_hash: str
    tags: list[str] = Field(sa_type=JSON)


class FingerprintRow(_Row, table=True):
    """Crawled pages that share a fingerprint are duplicates."""

    __tablename__ = "edusift_fingerprint"
    __table_args__ = ({"sqlite_with_rowid": False},)

    fingerprint: int = Field(primary_key=True, sa_type=BigInteger)
    document: int = Field(primary_key=True, sa_type=BigInteger)


class TallyRow(_Row, table=True):
    """Running sums of one host's scores, in the store (`source` is empty) or in one shard."""

    __tablename__ = "edusift_tally"
    __table_args__ = (_index("tally_source", "source", where="source > ''"),)

    collection: str = Field(primary_key=True)
    scorer: str = Field(primary_key=True)
    domain: str = Field(primary_key=True)
    host: str = Field(primary_key=True)
    source: str = Field(primary_key=True)
    pages: int = Field(sa_type=BigInteger)
    unscored: int = Field(sa_type=BigInteger)
    high: int = Field(sa_type=BigInteger)
    total: float = Field(sa_type=Double)
    squares: float = Field(sa_type=Double)
    best_score: float | None = Field(sa_type=Double)
    best_url: str | None


class JobRow(_Row, table=True):
    """A batch of work. It is deleted in the transaction that stores its results."""

    __tablename__ = "edusift_job"
    __table_args__ = (
        _index("job_key", "key", unique=True),
        _index("job_order", "queue", "state", "priority"),
        _index("job_crawl", "crawl", "kind", "state", "priority"),
        _index("job_lease", "lease_until", where="lease_until IS NOT NULL"),
    )

    id: int = Field(primary_key=True, sa_type=Big)
    key: str | None
    queue: str
    kind: str
    collection: str
    crawl: int | None
    state: str
    priority: float = Field(sa_type=Double)
    not_before: float = Field(sa_type=Double)
    size: int
    attempts: int
    token: str | None
    worker: str | None
    lease_until: float | None = Field(sa_type=Double)
    error: str | None
    options: dict[str, Any] = Field(sa_type=JSON)
    items: list[Any] = Field(sa_type=JSON)


class CrawlRow(_Row, table=True):
    __tablename__ = "edusift_crawl"
    __table_args__ = (_index("crawl_key", "collection", "key", unique=True),)

    id: int = Field(primary_key=True)
    collection: str
    key: str = Field(description="A hash of its seeds, by which the same command finds it again.")
    name: str
    state: str
    note: str | None
    pages: int = Field(sa_type=BigInteger)
    waiting: int = Field(sa_type=BigInteger)
    trimmed: int = Field(sa_type=BigInteger)
    recent_score: float = Field(sa_type=Double)
    revalued_pages: int = Field(sa_type=BigInteger)
    settings: str


class LinkModelRow(_Row, table=True):
    __tablename__ = "edusift_link_model"

    crawl: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    weights: bytes


class SeedDomainRow(_Row, table=True):
    """A domain that the user asked for by name."""

    __tablename__ = "edusift_seed_domain"

    crawl: int = Field(primary_key=True)
    domain: str = Field(primary_key=True)


class LinkRow(_Row, table=True):
    """A URL that a crawl knows of. The waiting ones are its frontier."""

    __tablename__ = "edusift_link"
    __table_args__ = (
        _index("link_frontier", "crawl", "host", "priority", where="state = 'waiting'"),
        _index("link_due", "crawl", "state", "due_at", where="due_at IS NOT NULL"),
        _index("link_skipped", "crawl", "reason", where="reason IS NOT NULL"),
    )

    key: int = Field(primary_key=True, sa_type=Big, sa_column_kwargs={"autoincrement": False})
    crawl: int
    host: str
    url: str
    state: str
    reason: str | None
    priority: float = Field(sa_type=Double)
    is_feed: bool
    depth: int
    strain: int
    anchor: str
    parents: int
    parent_merit: float = Field(sa_type=Double)
    parent_best: float = Field(sa_type=Double)
    attempts: int
    due_at: float | None = Field(sa_type=Double)
    fetched_at: float | None = Field(sa_type=Double)
    interval_s: float | None = Field(sa_type=Double)
    etag: str | None
    last_modified: str | None
    content_hash: str | None
    document_id: str | None


class HostRow(_Row, table=True):
    """What politeness needs to know of a host, for all crawls and workers together."""

    __tablename__ = "edusift_host"

    name: str = Field(primary_key=True)
    visitor: int | None = Field(description="The crawl whose job holds it now.")
    next_fetch_at: float = Field(sa_type=Double)
    pace_s: float | None = Field(sa_type=Double)
    failures: int
    barren: int


class PolicyRow(_Row, table=True):
    """An origin's robots.txt and tdmrep.json, as last fetched."""

    __tablename__ = "edusift_policy"

    origin: str = Field(primary_key=True)
    fetched_at: float = Field(sa_type=Double)
    robots: bytes
    tdm: bytes | None


def _table(name: str) -> Table:
    return metadata.tables[f"edusift_{name}"]


collections = _table("collection")
documents = _table("document")
texts = _table("text")
scores = _table("score")
tags = _table("tags")
fingerprints = _table("fingerprint")
tallies = _table("tally")
jobs = _table("job")
crawls = _table("crawl")
link_models = _table("link_model")
seed_domains = _table("seed_domain")
links = _table("link")
hosts = _table("host")
policies = _table("policy")
