"""What a link's row becomes after a request, and when the link is due again."""

from typing import Any

from edusift.crawling.links import Link, LinkState
from edusift.crawling.reasons import MENDABLE, PASSING, Reason
from edusift.crawling.visit import Outcome
from edusift.documents.record import content_hash
from edusift.settings import CrawlSettings

_ATTEMPTS = {Reason.TIMED_OUT: 2, Reason.THROTTLED: 6}
_USUAL_ATTEMPTS = 3
_QUICKEST, _SLOWEST = 1 / 24, 90  # For pages, as multiples of `revisit_s`.
_SLOWEST_POLL = 24  # For feeds, as a multiple of `poll_s`.
_SKIPPED_PATIENCE = 30
_CARRIED = ("is_feed", "fetched_at", "interval_s", "etag", "last_modified", "content_hash")


def settled(outcome: Outcome, settings: CrawlSettings, now: float) -> dict[str, Any]:
    """The link's new columns."""
    link, reason, content = outcome.link, outcome.reason, outcome.content
    row = {name: getattr(link, name) for name in (*_CARRIED, "document_id")}
    row |= {"reason": None, "attempts": 0}
    if reason in PASSING and link.attempts + 1 < _ATTEMPTS.get(reason, _USUAL_ATTEMPTS):
        later = {"attempts": link.attempts + 1, "due_at": now + 2**link.attempts}
        return row | later | {"state": LinkState.DEFERRED}
    row |= {"etag": outcome.etag, "last_modified": outcome.last_modified}
    if reason:
        is_hopeful = reason in MENDABLE or link.fetched_at is not None
        wait_s = settings.revisit_s * (1 if is_hopeful else _SKIPPED_PATIENCE)
        unvalidated = {"etag": None, "last_modified": None, "due_at": now + wait_s}
        return row | unvalidated | {"state": LinkState.SKIPPED, "reason": reason}
    if content:
        document = content.document
        said = document.text if document else str((content.links, content.modified))
        row |= {"is_feed": not document, "content_hash": content_hash(said)}
        row |= {"document_id": document and document.id}
    base_s = settings.poll_s if row["is_feed"] else settings.revisit_s
    interval_s = _adapted_s(link, base_s, has_changed=row["content_hash"] != link.content_hash)
    timing = {"fetched_at": now, "interval_s": interval_s, "due_at": now + interval_s}
    return row | timing | {"state": LinkState.FETCHED}


def _adapted_s(link: Link, base_s: float, *, has_changed: bool) -> float:
    """The interval halves each time the link has changed, and grows each time it has not."""
    if link.interval_s is None:
        return base_s
    least, most = (1, _SLOWEST_POLL) if link.is_feed else (_QUICKEST, _SLOWEST)
    return min(max(link.interval_s * (0.5 if has_changed else 1.5), least * base_s), most * base_s)
