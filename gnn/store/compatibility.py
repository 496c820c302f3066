"""Whether a model that was trained on one dataset can read another."""

import logging

from cypher.dataset import Dataset
from cypher.errors import InputError
from gnn.store.model import Inputs, StoredModel

log = logging.getLogger("graphwarden")

_TIMES = {"datetime": "dates", "number": "step numbers", None: "no time"}


def inputs_of(dataset: Dataset, task: str) -> Inputs:
    """Return what a model of this task reads from the dataset."""
    tables = {"event": dataset.event_columns, "entity": dataset.entity_columns}
    direction = "undirected" if dataset.undirected else "directed"
    identifiers = sorted({*dataset.identifiers.values()})
    return Inputs(
        events=f"{direction} events with {_TIMES[dataset.time_kind]}",
        columns=sorted(
            f"{column.name!r} ({table} {column.use})"
            for table, columns in tables.items()
            for column in columns
            if column.use != "none" and task != "links"
        )
        + [f"{kind!r} (identifier)" for kind in identifiers if task in ("nodes", "events")],
    )


def can_read(model: StoredModel, dataset: Dataset) -> bool:
    needed, present = model.reads, inputs_of(dataset, model.task)
    return needed.events == present.events and {*needed.columns} <= {*present.columns}


def require_readable(model: StoredModel, dataset: Dataset, origin: str) -> None:
    """Refuse a model of the dataset `origin` that cannot read this one, and say why."""
    needed, present = model.reads, inputs_of(dataset, model.task)
    subject = f"The {model.task} model of dataset {origin!r}"
    if needed.events != present.events:
        raise InputError(
            f"{subject} reads {needed.events}, and {dataset.name!r} has {present.events}. "
            "Train a model on this dataset instead."
        )
    missing = ", ".join(name for name in needed.columns if name not in present.columns)
    extra = ", ".join(name for name in present.columns if name not in needed.columns)
    if missing and origin == dataset.name:
        raise InputError(
            f"{subject} reads columns that are used differently now, or are gone: {missing}. "
            f"Run `graphwarden train {model.task}` again."
        )
    if missing:
        raise InputError(
            f"{subject} needs columns that {dataset.name!r} lacks: {missing}. "
            + (f"Only {dataset.name!r} has: {extra}. " if extra else "")
            + "Give it the same columns, or train a model on it."
        )
    if extra:
        log.warning("%s does not read these columns: %s.", subject, extra)
