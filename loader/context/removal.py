"""Taking back the imports of names, logons and leases."""

import numpy as np

from cypher.client import Client
from cypher.context import CONTEXT_TYPES
from cypher.paging import entity_ids, pages
from cypher.text import query
from loader.context.hashes import stored_parts


def take_back(client: Client, dataset: str, import_ids: list[str]) -> dict[str, int]:
    """Delete their records, but hand those that another import holds too over to that."""
    size, scope = client.batch_size(), {"dataset": dataset, "importIds": import_ids}
    finder = query("context/of_imports", types=CONTEXT_TYPES)
    found = [
        client.read(finder, ids=page, **scope)[0]
        for page in pages(entity_ids(client, dataset), size)
    ]
    ids, hashes, times = (
        np.array([value for row in found for value in row[column]], np.int64)
        for column in ("ids", "hashes", "times")
    )
    is_left = np.ones(len(ids), bool)
    parts = stored_parts(client, dataset, int(times.min()), int(times.max())) if len(ids) else ()
    for part in (part for part in parts if part.import_id not in import_ids):
        is_inherited = is_left & np.isin(hashes, part.hashes)
        for page in pages(ids[is_inherited].tolist(), size):
            client.write(query("context/hand_over"), ids=page, heir=part.import_id, **scope)
        is_left &= ~is_inherited
    for page in pages(ids[is_left].tolist(), size):
        client.write(query("context/delete"), ids=page, **scope)
    return {"deleted": int(is_left.sum()), "handedOver": int((~is_left).sum())}
