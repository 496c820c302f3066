"""The page's opening, in words: the data, what needs attention, and what was skipped."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cypher.client import Client, Row
from cypher.dataset import Dataset
from cypher.text import query
from gnn.evaluation.drift import NOTABLE
from gnn.options import TASKS
from graphwarden.analysts.page import wording
from graphwarden.analysts.page.coverage import Coverage
from graphwarden.analysts.page.evidence import Evidence
from graphwarden.analysts.page.findings import Table
from graphwarden.analysts.page.runs import Run
from graphwarden.analysts.page.wording import MODEL_NAMES

_LONGEST_ID = 60


class Point(NamedTuple):
    """One item of a list: what it is about, what there is to say, and where to read on."""

    subject: str
    text: str
    section: str | None = None


@dataclass(frozen=True)
class Summary:
    data: str
    attention: list[Point]
    otherwise: str  # for when nothing needs attention
    cautions: list[Point]
    skipped: list[Point]


def summarise(
    client: Client,
    dataset: Dataset,
    coverage: Coverage,
    runs: dict[str, Run],
    findings: dict[str, Table],
    models: list[Evidence],
) -> Summary:
    setbacks = client.read(query("page/setbacks"), dataset=dataset.name, tasks=TASKS)
    return Summary(
        data=f"{coverage.size} {coverage.period}",
        attention=[_attention(table) for table in _alarming(findings)],
        otherwise=_without_findings(runs),
        cautions=list(_cautions(coverage, runs, models)),
        skipped=[
            Point(MODEL_NAMES[row["task"]], text)
            for row in setbacks
            for text in _omissions(row, runs.get(row["task"]))
        ],
    )


def _alarming(findings: dict[str, Table]) -> list[Table]:
    """The events' sources count only where no queue tells of the events themselves."""
    told = "flagged_events" if "top_events" in findings else None
    return [own for own in findings.values() if own.layout.is_alarming and own.report != told]


def _without_findings(runs: dict[str, Run]) -> str:
    if runs.keys() - {"links"}:
        return "No flagged entity, flagged event or incident is waiting for a decision."
    return "No model that looks for threats is in use, so this page cannot say if there are any."


def _attention(table: Table) -> Point:
    def named(key: str) -> str:
        return wording.shortened(str(first[key]), _LONGEST_ID)

    first = table.rows[0]
    match table.report:
        case "top_threats":
            score = wording.percent(first["threatScore"])
            text = f"Awaiting a verdict, led by {named('entityId')} (threat score {score})."
        case "top_events":
            text = f"Awaiting a verdict, led by one from {named('source')} to {named('target')}."
            if first["expectedLoss"] is not None:
                text += f" Its expected loss is {wording.amount(first['expectedLoss'])}."
        case "flagged_events":
            text = f"Started events that the model takes for threats, led by {named('source')}."
        case "attacks":
            steps = wording.count(sum(row["attack"] == 1 for row in table.rows), "step")
            text = f"The strongest starts at {named('entityId')}, and has {steps}."
        case "incidents":
            reason = "".join(f": {reason}" for reason in (first["reasons"] or [])[:1])
            text = f"Still to do, led by {named('entityId')}{reason}."
        case _:  # the rings
            text = f"The first has {wording.count(first['size'], 'linked suspect')}."
    return Point(table.all_findings.capitalize(), text, table.report)


def _cautions(coverage: Coverage, runs: dict[str, Run], models: list[Evidence]) -> Iterator[Point]:
    if stale := [MODEL_NAMES[task].lower() for task in TASKS if task in coverage.stale_tasks]:
        yield Point(
            "Out of date",
            f"The data has changed since these were computed: {'; '.join(stale)}. "
            "Running predict renews them.",
        )
    if steps := ", ".join(coverage.unfinished_steps):
        yield Point(
            "Unfinished", f"Still running or interrupted: {steps}. Findings may be partial."
        )
    for task, run in runs.items():
        if run.drift is not None and run.drift > NOTABLE:
            what = f"The column {run.drift_in} has" if run.drift_in else "The scores have"
            text = f"{what} drifted since training (index {run.drift:.2f}), so it may be wrong."
            yield Point(MODEL_NAMES[task], text)
    for model in models:
        if model.warnings:
            yield Point(model.title, " ".join(model.warnings), model.section)


def _omissions(setback: Row, run: Run | None) -> Iterator[str]:
    """Say what a task has left undone. `run` is the one in use."""
    skipped_because, held = setback["skippedBecause"], setback["held"]
    if skipped_because:
        earlier = " Its findings here are from an earlier run." if run else ""
        yield f"Skipped in the last run. {skipped_because}{earlier}"
    if held and (run is None or held["startedAt"].to_native() > run.started_at):
        earlier = " The earlier one stays in use." if run else ""
        yield f"The newest model was held back. {held['heldBecause'] or ''}{earlier}"
    if run is None:
        if not (skipped_because or held):
            yield "Has not been trained, or its predictions were not published."
        return
    for kind, reason in run.metrics.get("unscoredKinds", {}).items():
        yield f"The kind {kind} gets no score. {reason}"
    if run.over_budget:
        yield (
            f"The budget left out {wording.count(run.over_budget, 'more incident')}. "
            "A higher `--budget` publishes more."
        )
