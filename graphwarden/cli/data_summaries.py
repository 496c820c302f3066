"""The results of `load`, `attach` and `drop`, in plain words."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from graphwarden.cli.terminal import table

Result = dict[str, Any]

_LISTED = 12
_BRIEF_FILES = 2
_BRIEF_DETAILS = ("not loaded", "labels")
_WAITS = "  The last line is unfinished, and waits for the next load."


def title(result: Result) -> str:
    return f"Dataset {result['dataset']!r}" + (" (simulated)" if result["simulated"] else "")


def load(result: Result, *, brief: bool = False) -> Iterator[str]:
    """In brief, only the first files are told, with how they were read and what they lost."""
    files = [*result["files"], *result["contextLogs"]]
    for place, file in enumerate(files):
        if not brief or place < _BRIEF_FILES or file["lastLineWaits"]:
            is_table = place < len(result["files"])
            yield from _file(file, brief) if is_table else _context_log(file)
    if brief and len(files) > _BRIEF_FILES:
        yield f"In all: {len(files):,} tables or logs."
        left_out = sum((Counter(file["rowsLeftOut"]) for file in files), Counter[str]())
        yield from _details({"not loaded": _left_out({"rowsLeftOut": left_out})})
    for bad in result["badRows"]:
        yield f"{bad['file']}: bad rows passed over: {bad['rows']:,}"
        yield from (f"  {message}" for message in bad["first"])
    skipped = result["skipped"][: _BRIEF_FILES if brief else None]
    yield from (f"Skipped {reason}" for reason in skipped)
    if more := len(result["skipped"]) - len(skipped):
        yield f"Skipped {more:,} more, which --verbose names."
    if "roles" in result and not (result["files"] or result["contextLogs"]):
        yield f"The roles are: {_roles(result['roles']) or 'none'}."
    if identifiers := result["identifiers"]:
        yield f"Identifiers: {', '.join(f'{c} as :{kind}' for c, kind in identifiers.items())}."
    if columns := result["suggestedIdentifiers"]:
        yield f"To link those who share one, load with --identifier {shlex.join(columns)}"
    events = f"{result['events']:,} events"
    if records := sum(log["new"] for log in result["contextLogs"]):
        events += f", {records:,} records of names, logons or leases,"
    if result["dryRun"]:
        yield f"Nothing was written. The files add {events} among {result['entities']:,} entities."
    else:
        named = f" {result['namedHosts']:,} hosts have names." if result["nameLogs"] else ""
        yield f"{title(result)} gained {events} and {result['newEntities']:,} entities.{named}"
    if result["updated"] or result["alreadyStored"]:
        yield f"Events updated: {result['updated']:,}. Already stored: {result['alreadyStored']:,}."
    if graded := result.get("forecast"):
        yield f"{graded['hits']:,} of the {graded['links']:,} forecast links have now formed."
    if "intel" in result:
        yield from _matches(result["intel"])


def _file(file: Result, brief: bool) -> Iterator[str]:
    size = f" of {file['records']:,} records" if file["records"] else ""
    yield f"{file['file']}: {file['format']}{size}, {_rows(file)}"
    yield from [_WAITS] * file["lastLineWaits"]
    if not (file["rows"] or file["updated"]):
        return
    roles = file["roles"] | ({"event id": file["eventId"]} if file["eventId"] else {})
    if not brief or file["holds"] == "events":
        yield f"  roles: {_roles({role: [name] for role, name in roles.items()})}"
    if len(set(file["kinds"])) > 1:
        yield "  from :{} to :{}, with separate ids".format(*file["kinds"])
    details = {
        "numbers": file["numbers"],
        "categories": file["categories"],
        "stored, but no feature": file["storedOnly"],
        "left out": [f"{column} ({why})" for column, why in file["leftOut"].items()],
        "not loaded": _left_out(file),
        "labels": _counted(file["labels"]),
        "time": [" to ".join(map(str, file["timeRange"]))] if file["timeRange"] else [],
    }
    yield from _details({name: details[name] for name in _BRIEF_DETAILS} if brief else details)


def _context_log(log: Result) -> Iterator[str]:
    stored = "{new:,} new :{storedAs}, {rowsAlreadyLoaded:,} already stored".format(**log)
    yield f"{log['file']}: {log['format']}, {stored}"
    yield from [_WAITS] * log["lastLineWaits"]
    yield from _details({"not loaded": _left_out(log)})


def intel(result: Result) -> Iterator[str]:
    if result["forgotten"]:
        yield f"Indicators deleted: {result['forgotten']:,}."
    for feed in result["feeds"]:
        yield "{file}: {format}, {indicators:,} indicators, {new:,} of them new".format(**feed)
        yield from _details({"left out": [f"{n:,} {what}" for what, n in feed["leftOut"].items()]})
    yield from _matches(result)


def _matches(found: Result) -> Iterator[str]:
    counts = "{newIncidents:,} new, {earlierIncidents:,} earlier".format(**found)
    yield f"Incidents from indicators: {counts}."
    columns = ("incidentId", "scope", "entityId", "reason")
    rows = [{name: row[name] for name in columns} for row in found["top"]]
    yield from (f"  {line}" for line in (table(rows) if rows else []))


def _left_out(file: Result) -> list[str]:
    return [f"{count:,} {what}" for what, count in file["rowsLeftOut"].items()]


def _rows(file: Result) -> str:
    names = _some([f":{name}" for name in file["storedAs"]])
    new = f"{file['new']:,} new {file['holds']}" + (f" as {names}" if file["new"] else "")
    return f"{new}, {file['updated']:,} updated, {file['rowsAlreadyLoaded']:,} already stored"


def survey(result: Result) -> Iterator[str]:
    for rows in (result["nodes"], result["relationships"]):
        yield from table([row | {"properties": _some(row["properties"])} for row in rows])
        yield from [""] if rows else []
    if result["suggestion"]:
        yield from ("Check this, then run it:", f"  {result['suggestion']}")
    else:
        yield "The database holds no graph of yours with relationships to attach."


def attach(result: Result) -> Iterator[str]:
    writes, count = result["writes"], f"{result['newEntities']:,} nodes"
    yield f"{title(result)}{' would be' if result['dryRun'] else ' is'} attached."
    yield from _details(
        {
            "nodes": _counted(result["nodes"]),
            "ids": [
                f"{kind}.{key}" if key else f"elementId({kind})"
                for kind, key in result["keys"].items()
            ],
            "relationships": _counted(result["relationships"]),
            "time": [result["time"]] if result["time"] else [],
            "roles": [_roles(result["roles"])] if result.get("roles") else [],
            "labels": _counted(result["labels"]),
            "read as events between two parties": result["transactions"],
            "identifiers": result["identifiers"],
            "scored": result["scored"],
            "numbers": result["numbers"],
            "categories": result["categories"],
            "no feature": result["unused"],
        }
    )
    yield f"{count} {'would gain' if result['dryRun'] else 'gained'} {', '.join(writes['now'])}."
    yield f"Later commands may write {', '.join(writes['later'])} on your nodes,"
    yield f"and add {', '.join(writes['ownNodes'])} nodes. `drop` takes all of it back."


def label(result: Result) -> Iterator[str]:
    counts = {
        name if name in ("benign", "unknown") else f"the threat type {name!r}": count
        for name, count in result["verdicts"].items()
    }
    yield f"Recorded {', '.join(f'{count:,} as {name}' for name, count in counts.items())}."
    if result["on"] == "events":
        yield "Training learns from this, and known threats bear on the scores of later events."
    else:
        yield "The next `train nodes` learns from this."


def drop(result: Result) -> Iterator[str]:
    if "expired" in result:
        yield f"Deleted {result['expired']:,} events. Run `predict` for fresh scores."
    elif "importId" in result:
        yield (
            f"Took back {result['file']}: {result['deleted']:,} events deleted, "
            f"{result['restored']:,} events or entities restored."
        )
        if result["handedOver"]:
            yield f"{result['handedOver']:,} of its events stay, as later imports hold them too."
        yield "Train again if a model has learned from it, or else run `predict`."
    elif result.get("attached"):
        yield f"Dropped dataset {result['dataset']!r}. Your own graph is as it was."
    else:
        yield f"Dropped dataset {result['dataset']!r} and its {result['entities']:,} entities."


def _details(details: Mapping[str, list[str]]) -> Iterator[str]:
    return (f"  {name}: {_some(items)}" for name, items in details.items() if items)


def _roles(roles: Mapping[str, list[str]]) -> str:
    return ", ".join(f"{role} = {' or '.join(columns)}" for role, columns in roles.items())


def _counted(counts: Mapping[str, int]) -> list[str]:
    return [f"{name} {count:,}" for name, count in counts.items()]


def _some(items: list[str]) -> str:
    more = f" and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + more
