"""The list of an attached dataset's members, kept on its `:Dataset` node.

`SET n = {...}` takes our properties off a node and leaves our labels. Only this list then tells
such a node from a new one, and says whether its `:Entity` label is the owner's.
"""

import zlib

import numpy as np

from cypher.client import Client
from cypher.text import query

# By internal id, whether the member had the label :Entity before it joined.
Roster = dict[int, bool]


def read(client: Client, dataset: str) -> Roster | None:
    """Return None if an earlier release attached the dataset, or the database is a copy."""
    for row in client.read(query("attach/roster"), dataset=dataset):
        codes = np.frombuffer(zlib.decompress(row["roster"]), "<i8").cumsum().tolist()
        return {code // 2: code % 2 == 1 for code in codes}
    return None


def save(client: Client, dataset: str, roster: Roster) -> None:
    codes = sorted(2 * node_id + had_label for node_id, had_label in roster.items())
    gaps = np.diff(codes, prepend=0).astype("<i8")  # mostly alike, so they compress well
    client.write(query("attach/save_roster"), dataset=dataset, roster=zlib.compress(gaps.tobytes()))
