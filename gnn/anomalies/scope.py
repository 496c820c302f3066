"""Whose hosts are whose: the user's own network, the allow-list, and group addresses."""

import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

import numpy as np

from cypher.errors import InputError
from gnn.anomalies import tuning
from gnn.anomalies.allowances import Allowances
from gnn.graph import Entities, Graph
from gnn.support.arrays import Array

_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", "fe80::/10")
_GROUPS = ("224.0.0.0/3", "ff00::/8", "0.0.0.0/32", "::/128")
_GROUP_MAC = re.compile(r"[\da-f][13579bdf](:[\da-f]{2}){5}", re.IGNORECASE)


@dataclass(frozen=True)
class Scope:
    is_internal: Array
    is_group: Array  # multicast and broadcast, which nobody answers
    is_allowed: Array  # whatever it sends or receives
    is_allowed_target: Array  # those too, and the addresses of the allowed domains
    allowed: Allowances
    wording: str  # of what counts as internal

    @staticmethod
    def of(graph: Graph, internal: list[str], allowed_items: list[str]) -> Scope:
        keys, allowed = graph.all_keys, Allowances.of(allowed_items)
        addresses = _Addresses(keys)
        is_allowed = addresses.within(allowed.networks, "--allow")
        for network, port in allowed.network_ports:
            hosts = np.flatnonzero(addresses.within([network], "--allow")).tolist()
            allowed.host_ports.extend((host, port) for host in hosts)
        is_group = addresses.within(list(_GROUPS))
        is_group |= np.array([bool(_GROUP_MAC.fullmatch(key)) for key in keys])
        is_internal, wording = _internal(graph, addresses, internal)
        is_internal[graph.context.leases["machine"].to_numpy()] = True
        # A computer that Windows or Kerberos names is ours, whatever its address.
        for end in ("source", "target"):
            hosts = graph.context.logons[end].to_numpy()
            is_internal[hosts] |= ~addresses.is_address[hosts]
        # Without the subnets, a local .255 address that never sends is taken for a broadcast.
        silent = np.bincount(graph.events.source, minlength=len(keys)) == 0
        is_local = is_internal | addresses.within(list(_PRIVATE))
        ends_so = np.array([key.endswith(".255") for key in keys], bool)
        is_group |= (silent | graph.undirected) & is_local & ends_so
        is_allowed_target = is_allowed.copy()
        is_allowed_target[: len(graph.entities)] |= _serving_only(graph.entities, allowed.domains)
        return Scope(is_internal, is_group, is_allowed, is_allowed_target, allowed, wording)


def _serving_only(entities: Entities, domains: list[str]) -> Array:
    """Return the hosts that DNS gave for one of these domains, and that have no other name.

    A client can claim any name in HTTP or TLS, and a proxy or a content network has many.
    """
    found = np.zeros(len(entities), bool)
    if not domains:
        return found
    is_covered = re.compile(rf"(.*\.)?({'|'.join(map(re.escape, domains))})", re.I).fullmatch
    for row, key in enumerate(entities.keys):
        names, resolved = _words(entities.names, row), _words(entities.resolved_names, row)
        found[row] = bool(is_covered(key) or (resolved and all(map(is_covered, names + resolved))))
    return found


def _words(column: Array | None, row: int) -> list[str]:
    return [] if column is None else str(column[row]).split()


def _internal(graph: Graph, addresses: _Addresses, said: list[str]) -> tuple[Array, str]:
    if said:
        return addresses.within(said, "--internal"), ", ".join(said)
    events, inside = graph.events, np.zeros(len(graph.all_keys), bool)
    for role, ends in (("sourceIsLocal", events.source), ("targetIsLocal", events.target)):
        for column in graph.role_categories(role):
            inside[ends[column.isin(["T"])]] = True
    if inside.any():
        if len(graph.context):  # in which hosts appear that have no flow
            has_no_flow = (
                np.bincount(np.r_[events.source, events.target], minlength=len(inside)) == 0
            )
            inside |= has_no_flow & addresses.within(list(_PRIVATE))
        return inside, "the hosts that Zeek marks as local"
    inside = addresses.within(list(_PRIVATE))
    touching = (inside[events.source] | inside[events.target]).sum()
    if touching >= tuning.LEAST_PRIVATE_SHARE * len(events):
        return inside, "the private address ranges"
    return ~np.zeros_like(inside), "every entity"


class _Addresses:
    def __init__(self, keys: Array) -> None:
        self._version, self._number = np.zeros(len(keys), int), np.zeros(len(keys), object)
        for index, key in enumerate(keys):
            if "." in key or ":" in key:
                with suppress(ValueError):
                    address = ip_address(key)
                    self._version[index], self._number[index] = address.version, int(address)

    @property
    def is_address(self) -> Array:
        return np.asarray(self._version > 0)

    def within(self, networks: list[str], flag: str = "") -> Array:
        inside = np.zeros(len(self._number), bool)
        for network in (_network(text, flag) for text in networks):
            rows = np.flatnonzero(self._version == network.version)
            first, last = int(network.network_address), int(network.broadcast_address)
            inside[rows] |= (self._number[rows] >= first) & (self._number[rows] <= last)
        return inside


def _network(text: str, flag: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(text, strict=False)
    except ValueError as error:
        others = ", a domain, a port or HOST:PORT" * (flag == "--allow")
        raise InputError(f"{flag} {text}: give a network such as 10.0.0.0/8{others}.") from error
