"""Browser's saved queries for one dataset: the reports, and the decisions that an analyst makes.

Each begins with its title, and then one line that holds all that there is to fill in.
"""

import json
from collections.abc import Mapping

from cypher import events, reporting, verdict_steps
from cypher.dataset import Dataset
from cypher.labels import BENIGN, SOUNDS_HOSTILE, UNKNOWN, words_for_reports
from cypher.lock import dataset_lock
from cypher.reporting import PLACEHOLDER, USUAL_LIMIT, Report
from cypher.text import Cypher, inlined, query

# Browser shrinks a drawing to fit. With more than about eight nodes, nobody can read the captions.
_DRAWN_ROWS = {"neighbourhood": 5, "next_links": 3, "paths": 3}
_ONE_STORY_A_ROW = ("incident_graph", "attack_graph", "ring_graph")
_NO_STORY = f"There is none in this place. Try a lower one, from 1 to {USUAL_LIMIT}."
_SUBJECT = {"id": PLACEHOLDER, "note": ""}
_THREAT = _SUBJECT | {"threatType": ""}


def saved_queries(dataset: Dataset) -> dict[str, str]:
    reports = {name: _report(dataset, report) for name, report in reporting.reports().items()}
    return _decisions(dataset) | reports


def _report(dataset: Dataset, report: Report) -> str:
    fields: dict[str, object] = {"id": PLACEHOLDER} if report.needs_entity else {}
    entity = Cypher("id") if report.needs_entity else ""
    is_story = report.name in _ONE_STORY_A_ROW
    limit = _DRAWN_ROWS.get(report.name, USUAL_LIMIT)
    scope = {"dataset": dataset.name, "entityId": entity, "limit": limit}
    text = Cypher(inlined(report.statement(dataset.prefix), scope))
    why, summary = report.why_empty(dataset.name), report.summary.replace("$entityId", "`id`")
    shape = {
        "values": Cypher(f"[{', '.join(report.columns)}]"),
        "columns": Cypher(
            ", ".join(f"row[{n}] AS {name}" for n, name in enumerate(report.columns))
        ),
    }
    if is_story:
        text = _filled("analysts/story", dataset, shape | {"report": text})
        fields["place"], summary = 1, f"{summary} Raise `place` for the next."
        none_at_all, none_here = json.dumps(why["otherwise"]), json.dumps(_NO_STORY)
        why["otherwise"] = Cypher(f"CASE place WHEN 1 THEN {none_at_all} ELSE {none_here} END")
    values = shape | {
        "report": text,
        "why": _filled("reports/why_empty", dataset, why | {"entityId": entity}),
    }
    shown: str = _filled("analysts/report", dataset, values)
    if report.needs_entity and dataset.has_context:
        named = _filled("analysts/named", dataset, {})
        shown = f"CALL (id) {{\n{named}\n}}\nWITH named AS id\n{shown}"
    return _saved(dataset, report.name, summary, fields, shown)


def _decisions(dataset: Dataset) -> dict[str, str]:
    decisions = {
        "clear_entity": ("It is benign. This also dismisses its incidents.", BENIGN),
        "confirm_entity": ("It is a threat. `threatType` may stay empty.", None),
        "undo_verdict": ("Takes back the label of an entity.", UNKNOWN),
        "clear_event": ("The event with this eventId is benign.", BENIGN),
        "confirm_event": ("The event with this eventId is a threat.", None),
    }
    found = {}
    for name, (summary, verdict) in decisions.items():
        # Where transactions are nodes, an event's id is its entityId.
        on_event = name.endswith("event") and not dataset.transaction_kinds
        if dataset.event_types or not on_event:
            text = _verdict(dataset, verdict, on_relationship=on_event)
            found[name] = _saved(dataset, name, summary, _SUBJECT if verdict else _THREAT, text)
    for name, status, summary in (
        ("close_incident", "closed", "It is dealt with. What its entity does later is a new one."),
        ("reopen_incident", "open", "It is still to do."),
        ("dismiss_incident", "dismissed", "It is a false alarm, and stays quiet."),
    ):
        found[name] = _saved(dataset, name, summary, _SUBJECT, _status(dataset, status))
    return found


def _verdict(dataset: Dataset, verdict: str | None, *, on_relationship: bool) -> str:
    """Run the statements of `label` as one. Without a verdict, it is the field `threatType`."""
    scope = verdict_steps.parameters(dataset) | {
        "verdicts": Cypher("decisions"),
        "keys": Cypher("entityIds"),
        "present": Cypher("present"),
        "undirected": dataset.undirected,
        **words_for_reports(),
    }
    steps = verdict_steps.on_nodes(dataset)
    if on_relationship:
        steps = verdict_steps.on_relationships(dataset)
        steps += [] if dataset.attached else map(query, verdict_steps.RELABEL)
    present = "RETURN null AS time"  # which dates a verdict on an event, and takes a scan of all
    if on_relationship or dataset.transaction_kinds:
        present = inlined(events.present_cypher(dataset), events.present_scope(dataset))
    subject = {"present": Cypher(present), "eventId": Cypher(events.id_cypher(dataset))}
    values = {
        "lock": dataset_lock(dataset.name),
        "subject": _filled(
            f"analysts/{'event' if on_relationship else 'entity'}", dataset, subject
        ),
        "verdict": verdict or Cypher("threatType"),
        "isThreat": verdict is None,
        "hostile": f".*({SOUNDS_HOSTILE.pattern}).*",
        "placeholder": PLACEHOLDER,
        "steps": Cypher("\n".join(f"CALL (*) {{\n{inlined(step, scope)}\n}}" for step in steps)),
    }
    return _filled("analysts/decide", dataset, values)


def _status(dataset: Dataset, status: str) -> str:
    decision = {
        **{"incidentId": Cypher("id"), "by": Cypher("username"), "status": status},
        **{"note": Cypher("nullIf(note, '')"), "forAllHosts": False, "until": None, "dated": False},
    }
    decide = _filled("incidents/decide", dataset, decision)
    return _filled("analysts/incident", dataset, {"decide": decide})


def _filled(name: str, dataset: Dataset, values: Mapping[str, object]) -> Cypher:
    text = query(name, dataset.prefix, types=dataset.event_types)
    return Cypher(inlined(text, {"dataset": dataset.name, **values}))


def _saved(
    dataset: Dataset, name: str, summary: str, fields: Mapping[str, object], text: str
) -> str:
    """Browser names a saved query by its first comment."""
    # Cypher expands \uXXXX even in a comment, where a line break would end it.
    title = f"{name.replace('_', ' ').capitalize()} in {dataset.name}".replace("\\", "/")
    header = [f"// {title}"]
    if fields:
        header.append(f"WITH {', '.join(f'{json.dumps(v)} AS {key}' for key, v in fields.items())}")
    header.append(f"// {summary}")
    if "id" in fields:  # which may be written as a number
        header.append(f"WITH {', '.join(['trim(toString(id)) AS id', *list(fields)[1:]])}")
    return "\n".join([*header, text])
