"""The results of `train` and `predict`, in plain words and small tables."""

from collections.abc import Iterable, Iterator

from gnn.options import FIGURES
from gnn.support.wording import counted, number
from graphwarden.cli.data_summaries import Result, title
from graphwarden.cli.terminal import table

_FLATTERS = "A random split flatters: expect less on threats that appear later."
_EVENT_FIGURES = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "macroF1": "macro-F1",
    "auprc": "AUPRC",
    "falseAlarmRate": "false alarms",
}
_TYPE_FIGURES = {"typeMacroF1": "types: macro-F1", "typeWeightedF1": "weighted F1"}
_LINK_TABLES = [
    ("byType", "by type", {"links": "links", "recallAt10": "recall@10"}),
    (
        "nextEvent",
        "each event's target",
        {
            "rankedEvents": "events ranked",
            "mrr": "MRR",
            "averagePrecision": "AP, random",
            "historicalPrecision": "AP, historical",
        },
    ),
    ("risk", "who is in an attack", {"auprc": "AUPRC"}),
]
_NODE_TESTS = {
    "random": "Tested on a random fifth of the labelled entities ({:,}).",
    "time": "Tested on the latest fifth of the labelled entities ({:,}).",
    "label time": "Back-tested on the labels that became known last ({:,}), from earlier events "
    "and labels only.",
}


def trained(result: Result) -> Iterator[str]:
    if result["status"] == "skipped":
        yield f"Skipped `train {result['task']}`. {result['reason']}"
        return
    metrics = result["metrics"]
    yield _heading(result)
    for own in (metrics, *metrics.get("otherKinds", [])):
        yield from _evaluation(result["task"], own)
        yield ""
    for kind, reason in metrics.get("unscoredKinds", {}).items():
        yield f"  :{kind} gets no score. {reason}"
    yield from _held(result) if result["status"] == "held" else _published(result)


def _evaluation(task: str, metrics: Result) -> Iterator[str]:
    if kind := metrics.get("kind"):
        yield f"  :{kind}, judged by its own labels:"
    yield from _indented(_TASKS[task][0](metrics))
    figure = metrics["headline"]
    for name, baseline in metrics["baselines"].items():
        if baseline[figure] > metrics[figure] + 5e-5:
            yield f"  A baseline wins here: {name} has the higher {FIGURES[figure]}."
    if columns := ", ".join(map(repr, metrics.get("giveaways", []))):
        yield f"  One column alone predicts the label almost perfectly: {columns}."
        yield "  If it is filled in after the fact, these figures are false: --ignore it."


def _held(result: Result) -> Iterator[str]:
    yield f"  Held back, and not published. {result['reason']}"
    if result["inUse"]:
        yield f"  The model of run {result['inUse']} stays in use."
    yield f"  To publish it all the same: `predict --run {result['runId']}`, or train with --force."
    if rescored := result.get("rescored"):
        yield from predicted([rescored])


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
    yield f"  {verb} {_TASKS[result['task']][1](result)}"
    yield from _indented(table(result["top"]))
    if result["task"] == "anomalies":
        yield from _indented(_anomaly_omissions(result))
    for reason, count in result.get("unflagged", {}).items():
        yield f"  Not flagged despite a high score, as {reason}: {count:,}."


def _compared(metrics: Result, network: str) -> dict[str, Result]:
    return {
        f"Graphwarden ({metrics['networkShare']:.0%} {network})": metrics,
        **{f"  {name} alone": figures for name, figures in metrics["parts"].items()},
        **metrics["baselines"],
    }


def _node_evaluation(metrics: Result) -> Iterator[str]:
    yield _NODE_TESTS[metrics["split"]].format(metrics["examples"]["test"])
    if metrics["split"] == "random":
        yield f"{_FLATTERS} For a back-test, give the entities --label-time."
    if share := metrics["labelledShare"]:
        yield "Too few entities are known to be benign, so unlabelled ones stood in for them."
        yield "A hidden threat then counts as a false alarm: precision and AUPRC read too low."
        yield f"threatScore allows for them: roughly {share:.0%} of the threats have a label."
        yield "If threats do not stand out clearly, more have, and the scores read too high."
    yield from table(
        [
            {"model": name, "AUPRC": figures["auprc"], "ROC-AUC": figures["rocAuc"]}
            | {
                f"{kind} {heading}": figures["classes"][kind][key]
                for kind in ("threat", "benign")
                for key, heading in (("precision", "P"), ("recall", "R"), ("f1", "F1"))
            }
            for name, figures in _compared(metrics, "GraphSAGE").items()
        ]
    )
    yield f"P is precision and R is recall, at the threshold {metrics['threshold']:.2f}."
    if tops := [f"top {int(top):,}: {p:.2f}" for top, p in metrics["precisionAt"].items()]:
        yield f"Precision among the {', '.join(tops)}."
    yield f"False alarms: {metrics['falseAlarmRate']:.2%} of the benign. {_level(metrics)}"
    yield f"Expected calibration error: {metrics['calibrationError']:.3f}."
    if groups := metrics["coldStart"]:
        yield f"Logistic regression validated better, and is used, for: {', '.join(groups)}."
    if metrics["typeAccuracy"] is not None:
        yield f"predictedType is right for {metrics['typeAccuracy']:.0%} of the threats."


def _level(metrics: Result) -> str:
    mean, share = (number(100 * metrics[key]) for key in ("meanScore", "threatShare"))
    estimated = "an estimated " if metrics.get("labelledShare") else ""
    return f"The mean score is {mean}%, where {estimated}{share}% are threats."


def _node_predictions(result: Result) -> str:
    lowest = f" ({result['lowestFlagged']:.2f} and above)" if result["flagged"] else ""
    return (
        f"threatScore{' and threatEmbedding' * result['embeddings']} for {result['scored']:,} "
        f"entities, and :Flagged for {result['flagged']:,} of the {result['undecided']:,} without "
        f"a label{lowest}.{' The highest:' if result['top'] else ''}"
    )


def _event_evaluation(metrics: Result) -> Iterator[str]:
    share = "the latest fifth" if metrics["split"] == "time" else "a random 30%"
    yield f"Tested on {share} of the labelled events ({metrics['examples']['test']:,})."
    yield from [_FLATTERS] * (metrics["split"] == "random") + metrics["notes"]
    yield f"Context that validated: {', and '.join(metrics['context']) or 'none'}."
    types = metrics["confusion"]["types"]
    headings = _EVENT_FIGURES | (_TYPE_FIGURES if len(types) > 2 else {})
    yield from table(
        [
            {"model": name} | {heading: figures[key] for key, heading in headings.items()}
            for name, figures in _compared(metrics, "gated network").items()
        ],
        decimals=4,
    )
    yield _level(metrics)
    yield _alerts(metrics["alerts"])
    yield ""
    yield from table(
        [
            {"true type": f"{number} {name}"} | {f"as {n}": count for n, count in enumerate(row, 1)}
            for number, (name, row) in enumerate(
                zip(types, metrics["confusion"]["counts"], strict=True), 1
            )
        ]
    )
    curve = metrics["curves"]["gated network"]
    yield ""
    yield "The network's loss after each pass:"
    yield f"  training   {' '.join(f'{loss:.4f}' for loss in curve['loss'])}"
    yield f"  validation {' '.join(f'{-figure:.4f}' for figure in curve['validation'])}"


def _alerts(alerts: Result) -> str:
    budget, per_day = alerts["budget"], alerts["alertsPerDay"]
    policy = "Without --budget" if budget is None else f"With a budget of {budget:,} a day"
    text = f"{policy}: {counted('{alert}', alerts['alerts'])} among the test events"
    if budget is None and per_day is not None:
        text += f", or {number(per_day)} a day"
    if alerts["precision"] is not None and alerts["recall"] is not None:
        text += f". Precision {alerts['precision']:.0%}, recall {alerts['recall']:.0%}"
    if at_stake := alerts["moneyAtStake"]:
        caught = alerts["moneyCaught"]
        text += f". Money caught: {number(caught)} of {number(at_stake)} ({caught / at_stake:.0%})"
    return f"{text}."


def _event_predictions(result: Result) -> str:
    queue = " `report top_events` lists these. Their main sources:"
    return (
        f"threatScore and predictedType for {result['scored']:,} events ({result['written']:,} new "
        f"or changed). {result['threats']:,} are threats, {result['unlabelledThreats']:,} of them "
        f"undecided.{queue if result['top'] else ''}"
    )


def _anomaly_evaluation(metrics: Result) -> Iterator[str]:
    yield f"Detector: {metrics['detector']}."
    for unit, count in metrics["judged"].items():
        yield f"The labels only evaluate: {count:,} {unit} have one."
        yield from table(
            [
                {"model": name, "ROC-AUC": figures["rocAuc"], "AUPRC": figures["auprc"]}
                | {f"{float(rate) * 100:g}%": found for rate, found in figures["roc"].items()}
                for name, figures in ({"Graphwarden": metrics} | metrics["baselines"]).items()
            ]
        )
        yield "The last columns are the ROC curve: the recall at each false alarm rate."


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
    for role, signals in result["lackingRoles"].items():
        yield (
            f"No column has the role {role}, so these signals lack it: {', '.join(signals)}. "
            f"Name one with `load` or `attach`: --role {role}=C."
        )
    if result["unusedEvidence"]:
        yield "Columns have roles now that this model does not read. Run `train anomalies`."


def _link_evaluation(metrics: Result) -> Iterator[str]:
    examples = metrics["examples"]
    links = f"{examples['newLinks']:,} new links from {examples['sources']:,} sources"
    if metrics["split"] == "time":
        yield f"The horizon is {metrics['horizon']}. Back-tested on the last such period: {links}."
    else:
        yield f"The events have no times, so this finds missing links. Tested on hiding {links}."
    if metrics["withNewcomers"]:
        yield "Known entities rarely gain links here, so first-time sources count too."
    models = {"Graphwarden": metrics} | metrics["baselines"]
    yield from table([{"model": name, "recall@10": m["recallAt10"]} for name, m in models.items()])
    if metrics["split"] == "time":
        expected, found = metrics["hits"].values()
        yield f"In a sample, the scores promised {expected:.0f} hits, and {found:,} came."
    for key, first, headings in _LINK_TABLES:
        if rows := metrics.get(key):
            yield ""
            yield from table(
                [
                    {first: name} | {heading: row[figure] for figure, heading in headings.items()}
                    for name, row in rows.items()
                ]
            )
    risk = metrics.get("risk", {})
    if risk:
        promised, came = (risk["Graphwarden"][key] for key in ("expected", "found"))
        yield f"forecastRisk promised {promised:,.0f} entities in attacks, and {came:,.0f} were."
    if metrics.get("riskHasUndatedLabels"):
        yield "Labels without a date count as known from the start, which flatters forecastRisk."
    for name in (name for name in risk if risk[name]["auprc"] > risk["Graphwarden"]["auprc"]):
        yield f"A baseline wins on forecastRisk: {name}."


def _link_predictions(result: Result) -> str:
    risk = ", and forecastRisk on entities" * result["forecastRisk"]
    return f"{result['links']:,} PREDICTED_LINK{risk}.{' First:' if result['top'] else ''}"


_TASKS = {
    "nodes": (_node_evaluation, _node_predictions),
    "events": (_event_evaluation, _event_predictions),
    "anomalies": (_anomaly_evaluation, _anomaly_predictions),
    "links": (_link_evaluation, _link_predictions),
}


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}".rstrip() for line in lines)
