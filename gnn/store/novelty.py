"""Which events are new since a model last scored the graph, and how far they have drifted."""

import json

import numpy as np

from gnn.evaluation import drift
from gnn.evaluation.drift import Drift, Reference
from gnn.store.predictions import Predictions
from gnn.store.pulled import ROWS_PER_IMPORT, Pulled
from gnn.store.runs import Run
from gnn.support.arrays import Array
from gnn.support.records import Record

# The rows seen of each import, or None for all. On an attached graph, the latest "time" seen.
type Extent = dict[str, float | None]


class Novelty(Record):
    new_events: int
    drift: float | None  # the greatest index
    drifted: list[Drift]  # the notable ones, one a column


def with_reference(run: Run, pulled: Pulled, learned: Reference, predictions: Predictions) -> Run:
    """Return a new run with what later scorings compare with."""
    return run.replace(
        column_shares=json.dumps(learned.to_json()),
        score_shares=predictions.score_shares(),
        measured_up_to=json.dumps(_extent(pulled)),
    )


def measure(
    run: Run, pulled: Pulled, predictions: Predictions, *, all_are_new: bool
) -> tuple[Run, Novelty]:
    """Return the run as it should be stored after this scoring, and what to tell the user."""
    graph, seen = pulled.graph, _seen_by(run, pulled)
    is_new = np.ones(len(graph.events), bool) if all_are_new else _is_new(pulled, seen)
    if run.column_shares:
        reference = Reference.model_validate_json(run.column_shares)
    else:  # a run of an earlier release
        reference = Reference.of(graph, ~is_new)
    found = predictions.score_drift(run.score_shares or [], graph, is_new)
    if run.task != "links":  # which reads no columns
        found += drift.of_columns(reference, graph, is_new)
    found.sort(key=lambda finding: -finding.psi)
    if all_are_new or is_new.sum() >= drift.LEAST_ITEMS:
        seen = _extent(pulled)
    elif run.drift is not None:
        # Too few to judge: they count as new next time, and the last finding stands meanwhile.
        found = [finding for finding in found if finding.psi > run.drift]
    run = run.replace(
        column_shares=json.dumps(reference.to_json()), measured_up_to=json.dumps(seen)
    )
    if found:
        run = run.replace(drift=found[0].psi, drift_in=found[0].column or "scores")
    notable: dict[str | None, Drift] = {}
    for finding in found:
        if finding.psi > drift.NOTABLE:
            notable.setdefault(finding.column, finding)
    return run, Novelty(new_events=is_new.sum(), drift=run.drift, drifted=list(notable.values()))


def _extent(pulled: Pulled) -> Extent:
    if not pulled.attached:
        return {load.import_id: load.rows for load in pulled.imports}
    known = pulled.graph.events.known
    return {"time": float(known[-1])} if known is not None and len(known) else {}


def _seen_by(run: Run, pulled: Pulled) -> Extent:
    if run.measured_up_to:
        return dict(json.loads(run.measured_up_to))
    if pulled.attached:
        return _extent(pulled)
    scored_at = run.scored_at or run.started_at
    return {load.import_id: load.rows for load in pulled.imports if load.started_at < scored_at}


def _is_new(pulled: Pulled, seen: Extent) -> Array:
    events = pulled.graph.events
    if pulled.attached:
        if events.known is None or (latest := seen.get("time")) is None:
            return np.ones(len(events), bool)
        return np.asarray(events.known > latest)
    assert events.arrival is not None
    # The last place is for events of no finished import, such as those made in Cypher.
    rows_seen = [seen.get(load.import_id, 0) for load in pulled.imports] + [None]
    last_rows = np.array([np.inf if rows is None else rows for rows in rows_seen])
    place, row = np.divmod(np.nan_to_num(events.arrival, nan=-1), ROWS_PER_IMPORT)
    return np.asarray(row > last_rows[place.astype(int)])
