"""Which machine had an address at a time, so that a host's history follows it across leases."""

from bisect import bisect_right
from collections import defaultdict
from math import inf

import pyarrow as pa

from gnn.graph.context import Context

type _History = dict[int, list[tuple[float, int]]]  # by entity: from when it had which other


class Leases:
    """A machine stands in for its addresses only if it has had several, or has shared one."""

    def __init__(self, context: Context) -> None:
        holders: _History = defaultdict(list)
        addresses: _History = defaultdict(list)
        columns = (context.leases[name].to_pylist() for name in ("time", "machine", "address"))
        for time, machine, address in zip(*columns, strict=True):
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

    def holder(self, address: int, time: float) -> int:
        """Return the machine that stands in for the address at this time, or else the address."""
        history = self._holders.get(address, [])
        place = bisect_right(history, (time, inf))
        return history[place - 1][1] if place else address

    def address(self, entity: int, time: float) -> int:
        """Return the address that a machine had at this time. Any other entity is its own."""
        history = self._addresses.get(entity, [(-inf, entity)])
        return history[max(bisect_right(history, (time, inf)) - 1, 0)][1]

    def as_table(self) -> pa.Table:
        """Return `holder` as a table for an ASOF join."""
        rows = [
            {"address": address, "since": since, "machine": machine}
            for address, history in self._holders.items()
            for since, machine in history
        ]
        types = {"address": pa.int32(), "since": pa.float64(), "machine": pa.int32()}
        return pa.Table.from_pylist(rows, pa.schema(types))


def _note(history: list[tuple[float, int]], time: float, other: int) -> None:
    if not history or history[-1][1] != other:
        history.append((time, other))
