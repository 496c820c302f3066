"""The items of `--allow`: networks, ports, domains, and services such as `10.0.0.5:8443`."""

import re
from dataclasses import dataclass, field

import pyarrow as pa

from cypher.errors import InputError

_LAST_PORT = 65_535
_DOMAIN = re.compile(r"(\*?\.)?(([\w-]+\.)+[^\W\d][\w-]*)\.?")
_WITH_PORT = re.compile(r"(?:\[(?P<ipv6>.+)\]|(?P<host>[^:]+)):(?P<port>\d{1,5})")


@dataclass(frozen=True)
class Allowances:
    networks: list[str] = field(default_factory=list)
    ports: list[int] = field(default_factory=list)
    domains: list[str] = field(default_factory=list)  # with their subdomains
    domain_ports: list[tuple[str, int]] = field(default_factory=list)
    network_ports: list[tuple[str, int]] = field(default_factory=list)
    host_ports: list[tuple[int, int]] = field(default_factory=list)  # the entities in those

    @staticmethod
    def of(items: list[str]) -> Allowances:
        found = Allowances()
        for item in items:
            service = _WITH_PORT.fullmatch(item)
            if (service or item.isdecimal()) and int(item.rpartition(":")[2]) > _LAST_PORT:
                raise InputError(f"--allow {item}: ports go up to {_LAST_PORT}.")
            place = service["ipv6"] or service["host"] if service else item
            domain = _DOMAIN.fullmatch(place.lower())
            if service and domain:
                found.domain_ports.append((domain[2], int(service["port"])))
            elif service:
                found.network_ports.append((place, int(service["port"])))
            elif domain:
                found.domains.append(domain[2])
            elif item.isdecimal():
                found.ports.append(int(item))
            else:
                found.networks.append(item)
        return found

    def as_table(self) -> pa.Table:
        """Return all but the networks, as a `host` or a `name` or neither, and any `port`."""
        rows: list[dict[str, object]] = [{"port": port} for port in self.ports]
        rows += [{"name": name} for name in self.domains]
        rows += [{"name": name, "port": port} for name, port in self.domain_ports]
        rows += [{"host": host, "port": port} for host, port in self.host_ports]
        types = {"host": pa.int32(), "name": pa.string(), "port": pa.int32()}
        return pa.Table.from_pylist(rows, pa.schema(types))
