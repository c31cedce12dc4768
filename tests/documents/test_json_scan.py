"""The kernel must read every line exactly as the plain parser does."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edusift.documents import json_files
from edusift.documents.batches import Fields
from edusift.documents.json_files import JsonBlock
from edusift.documents.json_scan import lift_texts

texts = st.text(st.characters() | st.sampled_from('"\\/\n\t\b\f\r\0 abc\ud800\udc00😀'))
keys = st.sampled_from(["text", "Text", "meta", "id", 'a"text', "meta.text"])
values = st.recursive(
    st.none() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=4,
)
pieces = rb'" \ \u \ud83d \ude00 \u00E9 \x \/ } , "text":"a"'.split()
pieces += [
    bytes.fromhex(h)
    for h in ["80", "c0af", "e080af", "eda080", "f4908080", "f8", "e282", "00", "0d", "09", "1f"]
]


@st.composite
def lines(draw):
    row = draw(st.dictionaries(keys, values, max_size=2)) | {"text": draw(texts)}
    row |= draw(st.dictionaries(keys, values, max_size=1))
    separators = draw(st.sampled_from([(",", ":"), (", ", ": "), (" ,", " :  ")]))
    line = json.dumps(row, ensure_ascii=draw(st.booleans()), separators=separators)
    line = line.encode(errors="surrogatepass")
    at = draw(st.integers(0, len(line)))
    damaged = [line[:at] + draw(st.sampled_from(pieces)) + line[at:], line[:at]]
    return draw(st.sampled_from([line, line, b" " + line + b" \r", *damaged]))


def parsed(rows, field, *, kernel):
    block = JsonBlock("file", b"".join(row + b"\n" for row in rows), range(1, len(rows) + 1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_files, "_BYTES_WORTH_THE_KERNEL", 0 if kernel else 1 << 40)
        batch = block.parse(Fields(text=field))
    raw = [bytes(line) for line in batch.raw]
    return list(batch.lines), batch.texts.strings(), raw, batch.rejections


@settings(max_examples=150)
@given(st.lists(lines(), min_size=1, max_size=4), st.sampled_from(["text", "meta.text"]))
def test_the_kernel_agrees_with_the_parser(rows, field):
    assert parsed(rows, field, kernel=True) == parsed(rows, field, kernel=False)


def test_every_kind_of_damage_inside_a_text_is_noticed():
    rows = [b'{"text":"%b%b%b"}' % (b"a" * n, a, b) for n in (0, 7) for a in pieces for b in pieces]
    assert parsed(rows, "text", kernel=True) == parsed(rows, "text", kernel=False)


@given(st.text(), st.booleans())
def test_the_kernel_is_sure_of_any_valid_text(text, escaped):
    line = json.dumps({"id": 1, "text": text}, ensure_ascii=escaped).encode()
    _, records, lifted = lift_texts(line + b"\n", 1, "text")
    assert records[0]["id"] == 1
    assert lifted.strings() == [text]
