"""Tell prose from menus and footers, in a page that comes as text with no markup left."""

_PARAGRAPH_BYTES = 150
_SENTENCE_BYTES = 40
_SENTENCE_ENDS = tuple(mark.encode() for mark in '.!?:"”。！？।؟')
_LEAST_SHARE = 0.1


def prose_of(text: bytes) -> bytes:
    """The lines that are long or end as a sentence does.

    A page with hardly any, such as a table or a poem, stays whole: its cookie notice is not it.
    """
    prose = b"\n".join(
        line
        for line in text.splitlines()
        if len(line) >= _SENTENCE_BYTES
        and (len(line) >= _PARAGRAPH_BYTES or line.rstrip().endswith(_SENTENCE_ENDS))
    )
    return prose if len(prose) >= _LEAST_SHARE * len(text) else text
