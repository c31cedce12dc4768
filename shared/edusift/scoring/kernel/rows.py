"""Find a model's folded rows, and add them up.

`rows` holds one row for each hash bucket, then one for each vocabulary entry, which has its
subwords' rows summed into it. `slots` is an open-addressed table of pairs: a token's fingerprint,
and `fastText's hash << 32 | row << 2 | kind`.

Most rows are not in the CPU's cache. So a row is *pushed*: prefetched, and listed in `pending` to
be added later, by when its wait has overlapped with the others'. A function that pushes takes the
number of pending rows as `count` and returns the new number.
"""

from typing import Any, NamedTuple

from numpy import float32, int64, uint64

from edusift.scoring.kernel import PENDING
from edusift.scoring.kernel.compiler import Bytes, Doubles, Floats, Integers, step
from edusift.scoring.kernel.intrinsics import add4, multiply_high, prefetch
from edusift.scoring.kernel.text import FNV_START, fnv_step

_ZEROS = (float32(0),) * 4
_OPEN, _CLOSE = b"<>"


class Model(NamedTuple):
    slots: Integers
    slot_count: int
    rows: Floats
    width: int
    buckets: int
    min_subword: int
    max_subword: int
    pending: Integers
    sums: Doubles
    inverse: uint64
    """Of `buckets`, in units of 2**-64."""


@step
def inverse(buckets: int) -> uint64:
    return ~uint64(0) // uint64(max(buckets, 1))


@step
def home_slot(model: Model, key: int) -> Any:
    return 2 * int64(multiply_high(key, model.slot_count))


@step
def find_slot(model: Model, key: int) -> int:
    """The slot that holds `key`, or the empty one where it belongs."""
    slot: int = home_slot(model, key)
    while model.slots[slot] != key and model.slots[slot] != 0:
        slot += 2
        if slot == 2 * model.slot_count:
            slot = 0
    return slot


@step
def flush(model: Model, count: int) -> None:
    """Add the pending rows to the sums. Reads and writes up to three columns past the last."""
    column = 0
    while column < model.width:
        partial, index = _ZEROS, 0
        while index < count:
            partial = add4(model.rows, model.pending[index] + column, partial)
            index += 1
        for lane in range(4):
            model.sums[column + lane] += partial[lane]
        column += 4


@step
def push(model: Model, row: int, count: int) -> int:
    if count == PENDING:
        flush(model, count)
        count = 0
    model.pending[count] = row * model.width
    prefetch(model.rows, row * model.width)
    return count + 1


@step
def _push_bucket(model: Model, hashed: uint64, count: int) -> int:
    """Push row `hashed % buckets`, found by multiplying: division is several times slower."""
    rest: Any = int64(hashed - multiply_high(hashed, model.inverse) * uint64(model.buckets))
    return push(model, rest - model.buckets if rest >= model.buckets else rest, count)


@step
def push_subwords(model: Model, text: Bytes, start: int, end: int, count: int) -> int:
    """Push the character n-grams of `<token>`, writing the brackets over its neighbours."""
    text[start - 1], text[end] = _OPEN, _CLOSE
    first = start - 1
    while first < end:
        if text[first] & 0xC0 != 0x80:
            state, position, characters = FNV_START, first, 0
            while position <= end and characters < model.max_subword:
                state = fnv_step(state, text[position])
                position += 1
                if position > end or text[position] & 0xC0 != 0x80:
                    characters += 1
                    # A bracket alone is no subword.
                    if characters >= model.min_subword and (characters > 1 or first >= start):
                        count = _push_bucket(model, uint64(state), count)
        first += 1
    return count


@step
def push_phrases(
    model: Model, hashes: Integers, start: int, end: int, max_phrase: int, count: int
) -> int:
    """Push the word n-grams that end at each of `hashes[start:end]`."""
    for span in range(1, max_phrase):
        for last in range(max(start, span), end):
            token = last - span
            phrase = uint64(hashes[token])
            while token < last:
                token += 1
                phrase = phrase * uint64(116049371) + uint64(hashes[token])
            count = _push_bucket(model, phrase, count)
    return count
