import pytest
from can_ada import parse
from hypothesis import given
from hypothesis import strategies as st

from edusift.documents.urls import domain_of, host_of, normalise_url

BASE = parse("https://example.org/a/b?c=1")


@pytest.mark.parametrize(
    ("given_url", "expected"),
    [
        ("HTTP://me:secret@Example.ORG:80/a/../%7eb%2f#part", "http://example.org/~b%2F"),
        ("../x?z=1&utm_source=a&a=2&a=1&", "https://example.org/x?a=2&a=1&z=1"),
        ("/p;jsessionid=AB12?PHPSESSID=1&sid=7", "https://example.org/p?sid=7"),
        ("/talks?session_id=12", "https://example.org/talks?session_id=12"),
        ("/p?sessionid=4f2a9c0b77de4410a1", "https://example.org/p"),
        ("//bücher.example/é", "https://xn--bcher-kva.example/%C3%A9"),
        ("http://example.org./", "http://example.org/"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("/x/..;jsessionid=1/private", "https://example.org/private"),
        ("http://" + "a" * 300, None),
        ("mailto:a@example.org", None),
        ("http://[bad", None),
        ("/" + "a" * 3000, None),
    ],
)
def test_spellings(given_url, expected):
    assert normalise_url(given_url, BASE) == expected


@given(
    st.text()
    | st.lists(st.sampled_from([*"/.?&=;#%a2e ", "%2e", "%25", "%7E", "utm_x"])).map("".join)
)
def test_normalising_twice_changes_nothing(href):
    if url := normalise_url(href, BASE):
        assert normalise_url(url) == url
        assert url.isascii()
        assert host_of(url) == parse(url).host


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("www.cs.ox.ac.uk:8080", "ox.ac.uk"),
        ("someone.github.io", "someone.github.io"),
        ("127.0.0.1:8000", "127.0.0.1:8000"),
        ("[::1]", "[::1]"),
        ("localhost:8000", "localhost:8000"),
    ],
)
def test_domains_follow_the_public_suffix_list(host, domain):
    assert domain_of(host) == domain
