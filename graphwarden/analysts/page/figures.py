"""Reading the held-out figures of a run, whichever release stored it."""

from dataclasses import dataclass
from typing import Literal

from cypher.labels import BENIGN
from graphwarden.analysts.page.runs import Metrics

type Role = Literal["model", "part", "baseline"]


@dataclass(frozen=True)
class Result:
    """The headline figure of the model, of one of its parts, or of a baseline."""

    name: str
    role: Role
    value: float  # as it is written, so that a gap which no reader could see is no win
    interval: list[float] | None

    @property
    def written_interval(self) -> str:
        return "{:.3f} to {:.3f}".format(*self.interval) if self.interval else ""


@dataclass(frozen=True)
class Confusion:
    types: list[str]
    counts: list[list[int]]  # by true type, then by predicted type

    def _total(self, *, is_threat: bool, is_alarm: bool) -> int:
        return sum(
            count
            for true, row in zip(self.types, self.counts, strict=True)
            for predicted, count in zip(self.types, row, strict=True)
            if (true != BENIGN, predicted != BENIGN) == (is_threat, is_alarm)
        )

    @property
    def caught(self) -> int:
        return self._total(is_threat=True, is_alarm=True)

    @property
    def false_alarms(self) -> int:
        return self._total(is_threat=False, is_alarm=True)

    @property
    def threats(self) -> int:
        return self.caught + self._total(is_threat=True, is_alarm=False)

    @property
    def benign(self) -> int:
        return self.false_alarms + self._total(is_threat=False, is_alarm=False)


def compared_results(metrics: Metrics) -> list[Result]:
    """Return the model's result first. Without labels to judge it by, there are none."""
    headline = metrics["headline"]
    if metrics.get(headline) is None:
        return []
    entrants: list[tuple[str, Role, Metrics]] = [("Graphwarden", "model", metrics)]
    entrants += [(f"{name} alone", "part", own) for name, own in metrics.get("parts", {}).items()]
    entrants += [(name, "baseline", own) for name, own in metrics["baselines"].items()]
    return [
        Result(name, role, round(own[headline], 3), own.get("intervals", {}).get(headline))
        for name, role, own in entrants
        if own.get(headline) is not None
    ]


def confusion_of(metrics: Metrics) -> Confusion | None:
    """A model of events stores its matrix. That of entities follows from each class's recall."""
    if stored := metrics.get("confusion"):
        return Confusion(stored["types"], stored["counts"])
    if "classes" not in metrics:
        return None
    benign, threat = (metrics["classes"][name] for name in (BENIGN, "threat"))
    cleared, caught = (round(own["recall"] * own["support"]) for own in (benign, threat))
    counts = [[cleared, benign["support"] - cleared], [threat["support"] - caught, caught]]
    return Confusion([BENIGN, "threat"], counts)


def chance_level(metrics: Metrics) -> float | None:
    """Return the headline figure that random guesses would reach, where that is known."""
    if metrics["headline"] == "rocAuc":
        return 0.5
    confusion = confusion_of(metrics)
    if confusion is None:
        return metrics.get("chance") or None
    if not (confusion.threats and confusion.benign):
        return None
    if metrics["headline"] == "macroF1":
        return 0.5  # guessing each class as often as it occurs
    return confusion.threats / (confusion.threats + confusion.benign)
