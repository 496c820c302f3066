"""The statements that record verdicts, for `label` and for Browser's saved queries alike.

They run in one transaction, under the dataset's lock. Each reads the list `$verdicts`.
"""

from typing import Any

from cypher.dataset import LABEL_TIME, Dataset
from cypher.moments import time_as_number
from cypher.text import query

RELABEL = ("update/relabel", "load/classify")  # the `$keys`, after their events' labels changed


def on_nodes(dataset: Dataset) -> list[str]:
    """These also read `$keys`, the verdicts' entityIds, and `$present`."""
    names = ["label/revise", "label/record", "label/settle_incidents", "label/clear"]
    if dataset.attached:
        names += ["label/date_transactions", "label/attached"]
    else:
        names += ["label/loaded", "load/classify"]
    return [query(name, dataset.prefix) for name in names]


def on_relationships(dataset: Dataset) -> list[str]:
    """These also read `$present`, and the words that mean benign and unknown."""
    times = {
        name: time_as_number(dataset, f"e.{name}", dataset.time_kind or "number", any_type=True)
        for name in ("time", LABEL_TIME)
    }
    names = ["label/revise", "label/attached_events" if dataset.attached else "label/events"]
    return [query(name, dataset.prefix, columns=times) for name in names]


def parameters(dataset: Dataset) -> dict[str, Any]:
    """Return those that follow from the dataset's mapping."""
    return {
        "dataset": dataset.name,
        "dated": dataset.is_dated,
        "delay": dataset.label_delay and dataset.label_delay * (1e3 if dataset.is_dated else 1),
        "transactionKinds": dataset.transaction_kinds,
    }
