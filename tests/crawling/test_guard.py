from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edusift.crawling.guard import Guard

NOT_PUBLIC = [
    *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
    *("100.64.0.1", "198.18.0.1", "224.0.0.1", "255.255.255.255"),
    *("::1", "::", "fe80::1%eth0", "fc00::1", "fec0::1", "ff02::1", "ff0e::1", "::127.0.0.1"),
    *("64:ff9b:1::1", "2001::1"),
]


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_only_public_addresses_are_permitted(address):
    assert not Guard().permits(address)


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:2800:220:1::1"])
def test_public_addresses_are_permitted(address):
    assert Guard().permits(address)


def test_an_allowed_network_opens_only_itself():
    guard = Guard(["10.1.0.0/16"])
    assert [guard.permits(a) for a in ("10.1.2.3", "10.2.0.1", "::1")] == [True, False, False]


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_in_ipv6_changes_nothing(address):
    six_to_four = IPv6Address(0x2002 << 112 | int(address) << 80)
    for wrapped in (f"::ffff:{address}", f"64:ff9b::{address}", str(six_to_four)):
        assert Guard().permits(wrapped) == Guard().permits(str(address))
