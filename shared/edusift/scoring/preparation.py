"""Text preparation: the one normaliser of training and of scoring.

A preparation is a table that gives each character its replacement, so one compiled loop runs
them all. Released models depend on `words-1`: a change to it needs a new name.
"""

import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

from edusift.scoring.card import Preparation
from edusift.scoring.intrinsics import compiled, store8

GROWTH = 4
"""A prepared text has at most this many bytes for each byte of the original."""

_PLANE = 0x10000
_PLAIN = dict(zip("‘’‚‛′“”„‟″«»‐‑‒–—―−", "'''''\"\"\"\"\"\"\"-------", strict=True))
_UNSPACED = (
    range(0x0E00, 0x10A0),  # Thai, Lao, Tibetan, Myanmar
    range(0x1780, 0x1800),  # Khmer
    range(0x2E80, 0xA4D0),  # Chinese, Japanese, Yi
    range(0xF900, 0xFB00),  # more Chinese
)


def prepare(text: str) -> str:
    """Turn a text into the line that our own models are trained on and score.

    Letters are lower-cased and every digit becomes 0. Each punctuation mark, symbol and character
    of an unspaced script, such as Chinese, is a token. Emoji all become `¤`. Tokens are joined by
    single spaces, and none can be `</s>` or start with `__label__`.
    """
    data = np.frombuffer(text.encode(errors="replace"), np.uint8)
    out = np.empty(GROWTH * len(data) + 8, np.uint8)
    length = replace_characters(data, 0, len(data), replacement_table("words-1"), out)
    return b" ".join(out[:length].tobytes().split()).decode()


def _word_replacement(character: str) -> str:
    plain = unicodedata.normalize("NFKC", character)
    character = _PLAIN.get(character, plain if len(plain) == 1 else character)
    category = unicodedata.category(character)
    if category == "Cf":  # Soft hyphens and the like sit unseen inside words.
        return ""
    if category == "Nd":
        return "0"
    if category[0] in "CZ":
        return " "
    if category[0] in "LM" and not any(ord(character) in script for script in _UNSPACED):
        return character.lower()[0]
    return f" {character} "


@cache
def replacement_table(preparation: Preparation) -> NDArray[np.uint64]:
    """Each entry is up to seven bytes of UTF-8, with their number in the top byte.

    The first 65,536 stand for characters. The 256 after them stand for the single bytes of
    everything else: characters of four bytes, and invalid UTF-8. `none` has no entries.
    """
    characters = map(chr, range(_PLANE))
    if preparation == "none":
        return np.empty(0, np.uint64)
    if preparation == "lines":
        texts = [" " if c.splitlines() == [""] else c for c in characters]
        others = [bytes([byte]) for byte in range(256)]
    else:
        texts = [_word_replacement(c) for c in characters]
        others = [" ¤ ".encode() if byte >= 0xF0 else b"" for byte in range(256)]
    entries = [text.encode(errors="replace") for text in texts] + others
    return np.frombuffer(b"".join(e.ljust(7, b"\0") + bytes([len(e)]) for e in entries), "<u8")


@compiled
def replace_characters(
    data: NDArray[np.uint8], start: int, end: int, table: NDArray[np.uint64], out: NDArray[np.uint8]
) -> int:
    """Write `data[start:end]`, replaced by `table`, to `out`, and return its length."""
    length = 0
    while start < end:
        code = np.int64(data[start])
        start += 1
        if code >= 0x80:
            if 0xC2 <= code < 0xE0 and start < end:
                code = (code & 0x1F) << 6 | data[start] & 0x3F
                start += 1
            elif 0xE0 <= code < 0xF0 and start + 1 < end:
                code = (code & 0x0F) << 12 | (data[start] & 0x3F) << 6 | data[start + 1] & 0x3F
                start += 2
            else:
                code += _PLANE
        entry = table[code]
        store8(out, length, entry)
        length += np.int64(entry) >> 56
    return length
