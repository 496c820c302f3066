"""The tables of findings: the first rows of each report, and how many there are in all."""

from dataclasses import dataclass, replace

from cypher.client import Client, Row
from cypher.dataset import Dataset
from cypher.text import query
from graphwarden.analysts.page import columns, wording
from graphwarden.analysts.page.columns import Column
from graphwarden.analysts.page.coverage import time_kind_of
from graphwarden.analysts.page.runs import Run
from graphwarden.database import Database

LEAST_FORECAST = 0.01  # a forecast below this is not worth a reader's time
MOST_COUNTED = 10_000
# Their rows are costly, so a query counts them. Other reports are counted by reading on.
_COUNTED_BY_QUERY = {"flagged_events": "page/count_flagged_events", "rings": "page/count_rings"}


@dataclass(frozen=True)
class Layout:
    """How a report is presented."""

    title: str
    noun: str  # for one finding
    explanation: str
    columns: tuple[Column, ...]
    is_alarming: bool = True  # whether the summary calls for attention to it


@dataclass(frozen=True)
class Table:
    report: str
    layout: Layout
    rows: list[Row]
    shown: int  # findings, of which an attack takes several rows
    total: int
    is_total_exact: bool = True

    @property
    def all_findings(self) -> str:
        """Such as "24 incidents"."""
        bound = "" if self.is_total_exact else "at least "
        return bound + wording.count(self.total, self.layout.noun)

    @property
    def columns(self) -> list[Column]:
        """Those that hold anything."""
        return [
            column
            for column in self.layout.columns
            if any(row[column.key] not in (None, []) for row in self.rows)
        ]


_LAYOUTS = {
    "top_threats": Layout(
        "Top threats",
        "flagged entity",
        "Nobody has judged these yet. The threat score is the estimated chance of being a threat.",
        columns.THREATS,
    ),
    "top_events": Layout(
        "Top events",
        "flagged event",
        "Nobody has judged these yet. They are in order of expected loss, or else of threat score.",
        columns.EVENTS,
    ),
    "attacks": Layout(
        "Attacks, step by step",
        "attack",
        "Each is a chain of incidents, of which one led to the next.",
        columns.ATTACKS,
    ),
    "incidents": Layout(
        "Incidents",
        "incident",
        "These are neither closed nor dismissed. Internal ones come first, then the strongest.",
        columns.INCIDENTS,
    ),
    "rings": Layout("Rings", "ring", "Each is a group of linked suspects.", columns.RINGS),
    "flagged_events": Layout(
        "Sources of suspicious events",
        "source",
        "They started the most events that the model takes for threats, judged or not.",
        columns.EVENT_SOURCES,
    ),
}
_BLAMED = Layout(
    "Entities that incidents blame",
    "entity",
    "No model has given them a threat score.",
    columns.THREATS,
    is_alarming=False,  # their incidents are
)


def read_findings(
    database: Database, dataset: Dataset, runs: dict[str, Run], limit: int
) -> dict[str, Table]:
    """Return a table for each report that finds anything."""
    tables = [_read_table(database, dataset, report, limit) for report in _LAYOUTS]
    if "links" in runs:
        tables.append(_read_targets(database, dataset, runs["links"], limit))
    return {table.report: _fitted(table, dataset) for table in tables if table.rows}


def _read_table(database: Database, dataset: Dataset, report: str, limit: int) -> Table:
    layout = _LAYOUTS[report]
    if counter := _COUNTED_BY_QUERY.get(report):
        rows = database.report(report, dataset.name, None, limit)
        (counted,) = database.client.read(query(counter, dataset.prefix), dataset=dataset.name)
        return Table(report, layout, rows, len(rows), counted["total"])
    most = max(limit, MOST_COUNTED)
    rows = database.report(report, dataset.name, None, most)
    is_complete = len(rows) < most
    if report == "top_threats" and dataset.transaction_kinds:
        rows = _without_transactions(database.client, dataset, rows)
    places = [row.get("attack", place) for place, row in enumerate(rows, 1)]
    total = max(places, default=0)
    kept = [row for row, place in zip(rows, places, strict=True) if place <= limit]
    return Table(report, layout, kept, min(total, limit), total, is_complete)


def _without_transactions(client: Client, dataset: Dataset, rows: list[Row]) -> list[Row]:
    """The flagged transactions are among the top events, and should be counted only once."""
    text = query("page/transactions_among", dataset.prefix, kinds=dataset.transaction_kinds)
    (found,) = client.read(text, dataset=dataset.name, keys=[row["entityId"] for row in rows])
    transactions = set(found["keys"])
    return [row for row in rows if row["entityId"] not in transactions]


def _read_targets(database: Database, dataset: Dataset, run: Run, limit: int) -> Table:
    rows = database.report("next_targets", dataset.name, None, MOST_COUNTED)
    likely = [row for row in rows if row["expected"] >= LEAST_FORECAST]
    layout = _layout_of_targets(database.client, dataset, run)
    return Table("next_targets", layout, likely[:limit], min(len(likely), limit), len(likely))


def _layout_of_targets(client: Client, dataset: Dataset, run: Run) -> Layout:
    """A forecast is of attacks only where the data has times, and some attack is known."""
    text = query("page/forecasts_attacks", dataset.prefix)
    if run.metrics["split"] != "time":
        title, heading = "Targets of missing links", "Weight"
        meaning = "These links may be missing from the data. The weight only ranks their targets."
    elif client.read(text, runId=run.run_id)[0]["forecastsAttacks"]:
        title, heading = "Likely next targets", "Expected new attackers"
        meaning = f"Who may be attacked by someone new{_horizon(dataset, run)}."
    else:
        title, heading = "Likely new contacts", "Expected new contacts"
        meaning = (
            f"Who may be contacted by someone new{_horizon(dataset, run)}. "
            "No label or score tells attacks from ordinary contacts, so these are not warnings."
        )
    explanation = (
        f"{meaning} Only the most urgent links count, and figures under {LEAST_FORECAST} are left "
        "out. The reasons are those of the first source."
    )
    return Layout(title, "entity", explanation, columns.of_targets(heading), is_alarming=False)


def _horizon(dataset: Dataset, run: Run) -> str:
    if run.horizon_start is None or run.horizon_end is None:
        return ""
    start, end = (
        wording.epoch_time(time, dataset.is_dated) for time in (run.horizon_start, run.horizon_end)
    )
    return f" between {start} and {end}"


def _fitted(table: Table, dataset: Dataset) -> Table:
    """Adapt the presentation to what the rows turn out to be."""
    layout = table.layout
    if table.report == "top_threats" and table.rows[0]["threatScore"] is None:
        layout = _BLAMED
    if not time_kind_of(dataset):
        timeless = tuple(column for column in layout.columns if column.style != "time")
        layout = replace(layout, columns=timeless)
    return replace(table, layout=layout)
