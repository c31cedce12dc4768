"""Asks an origin what it permits, before a visit's first page."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from can_ada import parse

from edusift.crawling import robots
from edusift.crawling.policy import Policy, origin_of
from edusift.crawling.reasons import Reason, Skip
from edusift.crawling.turns import Turns
from edusift.documents.urls import host_of, normalise_url
from edusift.settings import CrawlSettings

_MAX_REDIRECTS = 5  # RFC 9309, section 2.3.1.2.
_TRIES_AT_ANOTHER_HOST, _RETRY_S = 10, 0.3

Borrow = Callable[[str], Policy | bool]
"""For a URL on another host: the policy that it stands for, or whether we now have the host."""


@dataclass(kw_only=True)
class Permission:
    """`known` starts as the stored policies. `now` is the database's time."""

    turns: Turns
    settings: CrawlSettings
    known: dict[str, Policy]
    borrow: Borrow
    now: float

    fetched: dict[str, Policy] = field(default_factory=dict)
    borrowed_hosts: set[str] = field(default_factory=set)

    async def policy(self, origin: str) -> Policy:
        """Raises `Skip` while its robots.txt cannot be had, which forbids everything."""
        if origin not in self.known:
            await self._fetch_robots(origin)
        policy = self.known[origin]
        self.turns.slow_to(policy.rules.delay_s or 0)
        if policy.tdm is None and self.settings.honour_opt_outs:
            url = f"{origin}/.well-known/tdmrep.json"
            body = await self._tdm_file(url) if policy.rules.allows(url) else b""
            self.known[origin] = self.fetched[origin] = replace(policy, tdm=body)
        return self.known[origin]

    async def _fetch_robots(self, origin: str) -> None:
        """Each origin whose robots.txt the redirects pass through gets the file they end at."""
        url, body, origins = f"{origin}/robots.txt", b"", {origin}
        for hop in range(_MAX_REDIRECTS + 1):
            if host_of(url) != host_of(origin) and (theirs := await self._borrow(url)):
                body = theirs.robots
                break
            if url == f"{origin_of(url)}/robots.txt":
                origins.add(origin_of(url))
            response = await self.turns.get(url, _max_bytes, is_redirect=hop > 0)
            target = response.location and normalise_url(response.location, parse(url))
            if not target:
                if response.status in (408, 429) or response.status >= 500:
                    response.raise_for_status()
                body = response.body[: robots.MAX_BYTES + 1] if response.status < 300 else b""
                break
            url = target
        for name in origins - self.known.keys():
            self.known[name] = self.fetched[name] = Policy(
                origin=name, fetched_at=self.now, robots=body
            )

    async def _borrow(self, url: str) -> Policy | None:
        for _ in range(_TRIES_AT_ANOTHER_HOST):
            answer = host_of(url) in self.borrowed_hosts or self.borrow(url)
            if isinstance(answer, Policy):
                return answer
            if answer:
                self.borrowed_hosts.add(host_of(url))
                return None
            await asyncio.sleep(_RETRY_S)
        raise Skip(Reason.ROBOTS_UNAVAILABLE)

    async def _tdm_file(self, url: str) -> bytes:
        """Unlike robots.txt, no standard closes a site when this file fails."""
        try:
            response = await self.turns.get(url, _max_bytes)
        except Skip:
            return b""
        if response.status == 429 or (response.status >= 500 and "retry-after" in response.headers):
            response.raise_for_status()
        is_json = response.status == 200 and b"tdm-reservation" in response.body
        return response.body if is_json else b""


def _max_bytes(media_type: str) -> int:
    return robots.MAX_BYTES
