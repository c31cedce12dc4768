"""The loops of `markup`. None reads at or past the end that it is given, whatever the bytes.

A span is two integers in a row: where some bytes start, and where they stop. A trie has a row of
257 integers for each state: the next state for each byte, then the number of the word read so far.
"""

from numpy import uint64

from edusift.scoring.kernel.compiler import Bytes, Integers, step
from edusift.scoring.kernel.intrinsics import load8, trailing_zeros

_LESS, _GREATER, _SLASH, _EQUALS, _SPACE, _QUOTE, _APOSTROPHE = b"<>/= \"'"
_BANG, _QUESTION, _HYPHEN, _UNDERSCORE = b"!?-_"
_AFTER_NAME, _ESCAPED_LESS = tuple(b"=/>"), tuple(b"&lt;")
_ONES, _HIGH_BITS = uint64(0x0101010101010101), uint64(0x8080808080808080)
_SCRIPT, _STYLE, _SVG, _TEMPLATE = 1, 2, 3, 4  # Their places in `markup.NAMES`.
_COMMENT = 5


@step
def _find(html: Bytes, at: int, end: int, byte: int) -> int:
    """Where a byte next is, or else `end`. Looks at eight bytes at a time."""
    while at + 8 <= end:
        others = load8(html, at) ^ _ONES * uint64(byte)
        found = (others - _ONES) & ~others & _HIGH_BITS
        if found:
            return at + (int(trailing_zeros(found)) >> 3)
        at += 8
    while at < end and html[at] != byte:
        at += 1
    return at


@step
def _word(html: Bytes, at: int, end: int, trie: Integers) -> tuple[int, int]:
    """The number of the word that the next letters spell, or else 0, and where they stop."""
    state = 1
    while at < end and ord("a") <= html[at] | 32 <= ord("z"):
        state = trie[257 * state + html[at]]
        at += 1
    return trie[257 * state + 256], at


@step
def _value(html: Bytes, at: int, end: int) -> tuple[int, int]:
    """The span of the value after an equals sign, without its quotes."""
    while at < end and html[at] <= _SPACE:
        at += 1
    if at < end and (html[at] == _QUOTE or html[at] == _APOSTROPHE):
        at += 1
        stop = _find(html, at, end, html[at - 1])
        # A quote that was left open runs past its tag, up to the one that opens another value.
        if stop < end and (html[stop - 1] != _EQUALS or _find(html, at, stop, _GREATER) == stop):
            return at, stop
    stop = at
    while stop < end and html[stop] > _SPACE and html[stop] != _GREATER:
        stop += 1
    return at, stop


@step
def _tag(html: Bytes, start: int, end: int, trie: Integers) -> tuple[int, int]:
    """The name of the tag at a `<`, and where it stops: at `start`, if there is no tag."""
    second = html[start + 1] if start + 1 < end else _SPACE
    if second in (_BANG, _QUESTION):
        is_comment = start + 3 < end and html[start + 2] == html[start + 3] == _HYPHEN
        return _COMMENT * is_comment, min(_find(html, start, end, _GREATER) + 1, end)
    name, at = _word(html, start + 1 + (second == _SLASH), end, trie)
    if at == start + 1:
        return 0, start
    if name <= _TEMPLATE and at < end and html[at] == _HYPHEN:  # `<svg-icon>` holds no code.
        name = 0
    while at < end and html[at] != _GREATER:
        at = _value(html, at + 1, end)[1] if html[at] == _EQUALS else at + 1
    return name, min(at + 1, end)


@step
def _code_end(html: Bytes, at: int, end: int, name: int, trie: Integers) -> int:
    """Where a comment or code stops, given where its first tag does. 0 if it is never closed."""
    if name == _COMMENT:
        while at <= end:
            dash = at - 2 - (html[at - 2] == _BANG)
            if html[at - 1] == _GREATER and html[dash] == html[dash - 1] == _HYPHEN:
                return at
            at = _find(html, at, end, _GREATER) + 1
        return 0
    while at < end:
        at = _find(html, at, end, _LESS) + 1
        if at < end and html[at] == _SLASH and _word(html, at + 1, end, trie)[0] == name:
            return min(_find(html, at, end, _GREATER) + 1, end)
    return end if name in (_SCRIPT, _STYLE) else 0


def find_tags(
    html: Bytes,
    end: int,
    trie: Integers,
    max_tags: int,
    starts: Integers,
    ends: Integers,
    text_starts: Integers,
    names: Integers,
    text_bytes: Integers,
    closing: Bytes,
    text: Bytes,
) -> int:
    """Fill in the zeroed columns of `Tags`, and return their length; 0 if past `max_tags`.

    `text` gets the text after each tag, with `<` escaped, and then a space.
    """
    at = size = tag = unclosed = 0
    while True:
        visible = 0
        while at < end and html[at] != _LESS:
            text[size] = html[at]
            visible += html[at] > _SPACE
            at, size = at + 1, size + 1
        text_bytes[tag] += visible
        if at == end:
            text_starts[tag + 1] = size + 1
            return tag + 2
        start = at
        name, at = _tag(html, start, end, trie)
        if at == start:
            for byte in _ESCAPED_LESS:
                text[size] = byte
                size += 1
            text_bytes[tag] += 1
            at += 1
            continue
        is_closing = html[start + 1] == _SLASH
        is_empty = name == _SVG and html[at - 2] == _SLASH
        if _SCRIPT <= name <= _COMMENT and not (is_closing or is_empty or unclosed >> name & 1):
            stop = _code_end(html, at, end, name, trie)
            if stop:
                at = stop
                continue
            unclosed |= 1 << name  # Searching again for each such tag would take quadratic time.
        if tag == max_tags:
            return 0
        text[size] = _SPACE
        tag, size = tag + 1, size + 1
        starts[tag], ends[tag], text_starts[tag] = start, at, size
        names[tag], closing[tag] = name, is_closing


def pair_tags(
    names: Integers, closing: Bytes, count: int, latest: Integers, outer: Integers, closes: Integers
) -> int:
    """Note in `closes` the tag that closes each. `latest` and `outer` hold a stack per name."""
    for tag in range(count):
        name = names[tag]
        opening = latest[name]
        if not closing[tag]:
            outer[tag], latest[name] = opening, tag
        elif opening:
            closes[opening], latest[name] = tag, outer[opening]
    return 0


def find_attributes(html: Bytes, tags: Integers, count: int, trie: Integers, out: Integers) -> int:
    """Given the spans of tags, fill the zeroed `out[name, tag]` with the span of each value."""
    for tag in range(count):
        at, end = tags[2 * tag], tags[2 * tag + 1]
        name = 0
        while at < end:
            start = at
            if html[at] == _EQUALS:
                start, at = _value(html, at + 1, end)
                out[2 * (name * count + tag)], out[2 * (name * count + tag) + 1] = start, at
                name = 0
            elif html[at] <= _SPACE or html[at] in (_SLASH, _QUOTE, _APOSTROPHE):
                at += 1
            else:
                state, at = trie[257 + html[at]], at + 1
                while at < end and html[at] > _SPACE and html[at] not in _AFTER_NAME:
                    state, at = trie[257 * state + html[at]], at + 1
                name = trie[257 * state + 256]
                if out[2 * (name * count + tag)]:  # The first of a name counts.
                    name = 0
                out[2 * (name * count + tag)] = out[2 * (name * count + tag) + 1] = at
    return 0


def find_words(
    html: Bytes, spans: Integers, count: int, trie: Integers, prefixes: int, found: Bytes
) -> int:
    """Flag the spans that hold a word of the trie. Its first words hide what is joined to them."""
    for span in range(count):
        at, end = spans[2 * span], spans[2 * span + 1]
        while at < end:
            word, at = _word(html, at, end, trie)
            if word > prefixes:
                found[span] = True
            elif word and at < end and html[at] in (_HYPHEN, _UNDERSCORE):
                while at < end and html[at] > _SPACE:
                    at += 1
            at += 1
    return 0


def join(source: Bytes, spans: Integers, count: int, leads: Bytes, width: int, out: Bytes) -> int:
    """Copy each span after its lead, which is padded to `width` with NULs. Returns the size."""
    size = 0
    for span in range(count):
        for at in range(width * span, width * (span + 1)):
            if leads[at] == 0:
                break
            out[size] = leads[at]
            size += 1
        start, length = spans[2 * span], spans[2 * span + 1] - spans[2 * span]
        for index in range(length):
            out[size + index] = source[start + index]
        size += length
    return size
