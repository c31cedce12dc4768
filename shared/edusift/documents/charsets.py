"""Web bytes to UTF-8, when the declared charset may be wrong or missing."""

import re

from resiliparse.parse.encoding import bytes_to_str, detect_encoding

_DECLARATION = re.compile(
    rb"""(?:charset|encoding)\s{0,9}=[\s"']{0,9}([\w-]{1,30})""", re.IGNORECASE
)


def to_utf8(body: bytes, charset: str | None = None) -> bytes:
    """Valid UTF-8 with no byte order mark. `charset` is the one that the server declared."""
    return bytes_to_str(
        body, charset or detect_encoding(body, from_html_meta=True) or "utf-8"
    ).encode()
