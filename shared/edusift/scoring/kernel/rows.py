"""Sum the folded rows of texts, and build the vocabulary that makes it quick.

`rows` holds one row for each hash bucket, then one for each vocabulary entry, which has its
subwords' rows summed into it. `slots` is an open-addressed table of pairs: a token's fingerprint,
and `fastText's hash << 32 | row << 2 | kind`.

Nearly every look-up misses the CPU's cache. So tokens go in batches through short passes, each of
which prefetches what the next one reads, and the misses overlap.
"""

from typing import NamedTuple

from numpy import float32, int32, int64, uint32, uint64

from edusift.scoring.kernel.compiler import Bits, Bytes, Doubles, Floats, Integers, step
from edusift.scoring.kernel.intrinsics import add4, load8, multiply_high, prefetch
from edusift.scoring.kernel.text import (
    FNV_START,
    find_edges,
    fingerprint,
    fnv,
    fnv_step,
    replace_characters,
    strip,
)
from edusift.scoring.native import BATCH, MARGIN, PENDING, Kind

_IGNORED = 2**32 - 1
_LABEL_HEAD = uint64(int.from_bytes(b"__label_", "little"))
_END_OF_LINE_HASH = -677604519  # Of `</s>`.
_NO_WORD, _UNKNOWN, _FOREIGN = int(Kind.NO_WORD), int(Kind.UNKNOWN), int(Kind.FOREIGN)
_KIND_IGNORED, _KIND_BY_SPELLING = int(Kind.IGNORED), int(Kind.BY_SPELLING)
_ZEROS = (float32(0),) * 4


class _Model(NamedTuple):
    slots: Integers
    slot_count: int
    rows: Floats
    width: int
    buckets: int
    inverse: uint64
    min_subword: int
    max_subword: int


@step
def _home_slot(model: _Model, key: int) -> int:
    return 2 * int(int64(multiply_high(key, model.slot_count)))


@step
def _find_slot(model: _Model, key: int) -> int:
    """The slot that holds `key`, or the empty one where it belongs."""
    slot = _home_slot(model, key)
    while model.slots[slot] != key and model.slots[slot] != 0:
        slot += 2
        if slot == 2 * model.slot_count:
            slot = 0
    return slot


@step
def _bucket(model: _Model, hashed: uint64) -> int:
    """`hashed % buckets`, by multiplying: division is several times slower."""
    rest = int(int64(hashed - multiply_high(hashed, model.inverse) * uint64(model.buckets)))
    return rest - model.buckets if rest >= model.buckets else rest


@step
def _flush(model: _Model, pending: Integers, count: int, sums: Doubles) -> None:
    """Add the pending rows to `sums`. Reads and writes up to three columns past the last."""
    column = 0
    while column < model.width:
        partial = _ZEROS
        index = 0
        while index < count:
            partial = add4(model.rows, pending[index] + column, partial)
            index += 1
        sums[column] += partial[0]
        sums[column + 1] += partial[1]
        sums[column + 2] += partial[2]
        sums[column + 3] += partial[3]
        column += 4


@step
def _push(model: _Model, row: int, pending: Integers, count: int, sums: Doubles) -> int:
    """Ask for a row now, and add it later. Returns the number of pending rows."""
    if count == PENDING:
        _flush(model, pending, count, sums)
        count = 0
    pending[count] = row * model.width
    prefetch(model.rows, row * model.width)
    return count + 1


@step
def _push_subwords(
    model: _Model, text: Bytes, start: int, end: int, pending: Integers, count: int, sums: Doubles
) -> int:
    """Push the character n-grams of `<token>`, writing the brackets over its neighbours."""
    start -= 1
    text[start], text[end] = 60, 62
    first = start
    while first < end:
        if text[first] & 0xC0 != 0x80:
            state, position, characters = FNV_START, first, 0
            while position <= end and characters < model.max_subword:
                state = fnv_step(state, text[position])
                position += 1
                if position > end or text[position] & 0xC0 != 0x80:
                    characters += 1
                    if characters >= model.min_subword and (characters > 1 or first > start):
                        count = _push(model, _bucket(model, uint64(state)), pending, count, sums)
        first += 1
    return count


@step
def _kind_by_spelling(text: Bytes, start: int, end: int) -> int:
    first = text[start]
    # These three bytes lead the punctuation, symbols and signs beyond ASCII.
    if not (97 <= first <= 122 or first >= 0x80) or first in (0xC2, 0xE2, 0xEF):
        return _NO_WORD
    while start < end:
        if text[start] >= 0x80:
            return _FOREIGN
        start += 1
    return _UNKNOWN


@step
def _copy(data: Bytes, start: int, end: int, text: Bytes) -> int:
    for position in range(end - start):
        text[MARGIN + position] = data[start + position]
    return MARGIN + end - start


def prepare_text(data: Bytes, length: int, table: Bits, out: Bytes) -> int:
    return replace_characters(data, 0, length, table, out, 0)


def add_vocabulary(
    slots: Integers,
    slot_count: int,
    rows: Floats,
    width: int,
    buckets: int,
    min_subword: int,
    max_subword: int,
    data: Bytes,
    starts: Integers,
    ends: Integers,
    kinds: Bytes,
    entries: int,
    first_row: int,
    text: Bytes,
    pending: Integers,
    sums: Doubles,
) -> int:
    """Enter tokens, which own the rows from `first_row` on, and sum their subwords into those.

    A token that is there already keeps its row and takes the new kind.
    """
    inverse = ~uint64(0) // uint64(max(buckets, 1))
    model = _Model(slots, slot_count, rows, width, buckets, inverse, min_subword, max_subword)
    for entry in range(entries):
        end = _copy(data, starts[entry], ends[entry], text)
        if end == MARGIN:
            continue
        key = int(int64(fingerprint(text, MARGIN, end)))
        slot = _find_slot(model, key)
        kind = int64(kinds[entry])
        if kind == _KIND_BY_SPELLING:
            kind = _kind_by_spelling(text, MARGIN, end)
        if slots[slot] == 0:
            row = first_row + entry
            slots[slot] = key
            slots[slot + 1] = int64(fnv(text, MARGIN, end)) << 32 | row << 2
            for column in range(width):
                sums[column] = rows[row * width + column]
            _flush(model, pending, _push_subwords(model, text, MARGIN, end, pending, 0, sums), sums)
            for column in range(width):
                rows[row * width + column] = sums[column]
        slots[slot + 1] = slots[slot + 1] & ~3 | (_IGNORED if kind == _KIND_IGNORED else kind)
    return 0


def sum_rows(
    slots: Integers,
    slot_count: int,
    rows: Floats,
    width: int,
    buckets: int,
    min_subword: int,
    max_subword: int,
    max_phrase: int,
    table: Bits,
    replaces: int,
    counts_words: int,
    ends_line: int,
    data: Bytes,
    offsets: Integers,
    texts: int,
    text: Bytes,
    edges: Integers,
    keys: Integers,
    hashes: Integers,
    pending: Integers,
    sums: Doubles,
    all_sums: Doubles,
    all_counts: Integers,
) -> int:
    """For each text, sum its rows and count its tokens by kind. A blank text counts none.

    With `ends_line`, phrases run on into the `</s>` that fastText appends; its own row is left to
    the caller. `text` to `sums` are scratch space.
    """
    inverse = ~uint64(0) // uint64(max(buckets, 1))
    model = _Model(slots, slot_count, rows, width, buckets, inverse, min_subword, max_subword)
    for number in range(texts):
        start, end = strip(data, offsets[number], offsets[number + 1])
        blank = start == end
        if replaces:
            end = replace_characters(data, start, end, table, text, MARGIN)
        else:
            end = _copy(data, offsets[number], offsets[number + 1], text)
        for position in range(MARGIN):
            text[end + position] = 0
        for column in range(width):
            sums[column] = 0

        block, edge_count, count, carried = MARGIN, 0, 0, 0
        while block <= end:
            while block <= end and edge_count < 2 * BATCH:
                edge_count = find_edges(text, block, edges, edge_count)
                block += 64
            tokens = edge_count >> 1

            for token in range(tokens):
                key = int(int64(fingerprint(text, edges[2 * token], edges[2 * token + 1])))
                keys[token] = key
                prefetch(slots, _home_slot(model, key))

            hash_count, tally = carried, 0  # Four counts of 16 bits, to stay in a register.
            for token in range(tokens):
                found = slots[_find_slot(model, keys[token]) + 1]
                if found != 0:
                    if uint32(found) == _IGNORED:
                        continue
                    hashed, kind = found >> 32, found & 3
                    count = _push(model, (found & _IGNORED) >> 2, pending, count, sums)
                else:
                    first, last = edges[2 * token], edges[2 * token + 1]
                    if load8(text, first) == _LABEL_HEAD and text[first + 8] == 95:
                        continue
                    hashed = int64(int32(fnv(text, first, last)))
                    kind = _kind_by_spelling(text, first, last) if counts_words else _NO_WORD
                    if max_subword:
                        count = _push_subwords(model, text, first, last, pending, count, sums)
                hashes[hash_count] = hashed
                hash_count += 1
                tally += 1 << 16 * kind
            for kind in range(0 if blank else 4):
                all_counts[4 * number + kind] += tally >> 16 * kind & 0xFFFF

            if ends_line and block > end:
                hashes[hash_count] = _END_OF_LINE_HASH
                hash_count += 1
            for span in range(1, max_phrase):
                for token in range(max(carried, span), hash_count):
                    phrase = uint64(hashes[token - span])
                    later = token - span
                    while later < token:
                        later += 1
                        phrase = phrase * uint64(116049371) + uint64(hashes[later])
                    count = _push(model, _bucket(model, phrase), pending, count, sums)

            # The next batch needs the hashes that its first phrases start with, and the start of a
            # token that has not ended yet.
            carried = min(hash_count, max_phrase - 1)
            for token in range(carried):
                hashes[token] = hashes[hash_count - carried + token]
            edges[0] = edges[2 * tokens]
            edge_count &= 1

        _flush(model, pending, count, sums)
        for column in range(width):
            all_sums[number * width + column] = sums[column]
    return 0


ENTRY_POINTS = (prepare_text, add_vocabulary, sum_rows)
