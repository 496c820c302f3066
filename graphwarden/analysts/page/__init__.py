"""The self-contained HTML report: a summary, the findings, and then the models' evidence."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cypher import dataset as datasets
from cypher import reporting
from cypher.errors import InputError
from graphwarden.analysts import palette
from graphwarden.analysts.page import wording
from graphwarden.analysts.page.coverage import read_coverage
from graphwarden.analysts.page.drawing import draw
from graphwarden.analysts.page.evidence import evidence_of
from graphwarden.analysts.page.findings import read_findings
from graphwarden.analysts.page.runs import read_runs
from graphwarden.analysts.page.stories import read_stories
from graphwarden.analysts.page.summary import summarise
from graphwarden.analysts.page.timeline import timeline_of
from graphwarden.analysts.templating import render
from graphwarden.database import Database


def write_page(
    database: Database, name: str, path: Path, limit: int = reporting.USUAL_LIMIT
) -> dict[str, Any]:
    """Write the dataset's page, with at most `limit` findings in each table."""
    client = database.client
    dataset = datasets.require(client, name)
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise InputError(f"--html {path}: name a file in a folder that exists.")
    runs = read_runs(client, name)
    findings = read_findings(database, dataset, runs, limit)
    models = [evidence for run in runs.values() for evidence in evidence_of(run)]
    page = render(
        "page/report.html",
        dataset=dataset,
        written=wording.time(datetime.now(UTC)),
        summary=summarise(
            client, dataset, read_coverage(database, dataset), runs, findings, models
        ),
        tables=list(findings.values()),
        drawings=[draw(story) for story in read_stories(client, dataset, findings)],
        timeline=timeline_of(dataset, findings.get("incidents")),
        models=models,
        palette=palette,
    )
    path.write_text(page, "utf-8")
    return {"dataset": name, "file": str(path), "bytes": path.stat().st_size}
