"""A training run, as its `:Run` node holds it."""

import json
from datetime import datetime

from pydantic import Field

from gnn.evaluation.reports import Report
from gnn.support.records import Json, Record


class Run(Record):
    run_id: str
    dataset: str
    task: str
    simulated: bool
    started_at: datetime
    seed: int
    device: str
    processes: int | None = None
    revision: int | None = None  # of the dataset, when it was trained
    copied_from: str | None = None
    held_because: str | None = None
    model: bytes
    alert_level: float | None = None  # of events with a budget, for the service

    # JSON, as a property cannot hold a map.
    options: str
    versions: str
    metrics: str
    charts: str

    # The headline of `metrics`, for reports in Cypher.
    figure: str
    held_out: float | None = None
    held_out_interval: list[float] | None = None
    best_baseline: float | None = None

    # What later scorings compare with, and what the last one found. `novelty` keeps these.
    score_shares: list[float] | None = None
    column_shares: str | None = None
    measured_up_to: str | None = None
    scored_at: datetime | None = Field(default=None, exclude=True)  # the database sets it
    drift: float | None = None
    drift_in: str | None = None

    def changes_from(self, stored: Run | None) -> Json:
        """Return the properties to write, so that scoring again does not rewrite the model."""
        before = stored.to_json() if stored else {}
        return {key: value for key, value in self.to_json().items() if value != before.get(key)}


def figures_of(report: Report) -> Json:
    """Return the fields of a `Run` that come from its report."""
    metrics, figure = report.to_json(), report.headline
    baselines = (baseline[figure] for baseline in metrics["baselines"].values())
    interval = metrics["intervals"].get(figure)
    return {
        "metrics": json.dumps(metrics),
        "charts": json.dumps(report.charts.to_json()),
        "figure": figure,
        "held_out": metrics[figure],
        "held_out_interval": interval and list(interval),
        "best_baseline": max(baselines, default=None),
    }
