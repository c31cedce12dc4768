"""One polite visit to one host: a request at a time, each after the host's delay."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

from can_ada import parse

from edusift.crawling import robots
from edusift.crawling.archive import Capture
from edusift.crawling.client import Client, Response
from edusift.crawling.content import Content, max_bytes, read_content
from edusift.crawling.links import Link
from edusift.crawling.planner import VISIT_S, Errand
from edusift.crawling.policy import Policy, origin_of
from edusift.crawling.reasons import PASSING, Reason, Skip
from edusift.documents.urls import normalise_url
from edusift.settings import CrawlSettings
from edusift.store.jobs import Job

log = logging.getLogger(__name__)

MAX_HOST_FAILURES = 15
_MAX_POLICY_FAILURES = 3
_MIN_BACK_OFF_S, _MAX_BACK_OFF_S = 0.25, 30
_MAX_POLICY_REDIRECTS = 5  # RFC 9309, section 2.3.1.2.
_MAX_VALIDATOR_CHARS = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """What became of one link. With no reason and no content, its page had not changed."""

    link: Link
    reason: Reason | None = None
    content: Content | None = None
    redirect: str | None = None
    etag: str | None = None
    last_modified: str | None = None


class _Over(Exception):
    """The visit's time is up, or its lease is in doubt."""


@dataclass(kw_only=True)
class Visit:
    """`run` fills in the findings, which stay good if it is cancelled."""

    job: Job
    errand: Errand
    settings: CrawlSettings
    client: Client
    policies: dict[str, Policy]
    holds_lease: Callable[[], bool]
    started_at: float  # By the database's clock. Other times are this process's monotonic ones.

    outcomes: list[Outcome] = field(default_factory=list)
    captures: list[Capture] = field(default_factory=list)
    fetched_policies: dict[str, Policy] = field(default_factory=dict)
    closed: tuple[str, Reason] | None = None  # An origin that none of its links can get past.

    def __post_init__(self) -> None:
        self.began = self.free_at = time.monotonic()
        self.failures: int = self.errand.host.failures
        self.pace_s: float | None = self.errand.host.pace_s

    async def run(self) -> None:
        try:
            for link in self.errand.links:
                if policy := await self._policy(link):
                    self.outcomes.append(await self._outcome(link, policy))
                if self.closed or not policy:
                    return
        except _Over:
            return

    async def _policy(self, link: Link) -> Policy | None:
        """None while the origin's rules cannot be had, which forbids everything."""
        origin = origin_of(link.url)
        try:
            if origin not in self.policies:
                body = await self._policy_file(f"{origin}/robots.txt")
                self._adopt(Policy(origin=origin, fetched_at=self.started_at, robots=body))
                self.free_at += self._delay_s - self.settings.delay_s
            policy = self.policies[origin]
            if policy.tdm is None and self.settings.honour_opt_outs:
                url = f"{origin}/.well-known/tdmrep.json"
                body = await self._tdm_file(url) if policy.rules.allows(url) else b""
                self._adopt(replace(policy, tdm=body))
        except Skip as skip:
            self._back_off(skip)
            if skip.reason not in PASSING or self.failures >= _MAX_POLICY_FAILURES:
                answered = skip.reason in (Reason.SERVER_ERROR, Reason.THROTTLED)
                self.closed = origin, Reason.ROBOTS_UNAVAILABLE if answered else skip.reason
            return None
        return self.policies[origin]

    def _adopt(self, policy: Policy) -> None:
        self.policies[policy.origin] = self.fetched_policies[policy.origin] = policy

    async def _policy_file(self, url: str) -> bytes:
        """Its body, which is empty if the site has no such file. Raises `Skip` for a fault."""
        for hop in range(_MAX_POLICY_REDIRECTS + 1):
            response = await self._get(url, lambda _: robots.MAX_BYTES, must_go_on=hop > 0)
            target = response.location and normalise_url(response.location, parse(url))
            if not target:
                if response.status == 429 or response.status >= 500:
                    response.raise_for_status()
                return response.body[: robots.MAX_BYTES + 1] if response.status < 300 else b""
            url = target
        return b""

    async def _tdm_file(self, url: str) -> bytes:
        """Unlike robots.txt, no standard closes a site when this file fails."""
        try:
            response = await self._get(url, lambda _: robots.MAX_BYTES)
            if response.status == 429:
                response.raise_for_status()
        except Skip as skip:
            if skip.reason is Reason.THROTTLED:
                raise
            return b""
        is_json = response.status == 200 and b"tdm-reservation" in response.body
        return response.body if is_json else b""

    async def _outcome(self, link: Link, policy: Policy) -> Outcome:
        if reason := policy.refusal(link.url, self.settings):
            return Outcome(link=link, reason=reason)
        try:
            outcome = await self._fetch(link, policy)
        except Skip as skip:
            # A link that failed before says nothing new of its host.
            if skip.reason in PASSING and (not link.attempts or skip.reason is Reason.THROTTLED):
                self._back_off(skip)
                if self.failures >= MAX_HOST_FAILURES:
                    self.closed = policy.origin, skip.reason
            elif skip.reason not in PASSING:
                self.failures = 0
            self.free_at = max(self.free_at, time.monotonic() + skip.retry_after_s)
            return Outcome(link=link, reason=skip.reason)
        self.failures = 0
        return outcome

    async def _fetch(self, link: Link, policy: Policy) -> Outcome:
        limit = partial(max_bytes, settings=self.settings, is_feed=link.is_feed)
        validators = {"If-None-Match": link.etag, "If-Modified-Since": link.last_modified}
        headers = {name: value for name, value in validators.items() if value}
        response = await self._get(link.url, limit, headers)
        if response.status == 304 and headers:
            return Outcome(link=link, etag=link.etag, last_modified=link.last_modified)
        if location := response.location:
            target = normalise_url(location, parse(link.url))
            if target != link.url:
                return Outcome(link=link, reason=Reason.REDIRECTED, redirect=target)
            # The site insists on what normalising takes out, such as a session id.
            insisted = (parse(link.url) + location).href
            if reason := policy.refusal(insisted, self.settings):
                raise Skip(reason)
            response = await self._get(insisted, limit, must_go_on=True)
            if response.location:
                raise Skip(Reason.TRAP)
        response.raise_for_status()
        if response.is_cut:
            raise Skip(Reason.TOO_LARGE if limit(response.media_type) else Reason.NOT_A_PAGE)
        content = await self._read(link.url, response)
        if self.settings.warc and not content.refusal:
            self.captures.append(_capture(link.url, response))
        return Outcome(
            link=link,
            reason=content.refusal,
            content=content,
            etag=_validator(response, "etag"),
            last_modified=_validator(response, "last-modified"),
        )

    async def _read(self, url: str, response: Response) -> Content:
        parts = response.body, response.headers, response.media_type, response.charset
        read = partial(read_content, url, *parts, self.settings)
        try:
            if not self.job.attempts:
                return read()
            # This job's last worker died, so a page that kills its parser now dies alone.
            from anyio import to_process

            async with asyncio.timeout(self.settings.timeout_s):
                return await to_process.run_sync(read, cancellable=True)
        except Skip:
            raise
        except Exception as error:
            log.warning("Cannot read %s: %r", url, error)
            raise Skip(Reason.UNREADABLE) from error

    async def _get(
        self,
        url: str,
        limit: Callable[[str], int],
        headers: dict[str, str] | None = None,
        *,
        must_go_on: bool = False,
    ) -> Response:
        """Make a request in its turn. A visit that would wait long for it ends instead."""
        has_asked = self.free_at > self.began
        if has_asked and self.free_at > self.began + 2 * VISIT_S and not must_go_on:
            raise _Over
        if (wait_s := self.free_at - time.monotonic()) > 0:
            await asyncio.sleep(wait_s)
        if not self.holds_lease():
            raise _Over
        asked_at = time.monotonic()
        try:
            return await self.client.get(url, limit, headers)
        finally:
            self.free_at = time.monotonic() + self._delay_s
            turn_s = self.free_at - asked_at
            self.pace_s = (turn_s + (self.pace_s or turn_s)) / 2

    @property
    def _delay_s(self) -> float:
        asked = (policy.rules.delay_s or 0 for policy in self.policies.values())
        return max([self.settings.delay_s, *asked])

    def _back_off(self, skip: Skip) -> None:
        self.failures += 1
        doubled_s = max(self._delay_s, _MIN_BACK_OFF_S) * 2 ** min(self.failures, 10)
        rest_s = max(min(doubled_s, _MAX_BACK_OFF_S), skip.retry_after_s)
        self.free_at = max(self.free_at, time.monotonic() + rest_s)


def _validator(response: Response, name: str) -> str | None:
    """A header's value, if it can safely be sent back."""
    value = response.headers.get(name, "")
    is_plain = value.isascii() and value.isprintable() and len(value) <= _MAX_VALIDATOR_CHARS
    return value if value and is_plain else None


def _capture(url: str, response: Response) -> Capture:
    return Capture(
        url=url,
        fetched_at=datetime.now(UTC),
        status=response.status,
        headers=response.headers,
        body=response.body,
    )
