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

    def is_fresh(self, now: float, settings: CrawlSettings) -> bool:
        """It lasts as long as a page does, but long enough to fetch some pages under it."""
        delay_s = max(settings.delay_s, self.rules.delay_s or 0)
        return now - self.fetched_at < min(max(settings.revisit_s, 10 * delay_s), _MAX_AGE_S)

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
        self, db: Connection, origins: set[str], settings: CrawlSettings
    ) -> dict[str, Policy]:
        moment = now(db)
        found = {name: self._cached[name] for name in origins if name in self._cached}
        settled = {
            n for n, p in found.items() if p.tdm is not None and p.is_fresh(moment, settings)
        }
        found |= self._remember(self._stored(db, origins - settled))
        return {name: policy for name, policy in found.items() if policy.is_fresh(moment, settings)}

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
