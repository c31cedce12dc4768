"""What a page or a site asks of crawlers outside robots.txt: noindex, nofollow and no AI use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import orjson

from edusift.crawling.path_rules import PathRules, spellings

PRODUCT_TOKEN = "edusift"
MAX_TDM_RULES = 10_000

_AI_PREFERENCE = re.compile(
    r"(?:^|[\s,])(?:ai-train|ai-input|train-ai|train-genai)\s*=\s*(no?|y(?:es)?)\b", re.IGNORECASE
)
# These take a value after a colon. Any other word before a colon names a crawler.
_VALUED = frozenset({"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"})
_AGENT = re.compile(r"\s*([a-z*][\w*./-]*)\s*:(.*)", re.DOTALL)
# The `none` of `max-image-preview: none` is a value, not the directive.
_VALUE = re.compile(r"preview\s*:\s*\w*")
_WORD = re.compile(r"[\w-]+")


@dataclass(frozen=True, slots=True, kw_only=True)
class Directives:
    """What one response asks of this crawler."""

    noindex: bool = False
    nofollow: bool = False
    no_ai: bool = False


def directives(headers: Mapping[str, str], meta: Mapping[str, str]) -> Directives:
    """Combine a response's headers and meta tags; the stricter wins.

    Names are in lower case, and repeated values are joined by commas or by line breaks. Line breaks
    are better: a crawler's name in X-Robots-Tag reaches to the end of its own header only.
    """
    items = [meta.get("robots", ""), meta.get(PRODUCT_TOKEN, "")]
    for line in headers.get("x-robots-tag", "").lower().splitlines():
        items += _addressed_to_us(line)
    words = set(_WORD.findall(_VALUE.sub(" ", ",".join(items).lower())))
    reservations = f"{headers.get('tdm-reservation', '')} {meta.get('tdm-reservation', '')}"
    return Directives(
        noindex="noindex" in words or "none" in words,
        nofollow="nofollow" in words or "none" in words,
        no_ai="noai" in words
        or "1" in _WORD.findall(reservations)
        or refuses_ai(headers.get("content-usage", "")) is True,
    )


def _addressed_to_us(line: str) -> list[str]:
    items, ours = [], True
    for item in line.split(","):
        if (named := _AGENT.match(item)) and named[1] not in _VALUED:
            ours, item = named[1] in (PRODUCT_TOKEN, "*"), named[2]
        if ours:
            items.append(item)
    return items


def refuses_ai(preferences: str) -> bool | None:
    """Read a Content-Signal or Content-Usage value. None if it says nothing of AI."""
    answers = _AI_PREFERENCE.findall(preferences)
    return any(answer[0] in "nN" for answer in answers) if answers else None


@dataclass(frozen=True, slots=True)
class TdmRules:
    """A site's /.well-known/tdmrep.json, in which the first matching location decides."""

    locations: PathRules

    @classmethod
    def parse(cls, body: bytes) -> Self:
        """Read the file. Anything else, such as an HTML error page, reserves nothing."""
        try:
            rules = orjson.loads(body.decode("utf-8-sig", "replace"))
        except orjson.JSONDecodeError:
            rules = []
        return cls(
            PathRules(
                (spelling, rule["tdm-reservation"] in (1, "1"))
                for rule in (rules[:MAX_TDM_RULES] if isinstance(rules, list) else [rules])
                if isinstance(rule, dict)
                and isinstance(rule.get("location"), str)
                and "tdm-reservation" in rule
                for spelling in spellings(rule["location"])
            )
        )

    def reserves(self, url: str) -> bool:
        """Whether the site reserves text and data mining of a normalised URL."""
        return self.locations.verdict(url) is True
