"""Which machine had an address at a time, so that a host's history follows it across leases."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from math import inf
from operator import itemgetter
from typing import NamedTuple

type _History[Id] = list[tuple[float, Id]]  # from when an address had a machine, or the reverse


class Tenancy[Id](NamedTuple):
    machine: Id
    address: Id
    since: float
    until: float


class Leases[Id: Hashable]:
    """A machine stands in for its addresses only if it has had several, or has shared one."""

    def __init__(self, leases: Iterable[tuple[float, Id, Id]]) -> None:
        """Each lease is a time, a machine and an address. They come in order of time."""
        holders: dict[Id, _History[Id]] = defaultdict(list)
        addresses: dict[Id, _History[Id]] = defaultdict(list)
        for time, machine, address in leases:
            # Where the log begins, a lease is likely a renewal of one that was running.
            is_renewal = machine not in addresses and address not in holders
            _note(holders[address], -inf if is_renewal else time, machine)
            _note(addresses[machine], time, address)
        moving = {machine for machine, own in addresses.items() if len(own) > 1}
        moving |= {machine for own in holders.values() if len(own) > 1 for _, machine in own}
        self._holders = {address: own for address, own in holders.items() if own[0][1] in moving}
        self._addresses = {machine: addresses[machine] for machine in moving}

    def __bool__(self) -> bool:
        return bool(self._holders)

    def holder(self, address: Id, time: float) -> Id:
        """Return the machine that stands in for the address at this time, or else the address."""
        history = self._holders.get(address, [])
        place = bisect_right(history, time, key=itemgetter(0))
        return history[place - 1][1] if place else address

    def address(self, entity: Id, time: float) -> Id:
        """Return the address that a machine had at this time. Any other entity is its own."""
        history = self._addresses.get(entity, [(-inf, entity)])
        return history[max(bisect_right(history, time, key=itemgetter(0)) - 1, 0)][1]

    def tenancies(self) -> Iterator[Tenancy[Id]]:
        """Yield each period in which a machine stands in for an address."""
        for address, history in self._holders.items():
            ends = [*(since for since, _ in history[1:]), inf]
            for (since, machine), until in zip(history, ends, strict=True):
                yield Tenancy(machine, address, since, until)


def _note[Id](history: _History[Id], time: float, other: Id) -> None:
    if not history or history[-1][1] != other:
        history.append((time, other))
