"""A run's held-out figures with their intervals, in plain words and small tables."""

from collections.abc import Iterator, Mapping

from gnn.nodes.parts import DEEP
from gnn.options import FIGURES
from gnn.support.wording import counted, number
from graphwarden.cli.data_summaries import Result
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
_NODE_FIGURES = {"auprc": "AUPRC", "rocAuc": "ROC-AUC"} | {
    f"classes.{kind}.{key}": f"{kind} {heading}"
    for kind in ("threat", "benign")
    for key, heading in (("precision", "P"), ("recall", "R"), ("f1", "F1"))
}
_NODE_TESTS = {
    "cross-validation": "Labels are few, so each of the {:,} was tested by a model of the others.",
    "random": "Tested on a random fifth of the labelled entities ({:,}).",
    "time": "Tested on the latest fifth of the labelled entities ({:,}).",
    "label time": "Back-tested on the labels that became known last ({:,}), from earlier events "
    "and labels only.",
}


def evaluation(task: str, metrics: Result) -> Iterator[str]:
    if kind := metrics.get("kind"):
        yield f":{kind}, judged by its own labels:"
    is_in_full = "intervals" in metrics  # an earlier version's run has fewer figures
    yield from _TASKS[task](metrics) if is_in_full else [headline(metrics)]
    yield from warnings(metrics)


def headline(metrics: Result) -> str:
    """Return the run's main figure, beside that of the best baseline."""
    key = metrics["headline"]
    if metrics[key] is None:
        return "not evaluated, as there are too few labels."
    text = f"{FIGURES[key]} {metrics[key]:.3f}"
    if interval := metrics.get("intervals", {}).get(key):
        text += " (90% interval {:.3f}-{:.3f})".format(*interval)
    rivals = {name: own[key] for name, own in metrics["baselines"].items() if own[key] is not None}
    best = max(rivals, key=rivals.__getitem__, default=None)
    return f"{text}." if best is None else f"{text}, against {rivals[best]:.3f} for {best}."


def warnings(metrics: Result) -> Iterator[str]:
    """Yield the reasons to doubt a model."""
    if not metrics.get("beatsChance", True):
        yield "These labels do not show that the model beats chance. They may be few, or hard."
    figure = FIGURES[metrics["headline"]]
    for name in metrics.get("winningBaselines", []):
        yield f"A baseline wins here: {name} has the higher {figure}, by more than chance explains."
    if columns := ", ".join(map(repr, metrics.get("giveaways", []))):
        yield f"One column alone predicts the label almost perfectly: {columns}."
        yield "If it is filled in after the fact, these figures are false: --ignore it."


def _with_interval(figures: Result, key: str, form: str = ".3f") -> str:
    """A key such as `classes.threat.f1` reaches into the figures."""
    value, interval = _looked_up(figures, key)
    return f"{value:{form}} ({'-'.join(format(end, form) for end in interval or ())})"


def _looked_up(figures: Result, key: str) -> tuple[float | None, list[float] | None]:
    name, _, rest = key.partition(".")
    if name == "classes":
        kind, figure = rest.split(".")
        return _looked_up(figures[name][kind], figure)
    return figures[name][rest] if rest else figures[name], figures["intervals"].get(key)


def _table(
    models: Mapping[str, Result], headings: Mapping[str, str], first: str = "model", places: int = 3
) -> Iterator[str]:
    """Yield a row for each model, and under it one with the intervals."""

    def short(end: float) -> str:
        return f"{end:.{places}f}".removeprefix("0")

    rows: list[Result] = []
    for name, figures in models.items():
        found = {heading: _looked_up(figures, key) for key, heading in headings.items()}
        rows.append({first: name} | {heading: value for heading, (value, _) in found.items()})
        spans = {heading: "-".join(map(short, ends or ())) for heading, (_, ends) in found.items()}
        rows.append({first: "  90% interval"} | spans)
    return table(rows, places)


def _node_evaluation(metrics: Result) -> Iterator[str]:
    split, shares = metrics["split"], metrics["shares"]
    yield _NODE_TESTS[split].format(metrics["examples"]["test"])
    if split == "random":
        yield f"{_FLATTERS} For a back-test, give the entities --label-time."
    if split == "cross-validation":
        yield f"{_FLATTERS} A back-test takes --label-time, and more labels."
    if share := metrics["labelledShare"]:
        yield "Too few entities are known to be benign, so unlabelled ones stood in for them."
        yield "A hidden threat then counts as a false alarm: precision and AUPRC read too low."
        yield f"threatScore allows for them: roughly {share:.0%} of the threats have a label."
        yield "If threats do not stand out clearly, more have, and the scores read too high."
    yield from _table({"Graphwarden": metrics} | metrics["baselines"], _NODE_FIGURES)
    yield f"P is precision and R is recall, at the threshold {metrics['threshold']:.2f}."
    if not share:
        yield "Where threats are rarer than among these labels, AUPRC and precision are lower."
    if tops := [
        f"top {int(top):,}: {_with_interval(metrics, f'precisionAt.{top}', '.2f')}"
        for top in metrics["precisionAt"]
    ]:
        yield f"Precision among the {', '.join(tops)}."
    false_alarms = _with_interval(metrics, "falseAlarmRate", ".2%")
    yield f"False alarms: {false_alarms} of the benign. {_level(metrics)}"
    yield f"Expected calibration error: {_with_interval(metrics, 'calibrationError')}."
    if metrics["typeAccuracy"] is not None:
        accuracy = _with_interval(metrics, "typeAccuracy", ".0%")
        yield f"predictedType is right for {accuracy} of the threats."
    yield from table(
        [
            {"part": name, "share": f"{shares[name]:.0%}"}
            | {"AUPRC alone": _with_interval(figures, "auprc")}
            for name, figures in metrics["parts"].items()
        ]
    )
    if metrics["pretrained"]:
        yield "GraphSAGE first learned the graph without labels, which validated better."
    if shares.get(DEEP):
        yield "The deep network reads the whole graph: `serve` renews it only when it reads again."
    if groups := metrics["coldStart"]:
        yield f"Logistic regression validated better, and is used, for: {', '.join(groups)}."
    if split == "cross-validation":
        yield "More labels would help. `report to_review` lists those that would teach most."


def _level(metrics: Result) -> str:
    mean, share = (number(100 * metrics[key]) for key in ("meanScore", "threatShare"))
    estimated = "an estimated " if metrics.get("labelledShare") else ""
    return f"The mean score is {mean}%, where {estimated}{share}% are threats."


def _event_evaluation(metrics: Result) -> Iterator[str]:
    share = "the latest fifth" if metrics["split"] == "time" else "a random 30%"
    yield f"Tested on {share} of the labelled events ({metrics['examples']['test']:,})."
    yield from [_FLATTERS] * (metrics["split"] == "random") + metrics["notes"]
    yield f"Context that validated: {', and '.join(metrics['context']) or 'none'}."
    types = metrics["confusion"]["types"]
    headings = _EVENT_FIGURES | (_TYPE_FIGURES if len(types) > 2 else {})
    models = {
        f"Graphwarden ({metrics['networkShare']:.0%} gated network)": metrics,
        **{f"  {name} alone": figures for name, figures in metrics["parts"].items()},
        **metrics["baselines"],
    }
    yield from _table(models, headings, places=4)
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
        precision, recall = (_with_interval(alerts, key, ".0%") for key in ("precision", "recall"))
        text += f". Precision {precision}, recall {recall}"
    if at_stake := alerts["moneyAtStake"]:
        caught = alerts["moneyCaught"]
        text += f". Money caught: {number(caught)} of {number(at_stake)} ({caught / at_stake:.0%})"
    return f"{text}."


def _anomaly_evaluation(metrics: Result) -> Iterator[str]:
    yield f"Detector: {metrics['detector']}."
    for unit, count in metrics["judged"].items():
        yield f"The labels only evaluate: {count:,} {unit} have one."
        headings = {"rocAuc": "ROC-AUC", "auprc": "AUPRC"}
        headings |= {f"roc.{rate}": f"{float(rate) * 100:g}%" for rate in metrics["roc"]}
        yield from _table({"Graphwarden": metrics} | metrics["baselines"], headings)
        yield "The last columns are the ROC curve: the recall at each false alarm rate."


def _link_evaluation(metrics: Result) -> Iterator[str]:
    examples = metrics["examples"]
    links = f"{examples['newLinks']:,} new links from {examples['sources']:,} sources"
    if metrics["split"] == "time":
        yield f"The horizon is {metrics['horizon']}. Back-tested on the last such period: {links}."
    else:
        yield f"The events have no times, so this finds missing links. Tested on hiding {links}."
    if metrics["withNewcomers"]:
        yield "Known entities rarely gain links here, so first-time sources count too."
    yield from _table({"Graphwarden": metrics} | metrics["baselines"], {"recallAt10": "recall@10"})
    if metrics["split"] == "time":
        expected, found = metrics["hits"].values()
        yield f"In a sample, the scores promised {expected:.0f} hits, and {found:,} came."
    for key, first, headings in _LINK_TABLES:
        if rows := metrics.get(key):
            yield ""
            yield from _table(rows, headings, first)
    risk = metrics.get("risk", {})
    if risk:
        promised, came = (risk["Graphwarden"][key] for key in ("expected", "found"))
        yield f"forecastRisk promised {promised:,.0f} entities in attacks, and {came:,.0f} were."
    if metrics.get("riskHasUndatedLabels"):
        yield "Labels without a date count as known from the start, which flatters forecastRisk."
    for name in metrics.get("winningRiskBaselines", []):
        yield f"A baseline wins on forecastRisk: {name}."


_TASKS = {
    "nodes": _node_evaluation,
    "events": _event_evaluation,
    "anomalies": _anomaly_evaluation,
    "links": _link_evaluation,
}
