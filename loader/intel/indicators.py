"""A dataset's `:Indicator` nodes."""

from typing import TYPE_CHECKING, Any

from cypher.client import Client, Row
from cypher.dataset import Dataset
from cypher.errors import InputError
from cypher.paging import pages
from cypher.text import query

if TYPE_CHECKING:
    from loader.intel.feeds import Feed


def stored(client: Client, dataset: Dataset) -> list[Row]:
    return client.read(query("intel/indicators"), dataset=dataset.name)


def add(client: Client, dataset: Dataset, feeds: list[Feed]) -> list[dict[str, Any]]:
    """Store what is new to each feed, update the rest, and describe the feeds."""
    known = {(row["source"], row["value"]): row for row in stored(client, dataset)}
    described = []
    for feed in feeds:
        rows = [
            {"kind": own.value.kind, "value": own.value.text, "source": feed.name}
            | {"description": own.description, "validUntil": own.valid_until}
            for own in feed.indicators.values()
        ]
        new = [row for row in rows if (feed.name, row["value"]) not in known]
        changed = [
            row | {"id": old["id"]}
            for row in rows
            if (old := known.get((feed.name, row["value"]))) and "id" in old and old != old | row
        ]
        for name, own in (("intel/add", new), ("intel/update", changed)):
            for page in pages(own, client.batch_size()):
                client.write(query(name), dataset=dataset.name, indicators=page)
        known |= {(feed.name, row["value"]): row for row in new}
        counts = {"indicators": len(rows), "new": len(new), "leftOut": dict(feed.left_out)}
        described.append({"file": feed.name, "format": feed.format} | counts)
    return described


def forget(client: Client, dataset: Dataset, source: str) -> int:
    """Delete one feed's indicators. Their incidents stay."""
    sources = [row["source"] for row in stored(client, dataset)]
    if source not in sources:
        names = ", ".join(sorted(set(sources))) or "none"
        raise InputError(f"--forget {source}: there is no such feed. The dataset has {names}.")
    client.run_once(query("intel/forget"), {"dataset": dataset.name, "source": source}, write=True)
    return sources.count(source)
