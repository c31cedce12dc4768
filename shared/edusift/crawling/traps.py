"""How endless parts of a site come to an end.

Some URLs give a trap away by themselves. Otherwise each hop from a page that brought nothing new
adds strain to the link, a fruitful page clears it, and a link with too much is not followed.
"""

import re
from collections import Counter
from datetime import UTC, datetime

from edusift.crawling.links import Link, LinkState
from edusift.crawling.reasons import Reason

MAX_STRAIN = 100
REDIRECT_STRAIN = 15
DUPLICATE_STRAIN = 50
THIN_STRAIN = 7

# After this many fruitless pages in a row, a host keeps only its shallow links.
MAX_BARREN_RUN = 300
SHALLOW_STRAIN = 2 * THIN_STRAIN

_DATED_STRAIN = 3
_NUMBERED_STRAIN = 1
_THIN_WORDS = 20
_MAX_SEGMENTS = 20
_MAX_REPEATS = 3
_MAX_PARAMETERS = 10

_WORD = re.compile(r"[^\W\d]{2,}")
_DIGITS = re.compile(r"-?\d+")
_DATE = re.compile(
    r"(?<![\dA-Za-z])(?:((?:19|2[01])\d\d)(?:[-/](?:0?[1-9]|1[0-2]))(?!\d)|(?:year|y)=(\d{4})\b)"
)
_FILE = re.compile(
    r"\.(?:jpe?g|png|gif|webp|avif|svg|ico|bmp|tiff?|xbm|mp[34g]|mpeg|m4[av]|avi|mov|mkv|webm|wav"
    r"|ogg|flac|pdf|e?ps|dvi|docx?|xlsx?|pptx?|od[tsp]|epub|zip|rar|7z|t?gz|bz2|xz|z|tar|iso|dmg"
    r"|exe|msi|apk|deb|rpm|jar|whl|css|woff2?|ttf|swf)$",
    re.IGNORECASE,
)


def screened(link: Link) -> Link:
    """A new link as it is to be stored: skipped from the start, if it is not worth a request."""
    reason = Reason.TRAP if link.strain >= MAX_STRAIN else None
    if reason := reason or (None if link.is_feed else _refusal(link.url)):
        return link._replace(state=LinkState.SKIPPED, reason=reason)
    return link


def _refusal(url: str) -> Reason | None:
    path, _, query = url.split("/", 3)[3].partition("?")
    if _FILE.search(path):
        return Reason.NOT_A_PAGE
    segments = path.split("/")
    repeats = Counter(s for s in segments if not s.isdigit()) if len(segments) > 3 else {}
    is_endless = (
        len(segments) > _MAX_SEGMENTS
        or max(repeats.values(), default=0) > _MAX_REPEATS
        or query.count("&") >= _MAX_PARAMETERS
    )
    return Reason.TRAP if is_endless else None


def passed_on(strain: int, added: int, barren_run: int) -> int:
    """The strain that a page's links start from, given its own and what it `added`."""
    total = added and strain + added
    return MAX_STRAIN if total > SHALLOW_STRAIN and barren_run >= MAX_BARREN_RUN else total


def is_thin(text: str) -> bool:
    """Whether a page has next to no words. A long one in an unspaced script is not thin."""
    return len(text) < 1000 and sum(-(-len(w) // 12) for w in _WORD.findall(text)) < _THIN_WORDS


def shape(url: str) -> str:
    """What stays the same from one page of a calendar or a numbered list to the next."""
    return _DIGITS.sub("0", url)


def step_strain(url: str, from_poor_page: bool) -> int:
    """The strain of a hop between two URLs of one shape."""
    date = _DATE.search(url, url.index("/", len("https://")))
    if not date:
        return _NUMBERED_STRAIN * from_poor_page
    is_far_ahead = int(date[1] or date[2]) > datetime.now(UTC).year + 1
    return DUPLICATE_STRAIN if is_far_ahead else _DATED_STRAIN
