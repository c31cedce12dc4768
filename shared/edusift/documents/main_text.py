"""A page's main text: choose the part that holds its prose, and have Resiliparse lay that out."""

import numpy as np
from numpy.typing import NDArray
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

from edusift.documents.markup import NAMES, Flags, Integers, Tags, among

_PROSE_BYTES = 60  # A block with this much text outside links is prose.
_SHORT_WEIGHT = 0.1  # What other text outside links is worth beside prose.
_CLUTTER_WEIGHT = 0.2  # Labels mislead at times, so clutter is marked down and not ruled out.
_WRAPPER_SHARE = 0.8  # An element with this much of the prose is no clutter, whatever its label.
_MAIN_SHARE = 0.8  # The main region is the innermost element with this much of the page's worth.
_ARTICLE_BYTES = 1000  # A page with less prose than this,
_INDEX_SHARE = 0.15  # and than this share of its text, is an index: its links are its text.
_LINK_SHARE = 0.6  # A box with more of its text in links is a menu.
_MAX_LINK_BYTES = 500  # A longer link was left open, or is only a target for links.
_MAX_NESTED_TAGS = 4000  # Parsing is quadratic in depth, so longer regions are flattened first.

_REGIONS = "article div form main section table"
_BOXES = f"{_REGIONS} blockquote dl figure header ol ul"
_CLUTTER = "aside button dialog figcaption footer label nav select time"
_UNSEEN = "audio iframe noembed noframes noscript textarea title video"
_BLOCKS = f"{_BOXES} aside dd dt figcaption footer h hr li nav option p pre title tr"
_IS_ELEMENT = among(f"{_BOXES} {_CLUTTER} {_UNSEEN} h p span")
_IS_REGION, _IS_BOX, _IS_BLOCK = map(among, (_REGIONS, _BOXES, _BLOCKS))
_IS_CLUTTER, _IS_UNSEEN = map(among, (_CLUTTER, _UNSEEN))

_CLUTTER_WORDS = """ad ads advert advertisement author banner bio breadcrumb breadcrumbs byline
    caption comment comments complementary consent contentinfo cookie cookies copyright credit date
    dialog disqus footer gdpr login menu meta modal nav navbar navigation newsletter pager
    pagination popular popup promo recommended related respond search share sharing sidebar signup
    skip social sponsored sr subscribe subscription tags timestamp toc toolbar trending"""
# `has-sidebar` and `tag-social` name something other than the element that they are on.
_FEATURES = "category has no tag w with"

_IS_LAYOUT = among(f"{_BLOCKS} address br caption center summary td th") & ~among("option title")


def _forms(usual: str, **others: tuple[str, str]) -> NDArray[np.bytes_]:
    """What the parser is given for each tag, by its name and whether it closes."""
    forms = [
        others.get(name, (usual.format("", name), usual.format("/", name))) if shown else ("", "")
        for name, shown in zip(NAMES, _IS_LAYOUT.tolist(), strict=True)
    ]
    return np.array(forms, np.bytes_)


# Lists become plain blocks, since Resiliparse would indent every line by its depth.
_BLOCK = ("<section>", "</section>")
_NESTED_FORMS = _forms("<{}{}>", h=("<h2>", "</h2>"), ul=_BLOCK, ol=_BLOCK, li=("<div>", "</div>"))
_FLAT_FORMS = _forms(
    "<p>", br=("<br>", ""), td=(" ", ""), th=(" ", ""), pre=("</pre><pre>", "</pre>")
)


def main_text(tags: Tags) -> str:
    """The main text of a page or, if it seems to have none, whatever text it has."""
    layout = _Layout(tags)
    return _lay_out(tags, layout.main()) or _lay_out(tags, layout.everything())


class _Layout:
    """A page's elements, and the text in each. Answers flag the tags to keep, with their text."""

    def __init__(self, tags: Tags) -> None:
        self._tags = tags
        self._opens, self._closes = tags.elements(_IS_ELEMENT)
        self._names = tags.names[self._opens]
        self._unseen = self._depth(_IS_UNSEEN[self._names]) > 0

        self._text = tags.text_bytes * ~self._unseen
        is_link = np.bincount(tags.link_of, self._text) < _MAX_LINK_BYTES
        is_link[0] = False
        self._linked = self._text * is_link[tags.link_of]
        block = _IS_BLOCK[tags.names].cumsum()
        in_links = np.bincount(block, self._linked)
        is_prose = np.bincount(block, self._text) - in_links >= np.maximum(in_links, _PROSE_BYTES)
        self._prose = self._text * is_prose[block]
        self._texts, self._proses = self._sums(self._text), self._sums(self._prose)

        is_wrapper = self._proses > max(_WRAPPER_SHARE * self._prose.sum(), _ARTICLE_BYTES)
        self._named = _IS_CLUTTER[self._names]
        self._clutter = self._named.copy()
        unsure = ((self._texts > 0) & ~self._named & ~is_wrapper).nonzero()[0]
        self._clutter[unsure] = _has_clutter_label(tags, self._opens[unsure])

    def everything(self) -> Flags:
        """All the text, even that meant for browsers without scripts or frames."""
        return np.logical_not(self._depth(among("title")[self._names]))

    def main(self) -> Flags:
        """The main region, less the clutter and menus inside it."""
        worth, is_index = self._worth()
        worths = self._sums(worth)
        regions = (_IS_REGION[self._names] & (worths > _MAIN_SHARE * worth.sum())).nonzero()[0]
        first, last = 0, len(worth)
        if len(regions):
            first, last = self._opens[regions[-1]], self._closes[regions[-1]]
        inside = (self._opens > first) & (self._closes < last)

        link_share = 1 if is_index else _LINK_SHARE
        menus = _IS_BOX[self._names] & (self._sums(self._linked) > link_share * self._texts)
        menus |= _IS_BOX[self._names] & (self._texts == 0)  # Empty boxes only cost time.
        half = worth[first:last].sum() / 2
        gone = self._depth(inside & (self._clutter | menus) & (worths < half)) > 0
        if (worth * gone)[first:last].sum() > half:  # A thread, say, made wholly of "comments".
            gone = self._depth(inside & (self._named | menus) & (worths < half)) > 0
        kept: Flags = ~(gone | self._unseen)
        kept[:first] = kept[last:] = False
        return kept

    def _worth(self) -> tuple[NDArray[np.float64], bool]:
        """How much the text after each tag speaks for its region, and if the page is an index."""
        weight = self._weight(self._named | (self._clutter & (self._proses > 0)))
        if (self._prose * weight).sum() < _ARTICLE_BYTES:
            weight = self._weight(self._clutter)
            if (self._prose * weight).sum() < _INDEX_SHARE * (self._text * weight).sum():
                return self._text * weight, True
        return np.maximum(self._prose, (self._text - self._linked) * _SHORT_WEIGHT) * weight, False

    def _weight(self, clutter: Flags) -> NDArray[np.float64]:
        """What the text after each tag counts for, given which elements are clutter."""
        return (_CLUTTER_WEIGHT ** np.arange(10.0)).take(self._depth(clutter), mode="clip")

    def _sums(self, value: NDArray[np.number]) -> NDArray[np.number]:
        """For each element, the sum of a value over the tags that it spans."""
        before: NDArray[np.number] = value.cumsum() - value
        return before[self._closes] - before[self._opens]

    def _depth(self, elements: Flags) -> Integers:
        """For each tag, how many of the flagged elements span it."""
        steps = np.zeros(len(self._tags.names), np.intp)
        steps[self._opens[elements]] = 1
        steps[self._closes[elements]] = -1
        return steps.cumsum()


def _has_clutter_label(tags: Tags, opens: Integers) -> Flags:
    """For each tag, whether its class, id or role calls it clutter, or it is hidden."""
    values = tags.attributes(opens, "class id role style hidden")
    labels, style, hidden = values[:3], values[3], values[4]
    clutter: Flags = np.asarray(
        tags.mentions(labels, _CLUTTER_WORDS, unless_after=_FEATURES).any(0)
    )
    styled = tags.mentions(style, "none").nonzero()[0]
    for tag, rules in zip(styled.tolist(), tags.values(style[styled]), strict=True):
        clutter[tag] |= "display:none" in rules.replace(" ", "")
    clutter |= hidden[:, 0] > 0
    return clutter


def _lay_out(tags: Tags, flags: Flags) -> str:
    """Text with its paragraphs, lists and tables. Only bare layout tags reach the parser."""
    kept = flags[:-1].nonzero()[0]
    names = tags.names[kept]
    # The end tag of a dropped table must not end the table around it.
    names[_IS_LAYOUT[names] & tags.closing[kept] & ~flags[kept - 1]] = NAMES.index("p")
    forms = _NESTED_FORMS if _IS_LAYOUT[names].sum() <= _MAX_NESTED_TAGS else _FLAT_FORMS
    html = tags.rewritten(kept, forms[names, tags.closing[kept].view(np.uint8)])
    return extract_plain_text(HTMLTree.parse_from_bytes(html), list_bullets=False)
