"""What an origin permits: its robots.txt and its tdmrep.json together."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

from sqlalchemy import Connection, select

from edusift.crawling.opt_outs import TdmRules
from edusift.crawling.reasons import Reason
from edusift.crawling.robots import Robots
from edusift.settings import CrawlSettings
from edusift.store import bulk
from edusift.store.dialects import now
from edusift.store.tables import policies

_MAX_AGE_S = 86_400  # RFC 9309, section 2.4.
_CACHED_BYTES = 50_000_000
_BYTES_FOR_AN_ENTRY = 2000


@dataclass(frozen=True, kw_only=True)
class Policy:
    """`tdm` is None until that file has been asked for."""

    origin: str
    fetched_at: float
    robots: bytes
    tdm: bytes | None = None

    @cached_property
    def rules(self) -> Robots:
        return Robots.parse(self.robots)

    @cached_property
    def _tdm_rules(self) -> TdmRules:
        return TdmRules.parse(self.tdm or b"[]")

    def refusal(self, url: str, settings: CrawlSettings) -> Reason | None:
        if not self.rules.allows(url):
            return Reason.ROBOTS
        opted_out = self.rules.opts_out(url) or self._tdm_rules.reserves(url)
        return Reason.OPTED_OUT if opted_out and settings.honour_opt_outs else None


def origin_of(url: str) -> str:
    return url[: url.index("/", len("https://"))]


class Policies:
    """The stored policies, with those in use kept parsed in memory."""

    def __init__(self) -> None:
        self._cached: dict[str, Policy] = {}
        self._bytes = 0

    def fresh(
        self, db: Connection, origins: Iterable[str], settings: CrawlSettings
    ) -> dict[str, Policy]:
        oldest = now(db) - min(_MAX_AGE_S, settings.revisit_s)
        found = {origin: self._cached.get(origin) for origin in origins}
        doubtful = [o for o, p in found.items() if not p or p.tdm is None or p.fetched_at < oldest]
        found |= self._remember(self._stored(db, doubtful))
        return {origin: p for origin, p in found.items() if p and p.fetched_at >= oldest}

    def save(self, db: Connection, fetched: Sequence[Policy]) -> list[Policy]:
        """Store policies, and return those that say something new."""
        old = {
            p.origin: (p.robots, p.tdm or b"")
            for p in self._stored(db, (p.origin for p in fetched))
        }
        bulk.replace(db, policies, [asdict(policy) for policy in fetched])
        self._remember(fetched)
        return [p for p in fetched if old.get(p.origin, (b"", b"")) != (p.robots, p.tdm or b"")]

    def _stored(self, db: Connection, origins: Iterable[str]) -> list[Policy]:
        rows = bulk.among(db, select(policies), policies.c.origin, origins)
        return [Policy(**row._mapping) for row in rows]

    def _remember(self, found: Sequence[Policy]) -> dict[str, Policy]:
        if self._bytes > _CACHED_BYTES:
            self._cached, self._bytes = {}, 0
        self._bytes += sum(len(p.robots) + len(p.tdm or b"") + _BYTES_FOR_AN_ENTRY for p in found)
        by_origin = {policy.origin: policy for policy in found}
        self._cached |= by_origin
        return by_origin
