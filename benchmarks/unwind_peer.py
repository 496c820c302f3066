"""The usual loader: pandas, then batches of 10,000 maps through UNWIND and MERGE.

Arguments: a dataset name, a CSV file, its source, target and time columns, and any to ignore.
"""

import sys

import pandas as pd

from cypher.client import Client
from graphwarden.server.embedded import EmbeddedServer

BATCH = 10_000
WRITE = """
UNWIND $rows AS row
MERGE (s:Entity {dataset: $dataset, entityId: row.source})
MERGE (t:Entity {dataset: $dataset, entityId: row.target})
CREATE (s)-[event:PEER_EVENT]->(t)
SET event = row.properties
"""

if __name__ == "__main__":
    dataset, path, source, target, time, *ignored = sys.argv[1:]
    table = pd.read_csv(path, dtype={source: str, target: str}, low_memory=False)
    if not pd.api.types.is_numeric_dtype(table[time]):
        # Epoch numbers are the peer's fastest way to send times.
        table[time] = pd.to_datetime(table[time]).astype("int64")
    properties = table.drop(columns=[source, target, *ignored]).to_dict("records")
    rows = [
        {"source": start, "target": end, "properties": own}
        for start, end, own in zip(table[source], table[target], properties, strict=True)
    ]
    client = Client(EmbeddedServer().address())
    for first in range(0, len(rows), BATCH):
        client.write(WRITE, rows=rows[first : first + BATCH], dataset=dataset)
    client.close()
