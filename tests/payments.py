"""A small simulated month of card payments, as a table and as a graph."""

from functools import cache

import numpy as np
import pandas as pd

from cypher.temporary import temporary_folder
from gnn.graph import Categorical, Columns, Entities, Events, Graph, LabelTiming
from loader.payment_simulator import simulate

DAY = 86_400.0
KINDS = {"Card": "card_number", "Device": "device_id"}


@cache
def export(customers=450):
    """Return the payments, with the `scheme` of each fraud that has no chargeback yet."""
    with temporary_folder() as folder:
        awaited = simulate(folder / "payments.csv", 0, customers)
        table = pd.read_csv(folder / "payments.csv")
    return table.assign(scheme=table.transaction_id.map(awaited))


def seconds(times):
    return (
        (pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
    )


def graph_of(table):
    ends, keys = pd.factorize(np.r_[table.customer_id, table.merchant_id], sort=True)
    time, is_fraud = seconds(table.time), table.chargeback.notna().to_numpy()
    events = Events(
        *ends.astype(np.int32).reshape(2, -1),
        *(time, time, Columns({"amount": table.amount.to_numpy()})),
        label=np.where(is_fraud, 1, -1),
        label_name=Categorical(is_fraud.astype(int), ("", "fraud")),
        label_time=seconds(table.chargeback_time),
        identifiers=Columns({}, {k: Categorical.of(table[name]) for k, name in KINDS.items()}),
    )
    graph = Graph(
        Entities(np.array(keys, object), np.full(len(keys), -1)),
        events,
        dated=True,
        roles={"amount": ["amount"]},
        label_timing=LabelTiming(benign_after=7 * DAY),
    )
    return graph.with_labels_from_events()
