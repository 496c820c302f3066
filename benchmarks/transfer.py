"""Loading beside batched UNWIND/MERGE, and pulling beside row streaming."""

import statistics
import sys

from benchmarks.workbench import Workbench, data, seconds, workbench
from cypher import dataset as datasets
from cypher.client import Client
from cypher.text import quote
from gnn.store.pull import pull

# The file, its source, target and time, and the columns that neither loader stores.
TABLES = {
    "AMLSim": ("amlsim/transactions.csv.gz", "sourceNodeId", "targetNodeId", "time", []),
    "eth-phishing": ("eth-phishing/edges.csv.gz", "from", "to", "timestamp", []),
    "CTU-13": (
        *("ctu13/capture20110816.binetflow.gz", "SrcAddr", "DstAddr", "StartTime"),
        ["Label", "Sport", "Dport", "Dir", "sTos", "dTos"],
    ),
}
ROUNDS = 3


def stream_rows(client: Client, dataset: datasets.Dataset) -> None:
    """Read the same events as `pull`, one record each, into a DataFrame."""
    time = "e.time.epochMillis" if dataset.time_kind == "datetime" else "e.time"
    columns = [time, *(f"e.{quote(column.name)}" for column in dataset.event_columns)]
    text = (
        f"MATCH (s:Entity {{dataset: $dataset}})-[e:{quote(dataset.event_types[0])}]->(t) "
        f"RETURN id(s), id(t), {', '.join(columns)}"
    )
    with client.session(write=False) as session:
        session.run(text, dataset=dataset.name).to_df()


def one_round(bench: Workbench, table: str, name: str) -> list[float]:
    path, source, target, time, ignored = TABLES[table]
    flags = ["--source", source, "--target", target, "--time", time]
    flags += ["--ignore", *ignored] if ignored else []
    ours = seconds(bench.graphwarden, "load", data(path), "--dataset", name, *flags)
    peer = [sys.executable, "-m", "benchmarks.unwind_peer", f"peer {name}", data(path)]
    theirs = seconds(bench.process, *peer, source, target, time, *ignored)
    client = bench.client()
    dataset = datasets.require(client, name)
    pulls = [min(seconds(read, client, dataset) for _ in "ab") for read in (pull, stream_rows)]
    client.close()
    return [ours, theirs, *pulls]


if __name__ == "__main__":
    with workbench() as bench:
        one_round(bench, "AMLSim", "warm-up")
        for table in TABLES:
            rounds = [one_round(bench, table, f"{table} {n}") for n in range(ROUNDS)]
            load, unwind, pulled, streamed = map(statistics.median, zip(*rounds, strict=True))
            print(
                f"{table}: load {load:.2f} s, UNWIND/MERGE {unwind:.2f} s, {unwind / load:.1f}x; "
                f"pull {pulled:.2f} s, rows {streamed:.2f} s, {streamed / pulled:.1f}x",
                flush=True,
            )
