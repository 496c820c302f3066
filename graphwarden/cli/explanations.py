"""The result of `explain`, in plain words and small tables."""

from collections.abc import Iterator

from graphwarden.cli.data_summaries import Result
from graphwarden.cli.terminal import table

_NEIGHBOUR = ("entityId", "label", "threatScore", "events")
_OTHERS = 6


def explanation(result: Result) -> Iterator[str]:
    if result["explains"] == "incidents":
        yield from _by_incidents(result)
        return
    if result["explains"] == "entity":
        yield f"{result['entityId']} scores {result['threatScore']:.3f}, by {result['model']}."
    elif result["explains"] == "link":
        yield "The link from {source} to {target} scores {score:.3g}.".format(**result)
        yield from (f"  {reason}" for reason in result["reasons"])
    else:
        which = result.get("eventId")
        subject = f"The event {which}" if which else "The highest-scoring event between them"
        yield f"{subject} scores {result['threatScore']:.3f}."
        yield from (f"  {line}" for line in table([_event(result["event"])]))
        yield from ("", "What speaks for a threat:", *(f"  {why}" for why in result["reasons"]))
    sections = {
        "What raised the score, and the score if that were typical:": [
            {"feature": own["text"]} | _weight(own) for own in result.get("features", [])
        ],
        "The threats that were known by then, and what they share with it:": [
            _event(own) | {"shares": ", ".join(own["shares"])}
            for own in result.get("knownThreats", [])
        ],
        "The identifiers that it shares:": [
            own
            | {
                "others": ", ".join(own["others"][:_OTHERS])
                + " ..." * (len(own["others"]) > _OTHERS)
            }
            for own in result.get("identifiers", [])
        ],
        "The neighbours that raised it, and the score without their events:": [
            {key: own[key] for key in _NEIGHBOUR if key in own} | _weight(own)
            for own in result["neighbours"]
        ],
        "Their events:": [_event(own) | _weight(own) for own in result["events"]],
    }
    for heading, rows in sections.items():
        if rows:
            yield from ("", heading, *(f"  {line}" for line in table(rows)))
    yield ""
    if result["neighbours"]:
        yield f"Without all of these neighbours, it scores {result['scoreWithoutNeighbours']:.3g}."
    else:
        yield "No single neighbour raises the score."
    if result["sampled"]:
        yield "The scores without are estimates, from a sample of the events."
    yield from _incidents(result)
    yield from ("", "To see it in Browser:", *result["cypher"].splitlines())


def _by_incidents(result: Result) -> Iterator[str]:
    if (score := result["anomalyScore"]) is not None:
        yield f"{result['entityId']} has the anomaly score {score:.1f}."
    if not result["incidents"]:
        yield f"No incident involves {result['entityId']}."
        return
    yield from _incidents(result)
    yield from ("", "To see it in Browser:", *result["cypher"].splitlines())


def _incidents(result: Result) -> Iterator[str]:
    for incident in result.get("incidents", []):
        yield ""
        yield "Incident {incidentId} ({status}), {start} to {end}:".format(**incident)
        yield from (f"  {incident['entityId']} {reason}" for reason in incident["reasons"])
        for heading, key in (
            ("ATT&CK", "techniques"),
            ("Came from", "after"),
            ("Led to", "before"),
        ):
            if incident[key]:
                yield f"  {heading}: {', '.join(incident[key])}"


def _weight(evidence: Result) -> Result:
    if "effect" not in evidence:
        return {}
    return {"without": evidence["scoreWithout"], "log odds": f"{evidence['effect']:+.2f}"}


def _event(event: Result) -> Result:
    time = event["time"]
    shown = {
        name: f"{v:.15g}" if isinstance(v, float) else v for name, v in event["columns"].items()
    }
    return {
        "source": event["source"],
        "target": event["target"],
        "time": f"{time:.15g}" if isinstance(time, float) else time,
        "columns": ", ".join(f"{name} {value}" for name, value in list(shown.items())[:8]),
    }
