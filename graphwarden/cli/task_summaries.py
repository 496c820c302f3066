"""The results of `train` and `predict`, in plain words and small tables."""

from collections.abc import Iterable, Iterator

from gnn.support.wording import counted, number
from graphwarden.cli.data_summaries import Result, title
from graphwarden.cli.evaluations import evaluation
from graphwarden.cli.terminal import table


def trained(result: Result) -> Iterator[str]:
    if result["status"] == "skipped":
        yield f"Skipped `train {result['task']}`. {result['reason']}"
        return
    metrics = result["metrics"]
    yield _heading(result)
    for own in (metrics, *metrics.get("otherKinds", [])):
        yield from _indented(evaluation(result["task"], own))
        yield ""
    for kind, reason in metrics.get("unscoredKinds", {}).items():
        yield f"  :{kind} gets no score. {reason}"
    yield from held(result) if result["status"] == "held" else _published(result)
    if rescored := result.get("rescored"):
        yield from predicted([rescored])


def held(result: Result) -> Iterator[str]:
    yield f"  Held back, and not published. {result['reason']}"
    if result["inUse"]:
        yield f"  The model of run {result['inUse']} stays in use."
    yield f"  To publish it all the same: `predict --run {result['runId']}`, or train with --force."


def predicted(results: list[Result]) -> Iterator[str]:
    for result in results:
        if result["status"] == "skipped":
            yield f"Skipped the {result['task']} model. {result['reason']}"
            continue
        origin = result["trainedOn"]
        yield _heading(result) + f", trained on {origin!r}" * (origin != result["dataset"])
        yield from _published(result)
        yield from _indented(_drift(result))


def _drift(result: Result) -> Iterator[str]:
    def shown(value: float | str | None) -> str:
        return (
            "missing" if value is None else repr(value) if isinstance(value, str) else number(value)
        )

    for own in result["drifted"]:
        what = "The scores have" if own["column"] is None else f"Column {own['column']!r} has"
        change = f": typically {shown(own['was'])} in training, and {shown(own['now'])} now"
        yield f"{what} drifted (index {own['psi']:.2f}){change * (own['was'] != own['now'])}."
    if result["drifted"]:
        yield f"New since the last scoring: {counted('{event}', result['newEvents'])}."
        yield "These predictions may be wrong. Check the input and, if it is right, train again."


def _heading(result: Result) -> str:
    processes = f" in {count} processes" if (count := result.get("processes", 1)) > 1 else ""
    return (
        f"{title(result)}: {result['task']}, run {result['runId']} on {result['device']}{processes}"
    )


def _published(result: Result) -> Iterator[str]:
    verb = "Published" if result["status"] == "published" else "Did not publish"
    yield f"  {verb} {_PREDICTIONS[result['task']](result)}"
    yield from _indented(table(result["top"]))
    if result["task"] == "anomalies":
        yield from _indented(_anomaly_omissions(result))
    for reason, count in result.get("unflagged", {}).items():
        yield f"  Not flagged despite a high score, as {reason}: {count:,}."


def _node_predictions(result: Result) -> str:
    lowest = f" ({result['lowestFlagged']:.2f} and above)" if result["flagged"] else ""
    return (
        f"threatScore{' and threatEmbedding' * result['embeddings']} for {result['scored']:,} "
        f"entities, and :Flagged for {result['flagged']:,} of the {result['undecided']:,} without "
        f"a label{lowest}.{' The highest:' if result['top'] else ''}"
    )


def _event_predictions(result: Result) -> str:
    queue = " `report top_events` lists these. Their main sources:"
    return (
        f"threatScore and predictedType for {result['scored']:,} events ({result['written']:,} new "
        f"or changed). {result['threats']:,} are threats, {result['unlabelledThreats']:,} of them "
        f"undecided.{queue if result['top'] else ''}"
    )


def _anomaly_predictions(result: Result) -> str:
    return (
        f"anomalyScore for {result['scored']:,} entities, {result['newIncidents']:,} new "
        f"incidents and {result['earlierIncidents']:,} earlier ones. Window: {result['window']}. "
        f"Internal: {result['internal']}."
    )


def _anomaly_omissions(result: Result) -> Iterator[str]:
    if count := result["chained"]:
        yield f"{count:,} incidents are steps of an attack, which `report attacks` tells in order."
    if count := result["allowedIncidents"]:
        yield f"Dismissed, as the allow-list covers them now: {counted('{incident}', count)}."
    if count := result["overBudget"]:
        yield (
            f"Over the budget, and not published: {counted('{incident}', count)}. "
            f"`train anomalies --budget {result['budgetForAll']}` publishes all."
        )
    yield from lacking_roles(result)
    if result["unusedEvidence"]:
        yield "Columns have roles now that this model does not read. Run `train anomalies`."


def lacking_roles(result: Result) -> Iterator[str]:
    for role, signals in result["lackingRoles"].items():
        yield (
            f"No column has the role {role}, so these signals lack it: {', '.join(signals)}. "
            f"Name one with `load` or `attach`: --role {role}=C."
        )


def _link_predictions(result: Result) -> str:
    risk = ", and forecastRisk on entities" * result["forecastRisk"]
    return f"{result['links']:,} PREDICTED_LINK{risk}.{' First:' if result['top'] else ''}"


_PREDICTIONS = {
    "nodes": _node_predictions,
    "events": _event_predictions,
    "anomalies": _anomaly_predictions,
    "links": _link_predictions,
}


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}".rstrip() for line in lines)
