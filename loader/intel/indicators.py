"""A dataset's `:Indicator` nodes."""

import os
from collections import Counter
from pathlib import Path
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
    known = {(row["file"], row["value"]): row for row in stored(client, dataset)}
    described = []
    for feed in feeds:
        rows = [
            {"kind": own.value.kind, "value": own.value.text, "source": feed.name}
            | {"file": feed.path, "description": own.description, "validUntil": own.valid_until}
            for own in feed.indicators.values()
        ]
        new = [row for row in rows if (feed.path, row["value"]) not in known]
        changed = [
            row | {"id": old["id"]}
            for row in rows
            if (old := known.get((feed.path, row["value"]))) and "id" in old and old != old | row
        ]
        for name, own in (("intel/add", new), ("intel/update", changed)):
            for page in pages(own, client.batch_size()):
                client.write(query(name), dataset=dataset.name, indicators=page)
        known |= {(feed.path, row["value"]): row for row in new}
        counts = {"indicators": len(rows), "new": len(new), "leftOut": dict(feed.left_out)}
        described.append({"file": feed.name, "format": feed.format} | counts)
    return described


def forget(client: Client, dataset: Dataset, name: str) -> int:
    """Delete the indicators of the feed with this path, or its ending. Their incidents stay."""
    counts = Counter(row["file"] for row in stored(client, dataset))
    files = [file for file in counts if file.endswith(f"{os.sep}{Path(name)}")]
    files = [exact] if (exact := str(Path(name).absolute())) in counts else files
    if len(files) != 1:
        choices = ", ".join(sorted(files or counts)) or "none"
        raise InputError(f"--forget {name}: name one of the dataset's feeds, which are {choices}.")
    client.run_once(query("intel/forget"), {"dataset": dataset.name, "file": files[0]}, write=True)
    return counts[files[0]]
