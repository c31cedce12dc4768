"""robots.txt as RFC 9309 defines it, with Crawl-delay, sitemaps and AI opt-outs.

Protego is not used: it takes a group for `edu` as ours, fails standard cases on product tokens
and cut-off byte order marks, and has no place for the opt-outs, which belong to groups too.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import quote_from_bytes

from edusift.crawling.opt_outs import PRODUCT_TOKEN, refuses_ai
from edusift.crawling.path_rules import PathRules, spellings

MAX_BYTES = 500 * 1024

# Colons left out and misspelt names are common, and their meaning is plain.
_RECORD = re.compile(rb"\s*(user[ -]?agent|crawl[ -]?delay|[a-z-]+)\s*[:\s]\s*(.*)", re.IGNORECASE)
_NAMES = {
    "useragent": "user-agent",
    "user agent": "user-agent",
    "crawldelay": "crawl-delay",
    "crawl delay": "crawl-delay",
    "site-map": "sitemap",
    **dict.fromkeys(("dissallow", "dissalow", "disalow", "diasllow", "disallaw"), "disallow"),
}
_ASCII = "".join(map(chr, range(128)))
_TOKEN = re.compile(r"\*(?!\S)|[a-z_-]*")
_SECONDS = re.compile(r"\d{1,9}(?:\.\d+)?|\.\d+")


@dataclass(slots=True)
class _Group:
    """Everything said to one user agent, wherever in the file."""

    access: list[tuple[str, bool]] = field(default_factory=list)
    usage: list[tuple[str, bool]] = field(default_factory=list)
    delays_s: list[float] = field(default_factory=list)

    def note(self, name: str, value: str) -> None:
        """Take in a record that extends the standard."""
        if name == "crawl-delay" and (seconds := _SECONDS.match(value)):
            self.delays_s.append(float(seconds[0]))
        elif name in ("content-signal", "content-usage"):
            path = value.split()[0] if value.startswith("/") else "/"
            if (refused := refuses_ai(value)) is not None:
                self.usage += [(spelling, refused) for spelling in spellings(path)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Robots:
    """One host's rules for this crawler. Its methods take normalised URLs."""

    access: PathRules
    usage: PathRules
    delay_s: float | None
    sitemaps: list[str]

    @classmethod
    def parse(cls, body: bytes, token: str = PRODUCT_TOKEN) -> Self:
        """Read the first `MAX_BYTES` of a file. What cannot be understood is passed over."""
        groups: dict[str, _Group] = {}
        preamble = _Group()
        sitemaps = []
        # Only a rule ends a group's list of agents (section 2.2.4), but a Crawl-delay is plainly
        # meant for the agents just above it, so both are followed.
        in_group: set[str] = set()
        just_named: set[str] = set()
        has_rules, previous = False, ""
        for name, value in _records(body):
            if name == "user-agent":
                if has_rules:
                    in_group, has_rules = set(), False
                if previous != name:
                    just_named = set()
                if (agent := _token(value)) and agent in (token.lower(), "*"):
                    groups.setdefault(agent, _Group())
                    in_group.add(agent)
                    just_named.add(agent)
            elif name in ("allow", "disallow"):
                has_rules = True
                for agent in in_group if value else ():
                    groups[agent].access += _rules(value, allow=name == "allow")
            elif name == "sitemap":
                sitemaps.append(value)
                continue
            elif not previous:
                preamble.note(name, value)
                continue
            else:
                for agent in just_named:
                    groups[agent].note(name, value)
            previous = name
        ours = groups.get(token.lower()) or groups.get("*") or _Group()
        return cls(
            access=PathRules.longest_first(ours.access),
            usage=PathRules.longest_first(preamble.usage + ours.usage),
            delay_s=max(ours.delays_s or preamble.delays_s, default=None),
            sitemaps=[url for url in dict.fromkeys(sitemaps) if url],
        )

    def allows(self, url: str) -> bool:
        """Whether `url` may be fetched. robots.txt itself is fetched without asking."""
        return self.access.verdict(url) is not False

    def opts_out(self, url: str) -> bool:
        """Whether Content-Signal or Content-Usage refuses AI use of `url`."""
        return self.usage.verdict(url) is True


def _records(body: bytes) -> Iterator[tuple[str, str]]:
    """Names and values, with each byte outside ASCII percent-encoded as URLs have it."""
    lines = body[: MAX_BYTES + 1].lstrip(b"\xef\xbb\xbf").splitlines()
    if len(body) > MAX_BYTES:
        del lines[-1:]  # Half an Allow line would allow more than the whole.
    for line in lines:
        if record := _RECORD.match(line.partition(b"#")[0]):
            name = record[1].decode().lower()
            yield _NAMES.get(name, name), quote_from_bytes(record[2].strip(), _ASCII)


def _token(user_agent: str) -> str:
    """The product token that a User-agent line names: `Edusift/1.0` names `edusift`."""
    return str(_TOKEN.findall(user_agent.lower())[0])


def _rules(pattern: str, *, allow: bool) -> list[tuple[str, bool]]:
    """A Disallow covers `%7E` and `~` alike; an Allow covers only what it spells out."""
    forms = spellings(pattern)
    return [(form, allow) for form in (forms[:1] if allow else forms)]
