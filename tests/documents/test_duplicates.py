import random
from string import ascii_lowercase

from hypothesis import given
from hypothesis import strategies as st

from edusift.documents.duplicates import fingerprints


def text(seed, words=800):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices(ascii_lowercase, k=5)) for _ in range(words))


def match(one, other):
    return bool(set(fingerprints(one)) & set(fingerprints(other)))


def test_a_mirror_with_another_date_line_matches():
    assert all(match(f"1 May 2020\n{text(n)}", f"9 June 2024\n{text(n)}") for n in range(100))


def test_text_without_spaces_matches_its_mirror():
    chinese = "".join(map(chr, random.Random(0).choices(range(0x4E00, 0x9000), k=1000)))
    assert match(chinese, f"{chinese}访问123")


def test_pages_that_are_half_template_share_no_key():
    keys = [key for n in range(200) for key in fingerprints(f"{text('frame', 400)} {text(n, 400)}")]
    assert len(set(keys)) == 800


def test_short_texts_match_only_exactly():
    assert match(text(0, 60), text(0, 60))
    assert not match(f"{text(0, 60)} 1", f"{text(0, 60)} 2")


def test_empty_text_has_no_keys():
    assert fingerprints("") == fingerprints(" \n") == []


def test_stored_keys_stay_valid():
    assert fingerprints(text(0))[0] == 4609998997242996649


@given(st.lists(st.text(st.characters(min_codepoint=33), min_size=1), min_size=1, max_size=200))
def test_keys_fit_the_database_and_ignore_spacing(words):
    keys = fingerprints(" ".join(words))
    assert 1 <= len(keys) <= 4
    assert all(-(2**63) <= key < 2**63 for key in keys)
    assert keys == fingerprints("\n\n ".join(words) + "\n")
