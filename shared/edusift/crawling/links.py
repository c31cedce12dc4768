"""The record of one URL that a crawl knows of."""

from enum import StrEnum
from typing import NamedTuple

from xxhash import xxh3_64_intdigest


class LinkState(StrEnum):
    WAITING = "waiting"  # In the frontier.
    DEFERRED = "deferred"  # Back in the frontier at `due_at`, after a passing fault.
    FETCHED = "fetched"  # A continuous crawl fetches it again at `due_at`.
    SKIPPED = "skipped"  # For its `reason`. A continuous crawl looks again at any `due_at`.


class Link(NamedTuple):
    """A row of the link table, field for field."""

    key: int
    crawl: int
    host: str
    url: str
    state: str = LinkState.WAITING
    reason: str | None = None
    priority: float = 0.0  # Added to its domain's value, it gives the link's.
    is_feed: bool = False
    depth: int = 0
    strain: int = 0  # See `traps`.
    anchor: str = ""
    parents: int = 0  # Pages seen to link here, with the sum of their merits and their best score.
    parent_merit: float = 0.0
    parent_best: float = 0.0
    attempts: int = 0
    due_at: float | None = None
    fetched_at: float | None = None
    interval_s: float | None = None
    etag: str | None = None
    last_modified: str | None = None
    content_hash: str | None = None
    document_id: str | None = None  # The stored page that it last gave.


def link_key(crawl: int, url: str) -> int:
    """A signed 64-bit hash, which spares the table an index on the URLs themselves."""
    return xxh3_64_intdigest(url.encode(), seed=crawl) - 2**63
