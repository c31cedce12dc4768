"""Why a URL gave no stored page."""

from enum import StrEnum


class Reason(StrEnum):
    # The site's wishes.
    ROBOTS = "robots"
    NOINDEX = "noindex"
    OPTED_OUT = "opted_out"

    # The crawl's own choices.
    PRIVATE_ADDRESS = "private_address"
    BLOCKED = "blocked"
    OFF_SITE = "off_site"
    JUNK_DOMAIN = "junk_domain"
    TRAP = "trap"

    # Nothing new is there.
    REDIRECTED = "redirected"
    DUPLICATE = "duplicate"
    NOT_CANONICAL = "not_canonical"
    NOT_A_PAGE = "not_a_page"
    NOT_FOUND = "not_found"
    CLIENT_ERROR = "client_error"
    TOO_LARGE = "too_large"
    UNREADABLE = "unreadable"

    # Faults.
    BAD_CERTIFICATE = "bad_certificate"
    UNKNOWN_HOST = "unknown_host"
    CONNECTION_FAILED = "connection_failed"
    TIMED_OUT = "timed_out"
    SERVER_ERROR = "server_error"
    THROTTLED = "throttled"
    ROBOTS_UNAVAILABLE = "robots_unavailable"


PASSING = frozenset(
    {
        Reason.UNKNOWN_HOST,
        Reason.CONNECTION_FAILED,
        Reason.TIMED_OUT,
        Reason.SERVER_ERROR,
        Reason.THROTTLED,
        Reason.ROBOTS_UNAVAILABLE,
    }
)
"""Faults that are tried again within seconds."""

MENDABLE = PASSING | {Reason.BAD_CERTIFICATE}
"""What `retry` and a resumed crawl try again."""

BY_SETTINGS = frozenset(
    {Reason.PRIVATE_ADDRESS, Reason.BLOCKED, Reason.OFF_SITE, Reason.JUNK_DOMAIN, Reason.TOO_LARGE}
)
"""What a crawl weighs again when its settings change."""

REFUSALS = frozenset({Reason.ROBOTS, Reason.NOINDEX, Reason.OPTED_OUT})
GONE = frozenset({Reason.NOT_FOUND, Reason.REDIRECTED})
"""Either takes a page that was stored earlier out of exports."""


class Skip(Exception):
    """One URL cannot be had. `retry_after_s` is how long its server asked us to stay away."""

    def __init__(self, reason: Reason, retry_after_s: float = 0) -> None:
        super().__init__(reason, retry_after_s)
        self.reason = reason
        self.retry_after_s = retry_after_s
