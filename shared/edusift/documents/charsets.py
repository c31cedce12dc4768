"""Web bytes to UTF-8, when the declared charset may be wrong or missing."""

import codecs
import re

from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5

_DECLARATION = re.compile(rb"""(?:charset|encoding) ?= ?["']?([\w-]{1,30})""", re.IGNORECASE)
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_JIS_ESCAPE = b"\x1b$B"


def to_utf8(body: bytes, charset: str | None = None) -> bytes:
    """Valid UTF-8 with no byte order mark. `charset` is the one that the server declared.

    Bytes that read as UTF-8 are UTF-8, whatever is declared: that never happens by chance.
    """
    if body.startswith(_UTF16_MARKS):
        return body.decode("utf-16", "replace").encode()
    body = body.removeprefix(codecs.BOM_UTF8)
    if body.isascii():
        is_jis = b"\x1b" in body and _JIS_ESCAPE in body
        return body.decode("iso2022_jp", "replace").encode() if is_jis else body
    text = body.decode(errors="replace")
    if "\ufffd" not in text:
        return body
    faults = text.count("\ufffd") - body.count("\ufffd".encode())
    if 2 * faults > len(text) - len(text.encode("ascii", "ignore")):
        text = bytes_to_str(body, _legacy_charset(body, charset), errors="replace")
    return text.encode()


def _legacy_charset(body: bytes, charset: str | None) -> str:
    """The charset of bytes that are not UTF-8. Servers declare Latin-1 by default, so it yields."""
    found = _DECLARATION.search(body, 0, 8192)
    labels = filter(None, (charset, found and found[1].decode()))
    named = [map_encoding_to_html5(label) or "utf-8" for label in labels]
    legacy = [name for name in named if not name.startswith("utf")]
    if legacy:
        return min(legacy, key=lambda name: name == "cp1252")
    detected = detect_encoding(body) or "utf-8"
    return "cp1252" if detected == "utf-8" else detected
