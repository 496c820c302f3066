"""A model's section: what was measured on held-out data, and how it compares with baselines."""

from collections.abc import Iterator
from dataclasses import dataclass

from gnn.options import FIGURES
from gnn.support.wording import number
from graphwarden.analysts.page import charts, wording
from graphwarden.analysts.page.charts import Chart
from graphwarden.analysts.page.figures import (
    Confusion,
    Result,
    chance_level,
    compared_results,
    confusion_of,
)
from graphwarden.analysts.page.runs import Metrics, Run

_MEASURES = {
    "auprc": "the area under the precision-recall curve",
    "macroF1": "the mean of the F1 for threats and the F1 for benign events",
    "rocAuc": "the chance that a threat scores higher than a benign case",
    "recallAt10": "the share of a source's new links that were among its ten forecasts",
}
_FLATTERS = "A random split flatters: expect less on threats that appear later."
_SPLITS = {
    "time": "These were the latest, and the model had not seen them.",
    "label time": "Their labels became known last, and the model had not seen them.",
    "random": f"They were held out at random. {_FLATTERS}",
    "cross-validation": f"Each was tested by a model of the others. {_FLATTERS}",
}
_UNLABELLED_AS_BENIGN = (
    "Unlabelled entities counted as benign, and their number may be scaled up from a sample. "
    "Hidden threats among them count as false alarms, which lowers the figures and curves."
)


@dataclass(frozen=True)
class Evidence:
    title: str
    section: str  # its anchor in the page
    facts: dict[str, str]  # by heading
    warnings: list[str]
    measure: str
    results: list[Result]
    comparison: Chart | None
    confusion: Confusion | None
    charts: list[Chart]


def evidence_of(run: Run) -> Iterator[Evidence]:
    """Yield the run's section, or one for each kind of entity that has a model of its own."""
    for place, metrics in enumerate([run.metrics, *run.metrics.get("otherKinds", [])], 1):
        kind = f" ({metrics['kind']})" if metrics.get("kind") else ""
        measure, results = FIGURES[metrics["headline"]], compared_results(metrics)
        chance = chance_level(metrics)
        points = run.charts if metrics is run.metrics else {}  # only the first kind's are stored
        yield Evidence(
            title=wording.MODEL_NAMES[run.task] + kind,
            section=f"model-{run.task}-{place}",
            facts=_facts(run, metrics, results),
            warnings=list(_warnings(metrics, results)),
            measure=measure,
            results=results,
            comparison=charts.comparison(measure, results, chance) if results else None,
            confusion=confusion_of(metrics),
            charts=[*charts.held_out(points), *charts.learning(metrics.get("curves", {}))],
        )


def _facts(run: Run, metrics: Metrics, results: list[Result]) -> dict[str, str]:
    origin = f"{run.run_id}, started {wording.time(run.started_at)} UTC."
    if run.copied_from:
        origin += (
            f" It was trained on the dataset {run.copied_from}, and these figures are of that."
        )
    facts = {
        "Measure": _measure(metrics, results),
        "Tested on": _test_set(run.task, metrics),
        "Threshold": _threshold(run.task, metrics),
        "Counts": _counts(metrics),
        "Baselines": _standing(metrics, results),
        "Run": origin,
    }
    return {heading: text for heading, text in facts.items() if text}


def _measure(metrics: Metrics, results: list[Result]) -> str:
    if not results:
        return "None. Without labels to test it on, its accuracy is unknown."
    own, headline = results[0], metrics["headline"]
    text = f"{FIGURES[headline]}, {_MEASURES[headline]}: {own.value:.3f}"
    if own.interval:
        text += f" (90% interval {own.written_interval})"
    if (chance := chance_level(metrics)) is not None:
        text += f". Guessing would give about {chance:.3f}"
    return f"{text}."


def _test_set(task: str, metrics: Metrics) -> str:
    if task == "anomalies":
        return " ".join(
            f"{total:,} labelled {unit}. It does not learn from labels."
            for unit, total in metrics.get("judged", {}).items()
        )
    examples = metrics["examples"]
    if task == "links":
        links = wording.count(examples["newLinks"], "new link")
        when = "in the latest period" if metrics["split"] == "time" else "hidden at random"
        return f"{links} from {wording.count(examples['sources'], 'source')}, {when}."
    sentences = [
        wording.count(examples["test"], "entity" if task == "nodes" else "event") + ".",
        _SPLITS.get(metrics["split"], ""),
        _UNLABELLED_AS_BENIGN if metrics.get("labelledShare") else "",
        *metrics.get("notes", []),
    ]
    return " ".join(filter(None, sentences))


def _threshold(task: str, metrics: Metrics) -> str:
    if task == "anomalies":
        return "None on the score, which only ranks. Each signal has its own level for an incident."
    if task == "links":
        return "None. Each source's ten best forecasts count."
    text = f"A threat score of {number(100 * metrics['threshold'])}% or more counts as an alarm."
    if (budget := metrics.get("alerts", {}).get("budget")) is not None:
        text += f" A budget of {budget:,} a day decided which events to queue."
    return text


def _counts(metrics: Metrics) -> str:
    if confusion := confusion_of(metrics):
        return (
            f"It caught {confusion.caught:,} of {wording.count(confusion.threats, 'threat')}, with "
            f"{wording.count(confusion.false_alarms, 'false alarm')} among "
            f"{wording.count(confusion.benign, 'benign case')}."
        )
    if metrics.get("split") == "time" and (hits := metrics.get("hits")):
        promised = wording.count(round(hits["expected"]), "link")
        return f"In a sample, the scores promised {promised}, and {hits['found']:,} came."
    return ""


def _standing(metrics: Metrics, results: list[Result]) -> str:
    """Compare the model with the best baseline."""
    baselines = [result for result in results if result.role == "baseline"]
    if not baselines:
        return ""
    own, best = results[0], max(baselines, key=lambda result: result.value)
    figures = f"{best.value:.3f} against Graphwarden's {own.value:.3f}"
    if best.value < own.value:
        return f"The best of them is {best.name}, with {figures}."
    if best.value == own.value and best.name not in metrics.get("winningBaselines", []):
        return f"A baseline does as well: {best.name}, with {figures}."
    if "winningBaselines" not in metrics:
        certainty = "This run did not record whether chance could explain the gap."
    elif best.name in metrics["winningBaselines"]:
        certainty = "The gap is more than chance explains."
    else:
        certainty = "The gap is small enough to be chance."
    return f"A baseline wins: {best.name}, with {figures}. {certainty}"


def _warnings(metrics: Metrics, results: list[Result]) -> Iterator[str]:
    """Yield the reasons not to trust the model, which the summary repeats."""
    if not results:
        return
    own, chance = results[0], chance_level(metrics)
    if chance is not None and own.value <= chance:
        yield f"It does no better than chance: {own.value:.3f} against {chance:.3f}."
    elif not metrics.get("beatsChance", True):
        yield "The labels do not show that it beats chance."
    ahead = [
        rival.name for rival in results if rival.role == "baseline" and rival.value > own.value
    ]
    if winners := metrics.get("winningBaselines"):
        yield f"A baseline wins: {', '.join(winners)}."
    elif ahead:
        yield f"A baseline wins, perhaps by chance: {', '.join(ahead)}."
    if winners := metrics.get("winningRiskBaselines", []):
        yield f"On the chance of being in an attack, a baseline wins: {', '.join(winners)}."
    if giveaways := ", ".join(metrics.get("giveaways", [])):
        yield (
            f"One column alone predicts the label almost perfectly: {giveaways}. "
            "If it is filled in after the fact, the figures are false."
        )
