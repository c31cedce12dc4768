"""Keeps the crawler off private networks, whatever a link, a redirect or DNS says."""

import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from aiohttp import ThreadedResolver
from aiohttp.abc import ResolveResult

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


class PrivateAddressError(OSError):
    """An OSError, so that the connection goes on to the host's next address."""


class Guard:
    def __init__(self, allowed_networks: Iterable[str] = ()) -> None:
        self._allowed = [ip_network(network) for network in allowed_networks]

    def permits(self, address: str) -> bool:
        """Whether an IP address is public, or in a network that the user named."""
        target = _unwrapped(ip_address(address))
        if any(target in network for network in self._allowed):
            return True
        if target.version == 6:
            return target.is_global and target in _GLOBAL_UNICAST
        return target.is_global and not target.is_multicast

    def open_socket(self, address_info: Any) -> socket.socket:
        """Every connection starts here, with the very address that it is about to use."""
        family, kind, protocol, _, (address, *_) = address_info
        if not self.permits(address):
            raise PrivateAddressError("not a public address")
        return socket.socket(family, kind, protocol)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one only carries."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


class Resolver(ThreadedResolver):
    """The system's resolver, with every name under `.localhost` on loopback (RFC 6761)."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        name = "127.0.0.1" if host.endswith(".localhost") else host
        return await super().resolve(name, port, family)
