"""The runs whose predictions are in the graph."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from cypher.client import Client
from cypher.text import query
from gnn.options import TASKS

# As a run stored them. Runs of earlier releases lack many keys.
type Metrics = dict[str, Any]
type Points = list[list[float]]  # the x values, then the y values


@dataclass(frozen=True)
class Run:
    task: str
    run_id: str
    started_at: datetime
    metrics: Metrics
    charts: dict[str, Any]
    copied_from: str | None
    drift: float | None
    drift_in: str | None
    over_budget: int  # incidents that it left out
    horizon_start: float | None
    horizon_end: float | None


def read_runs(client: Client, dataset: str) -> dict[str, Run]:
    """Return the run in use for each task that has one, in the order of training."""
    runs = {
        row["task"]: Run(
            task=row["task"],
            run_id=row["runId"],
            started_at=row["startedAt"].to_native(),
            metrics=json.loads(row["metrics"]),
            charts=json.loads(row["charts"] or "{}"),
            copied_from=row["copiedFrom"],
            drift=row["drift"],
            drift_in=row["driftIn"],
            over_budget=row["overBudget"],
            horizon_start=row["horizonStart"],
            horizon_end=row["horizonEnd"],
        )
        for row in client.read(query("runs/evidence"), dataset=dataset)
    }
    return {task: runs[task] for task in TASKS if task in runs}
