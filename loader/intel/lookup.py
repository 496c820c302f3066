"""Finding the entities that indicators name."""

from collections import defaultdict
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from cypher.client import Row
from cypher.context import DOMAIN
from cypher.domains import domain_of


class Lookup:
    def __init__(self, indicators: list[Row]) -> None:
        self._names: set[str] = set()
        self._under_domain: dict[str | None, set[str]] = defaultdict(set)
        # By the address's bits and those of the host part, and then by the network's number.
        self._networks: dict[tuple[int, int], dict[int, str]] = defaultdict(dict)
        for value, kind in {row["value"]: row["kind"] for row in indicators}.items():
            if kind == "domain":
                self._names.add(value)
                self._under_domain[domain_of(value)].add(value)
            else:
                network = ip_network(value)
                shift = network.max_prefixlen - network.prefixlen
                self._networks[network.max_prefixlen, shift][int(network[0]) >> shift] = value

    def values_for(self, key: str) -> list[str]:
        """Return the indicators that cover an address or a name, or a name under a domain."""
        try:
            address = ip_address(key)
        except ValueError:
            name = key.removeprefix(f"{DOMAIN}:").lower()
            covering = self._names.intersection(_suffixes(name))
            return sorted(covering | self._under_domain.get(name, set()))
        found = (
            numbered.get(int(address) >> shift)
            for (bits, shift), numbered in sorted(self._networks.items())
            if bits == address.max_prefixlen
        )
        return list(filter(None, found))


def _suffixes(name: str) -> Iterator[str]:
    while "." in name:
        yield name
        name = name.partition(".")[2]
