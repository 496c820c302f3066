"""An indicator's value, from the many ways in which feeds write one."""

import re
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import Literal, NamedTuple

from cypher.domains import domain_of

type Network = IPv4Network | IPv6Network

# Many block lists include these for use on a border router. Here they would match all our hosts.
_LOCAL = [
    ip_network(text)
    for text in (
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16"),
        *("fc00::/7", "fe80::/10"),
    )
]
_NOBODY = [ip_network(text) for text in ("0.0.0.0/8", "127.0.0.0/8", "224.0.0.0/3", "::/127")]
_DEFANGED = re.compile(r"[\[({](\.|dot)[\])}]")
_URL = re.compile(r"([a-z]+://)?(?P<host>\[[^]]+\]|[^/:?#@]+)(:\d+)?(?P<path>[/?#].*)?")
_NAME = re.compile(r"([\w-]+\.)+[\w-]+")


class Value(NamedTuple):
    kind: Literal["address", "network", "domain"]
    text: str


def parse(written: str) -> Value | str:
    """Return the value, or else what it is, in the plural."""
    text = _DEFANGED.sub(".", written.strip().strip("\"'").lower()).replace("[:]", ":")
    text = text.removeprefix("||").removesuffix("^").removeprefix("*").strip(".")
    with suppress(ValueError):
        return _of_network(ip_network(text, strict=False))
    if url := _URL.fullmatch(text):
        with suppress(ValueError):
            return _of_network(ip_network(ip_address(url["host"].strip("[]"))))
        if _NAME.fullmatch(url["host"]) and domain_of(url["host"]):
            if (url["path"] or "/") != "/":  # the rest of that site may be harmless
                return "addresses of single pages"
            with suppress(UnicodeError):
                return Value("domain", url["host"].encode("idna").decode())
    return "values that are no address, network or domain"


def _of_network(network: Network) -> Value | str:
    first, last = network.network_address, network.broadcast_address
    covers_ours = any(own[0] in network and own[-1] in network for own in _LOCAL)
    if covers_ours or any(first in own and last in own for own in _NOBODY):
        return "local or reserved ranges"
    return Value("address", str(first)) if first == last else Value("network", str(network))
