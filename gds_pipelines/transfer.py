"""Bringing features to the entities through the client.

That is faster than the script `4_write`, and a secondary or a session cannot write at all.
"""

from collections.abc import Sequence

import pandas as pd

from cypher import guest
from cypher.client import Client
from cypher.dataset import FEATURES, Dataset
from cypher.paging import in_parallel
from cypher.text import query
from gds_pipelines import python_client, steps

_ITEMS_PER_WRITE = 20_000
_FRACTIONS = ("pageRank", "betweenness")


def read(member: Client, dataset: str, names: Sequence[str]) -> pd.DataFrame:
    """Return these features, which the scripts have left in one projection, by internal id."""
    events, partners = steps.projection_names(dataset)
    projection = events if {*names} <= {*steps.OF_EVENTS} else partners
    arrow = python_client.arrow_address(member)
    if arrow is None or not names:
        # One list a column is 20 times as fast as the rows that graphdatascience would read.
        columns = {}
        for feature in names:
            (row,) = member.read(query("features/read"), projection=projection, feature=feature)
            columns[feature] = pd.Series(row["values"], row["ids"])
        return pd.DataFrame(columns)
    with python_client.connect(member, arrow) as gds:
        table = gds.graph.node_properties.stream(gds.graph.get(projection), list(names))
    return table.set_index("nodeId")


def joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts, axis="columns")


def write(client: Client, dataset: Dataset, features: pd.DataFrame) -> None:
    """Store them as the script `4_write` does."""
    # On an attached graph, a node may have come or gone between the two projections.
    features = features.dropna().sort_index()
    features = features.astype({name: float if name in _FRACTIONS else int for name in features})
    features["degree"] = features["outDegree"] + (0 if dataset.undirected else features["inDegree"])
    values = {
        dataset.prefix + name: f"${name}[row]" if name in features else "null" for name in FEATURES
    }
    text = query("features/write", dataset.prefix, features=values)
    writer = guest.writer(client, attached=dataset.attached)
    size = writer.batch_size(_ITEMS_PER_WRITE)

    def write_from(start: int) -> None:
        page = features.iloc[start : start + size]
        writer.write(text, dataset=dataset.name, ids=page.index.tolist(), **page.to_dict("list"))

    starts = range(0, len(features), size)
    client.write(steps.MARK_STALE, dataset=dataset.name)
    written = (map if dataset.attached else in_parallel)(write_from, starts)
    list(written)
    client.write(steps.MARK_FRESH, dataset=dataset.name)
