"""From UTF-8 bytes to tokens. Any bytes are safe, valid UTF-8 or not."""

from typing import Any

from numpy import int8, int64, uint32, uint64

from edusift.scoring.kernel import MARGIN, Kind
from edusift.scoring.kernel.compiler import Bits, Bytes, Integers, step
from edusift.scoring.kernel.intrinsics import (
    bit_count,
    load8,
    multiply_high,
    store8,
    trailing_zeros,
    word_bits,
)

FNV_START = uint32(2166136261)
_ONE = uint64(1)
_HIGH_BITS = uint64(0x8080808080808080)
_MIXER = uint64(0x9E3779B97F4A7C15)
_WIDE_SPACES = (0xE19A80, 0xE280A8, 0xE280A9, 0xE280AF, 0xE2819F, 0xE38080)


@step
def copy(data: Bytes, start: int, end: int, text: Bytes) -> int:
    """Write `data[start:end]` to `text`, after its margin, and return where it ends."""
    for position in range(end - start):
        text[MARGIN + position] = data[start + position]
    return MARGIN + end - start


@step
def _append(entry: uint64, text: Bytes, at: int) -> Any:
    store8(text, at, entry)
    return at + (int64(entry) >> 56)


@step
def copy_replacing(data: Bytes, start: int, end: int, table: Bits, text: Bytes) -> int:
    """`copy`, with each character replaced by its entry in a preparation's `table`."""
    at = MARGIN
    while start < end:
        if start + 8 <= end and load8(data, start) & _HIGH_BITS == 0:
            # With every load ahead of the stores, none waits to learn where those go.
            a, b, c = table[data[start]], table[data[start + 1]], table[data[start + 2]]
            d, e, f = table[data[start + 3]], table[data[start + 4]], table[data[start + 5]]
            g, h = table[data[start + 6]], table[data[start + 7]]
            for entry in (a, b, c, d, e, f, g, h):
                at = _append(entry, text, at)
            start += 8
            continue
        code = int64(data[start])
        start += 1
        if 0xC2 <= code < 0xE0 and start < end:
            code = (code & 0x1F) << 6 | data[start] & 0x3F
            start += 1
        elif 0xE0 <= code < 0xF0 and start + 1 < end:
            code = (code & 0x0F) << 12 | (data[start] & 0x3F) << 6 | data[start + 1] & 0x3F
            start += 2
        elif code >= 0x80:
            code += 0x10000
        at = _append(table[code], text, at)
    return at


@step
def _is_space(data: Bytes, start: int, length: int) -> bool:
    """Whether these bytes are one character that Python's `str.strip` removes."""
    code = 0
    for position in range(start, start + length):
        code = code << 8 | data[position]
    if length == 1:
        return 0x09 <= code <= 0x0D or 0x1C <= code <= 0x20
    if length == 2:
        return code in (0xC285, 0xC2A0)
    return 0xE28080 <= code <= 0xE2808A or code in _WIDE_SPACES


@step
def strip(data: Bytes, start: int, end: int) -> tuple[int, int]:
    """`str.strip`, on the bounds of a text."""
    length = 1
    while length <= 3 and length <= end - start:
        if _is_space(data, start, length):
            start, length = start + length, 1
        elif _is_space(data, end - length, length):
            end, length = end - length, 1
        else:
            length += 1
    return start, end


@step
def find_edges(text: Bytes, block: int, edges: Integers, count: int) -> int:
    """Append where tokens start and end in the 64 bytes from `block`; return the new count."""
    inside = word_bits(text, block)
    bits = inside ^ (inside << _ONE | uint64(count & 1))  # An odd count: inside a token.
    total: int = count + bit_count(bits)
    # Whole rounds write past the total, but spare a mispredicted branch in most blocks.
    while count < total:
        for lane in range(16):
            edges[count + lane] = block + trailing_zeros(bits)
            bits &= bits - _ONE
        count += 16
    return total


@step
def _mix(value: uint64) -> Any:
    return value * _MIXER ^ multiply_high(value, _MIXER)


@step
def fingerprint(text: Bytes, start: int, end: int) -> Any:
    """64 bits, never all zero, that stand for a token: exactly so for one of up to eight bytes."""
    length = end - start
    head = load8(text, start) & ~uint64(0) >> uint64(64 - 8 * min(length, 8))
    # Shifts, since LLVM turns a condition here into a branch that is often mispredicted.
    shift = uint64(64 - 4 * min(max(length, 8), 16))
    mixed = _mix((load8(text, end - 8) >> shift >> shift) * uint64(2 * length + 1))
    while start + 16 < end:
        start += 8
        mixed = _mix(mixed ^ load8(text, start))
    return int64(max((head ^ mixed) * _MIXER, _ONE))


@step
def fnv_step(state: uint32, byte: int) -> uint32:
    """fastText's hash is FNV-1a, but over bytes taken as signed."""
    return uint32((state ^ uint32(int8(byte))) * uint32(16777619))


@step
def fnv(text: Bytes, start: int, end: int) -> uint32:
    state = FNV_START
    while start < end:
        state = fnv_step(state, text[start])
        start += 1
    return state


@step
def kind_by_spelling(text: Bytes, start: int, end: int) -> int:
    """The `Kind` of a prepared token that is in none of the language rule's lists."""
    first = text[start]
    # These three bytes lead the punctuation, symbols and signs beyond ASCII.
    if not (0x61 <= first <= 0x7A or first >= 0x80) or first in (0xC2, 0xE2, 0xEF):
        return Kind.NO_WORD.value
    while start < end:
        if text[start] >= 0x80:
            return Kind.FOREIGN.value
        start += 1
    return Kind.UNKNOWN.value
