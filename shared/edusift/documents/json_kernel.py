"""The loops of `json_scan`. They know how to decode a JSON string, and nothing else of JSON."""

from numpy import int64, uint64

from edusift.scoring.kernel.compiler import Bytes, Integers, step
from edusift.scoring.kernel.intrinsics import load8, store8, trailing_zeros

_NEWLINE, _SPACE, _QUOTE, _COLON, _BACKSLASH, _U = b'\n ":\\u'
_ESCAPE_LETTERS, _ESCAPED = tuple(b'n"\\/trbf'), tuple(b'\n"\\/\t\r\b\f')
_ONES, _HIGH_BITS = uint64(0x0101010101010101), uint64(0x8080808080808080)
_BLANKS = tuple(b" \t\r")
_UNSURE = -1


@step
def _plain_bytes(word: uint64) -> int:
    """How many of eight bytes come before a quote, a backslash, a control or non-ASCII byte."""
    quotes, backslashes = word ^ _ONES * uint64(_QUOTE), word ^ _ONES * uint64(_BACKSLASH)
    flags = word | (word - _ONES * uint64(_SPACE)) | (quotes - _ONES) | (backslashes - _ONES)
    return int(trailing_zeros(flags & _HIGH_BITS)) >> 3


@step
def _hex_escape(data: Bytes, at: int) -> int:
    if data[at] != _BACKSLASH or data[at + 1] != _U:
        return _UNSURE
    value = 0
    for digit in range(at + 2, at + 6):
        byte = int(int64(data[digit]))
        if ord("0") <= byte <= ord("9"):
            value = value * 16 + byte - ord("0")
        elif ord("a") <= byte | 32 <= ord("f"):
            value = value * 16 + (byte | 32) - ord("a") + 10
        else:
            return _UNSURE
    return value


@step
def _put_character(code: int, out: Bytes, size: int) -> int:
    tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    out[size] = (0xFF80 >> tail) | (code >> 6 * tail) if tail else code
    for index in range(1, tail + 1):
        out[size + index] = 0x80 | (code >> 6 * (tail - index)) & 0x3F
    return size + tail + 1


@step
def _copy_character(data: Bytes, at: int, out: Bytes, size: int) -> int:
    """The length of the multi-byte character copied, if it is valid UTF-8."""
    lead = int(int64(data[at]))
    tail = (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
    code, out[size] = lead & (0x3F >> tail), lead
    for index in range(1, tail + 1):
        byte = out[size + index] = int(int64(data[at + index]))
        if byte & 0xC0 != 0x80:
            return _UNSURE
        code = code << 6 | byte & 0x3F
    shortest = tail == (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    if lead < 0xC0 or lead > 0xF4 or not shortest or code > 0x10FFFF or code >> 11 == 0x1B:
        return _UNSURE
    return tail + 1


@step
def _decode(data: Bytes, at: int, end: int, out: Bytes, size: int) -> tuple[int, int]:
    """Decode a string's content. Returns where its closing quote is, and the new size of `out`.

    The newline that ends `data` stops every read but the eight-byte one, which is checked.
    """
    while True:
        while at + 8 <= end:
            word = load8(data, at)
            store8(out, size, word)
            plain = _plain_bytes(word)
            if plain < 8:
                at, size = at + plain, size + plain
                break
            at, size = at + 8, size + 8
        byte = data[at]
        if byte == _QUOTE:
            return at, size
        if byte >= 0x80:
            length = _copy_character(data, at, out, size)
            if length == _UNSURE:
                return _UNSURE, size
            at, size = at + length, size + length
        elif byte < _SPACE:
            return _UNSURE, size
        elif byte != _BACKSLASH:
            out[size] = byte
            at, size = at + 1, size + 1
        elif data[at + 1] == _U:
            code = _hex_escape(data, at)
            low = _hex_escape(data, at + 6) if code >> 10 == 0x36 else 0
            if low >> 10 == 0x37:
                code, at = 0x10000 + ((code & 0x3FF) << 10 | low & 0x3FF), at + 6
            if code == _UNSURE or code >> 11 == 0x1B:
                return _UNSURE, size
            size = _put_character(code, out, size)
            at += 6
        else:
            kind = 0
            while _ESCAPE_LETTERS[kind] != data[at + 1]:
                kind += 1
                if kind == len(_ESCAPED):
                    return _UNSURE, size
            out[size] = _ESCAPED[kind]
            at, size = at + 2, size + 1


@step
def _string_after_key(data: Bytes, at: int, key: Bytes, key_size: int) -> int:
    """Where the content starts, if the key, a colon and a quote come next."""
    for index in range(key_size):
        if data[at + index] != key[index]:
            return _UNSURE
    at += key_size
    for wanted in (_COLON, _QUOTE):
        while data[at] == _SPACE:
            at += 1
        if data[at] != wanted:
            return _UNSURE
        at += 1
    return at


def lift_strings(
    data: Bytes,
    end: int,
    key: Bytes,
    key_size: int,
    marker: Bytes,
    marker_size: int,
    texts: Bytes,
    skeletons: Bytes,
    bounds: Integers,
) -> int:
    """In each line, move the first string under `key` to `texts`, and put `marker` in its place.

    For each line, `bounds` gets where it starts and ends without white space, and where its text
    ends. Returns the size of `skeletons`.
    """
    at = size = written = line = 0
    while at < end:
        while data[at] in _BLANKS:
            at += 1
        start, looking = at, True
        while data[at] != _NEWLINE:
            content = _string_after_key(data, at, key, key_size) if looking else _UNSURE
            if content != _UNSURE:
                looking = False
                quote, grown = _decode(data, content, end, texts, size)
                if quote != _UNSURE:
                    for index in range(at, content + marker_size):
                        skeletons[written] = (
                            data[index] if index < content else marker[index - content]
                        )
                        written += 1
                    at, size = quote, grown
            skeletons[written] = data[at]
            at, written = at + 1, written + 1
        last = at
        while last > start and data[last - 1] in _BLANKS:
            last -= 1
        bounds[3 * line], bounds[3 * line + 1], bounds[3 * line + 2] = start, last, size
        skeletons[written] = _NEWLINE
        at, written, line = at + 1, written + 1, line + 1
    return written
