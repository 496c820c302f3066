"""Which events raise an alert. This is policy, and it never changes a score."""

from dataclasses import dataclass

import numpy as np

from gnn.evaluation.intervals import Figures, Resamples
from gnn.graph import Events, Graph
from gnn.support.arrays import Array, ranks

_DAYS_FOR_LEVEL = 7


class AlertFigures(Figures):
    """What the alerts would have caught among the test events. An undefined figure is None."""

    budget: int | None  # or else the model's threshold decides
    alerts: int
    alerts_per_day: float | None
    precision: float | None
    recall: float | None
    money_caught: float | None
    money_at_stake: float | None  # in all threats


@dataclass(frozen=True)
class Scored:
    """Events with their scores, as the policy sees them."""

    score: Array
    amount: Array | None
    day: Array  # in UTC. A step counts as a day, and events without times share one

    @staticmethod
    def of(graph: Graph, events: Events, score: Array) -> Scored:
        amount, time = graph.amounts(events), events.time
        day = np.zeros(len(events)) if time is None else time // (86_400 if graph.dated else 1)
        return Scored(score, None if amount is None else np.abs(amount), np.nan_to_num(day))

    @property
    def expected_loss(self) -> Array:
        return np.asarray(self.score * (np.nan if self.amount is None else self.amount))

    @property
    def priority(self) -> Array:
        """An event without an amount counts as one of a single unit."""
        return np.where(np.isnan(loss := self.expected_loss), self.score, loss)

    def alerts(self, threshold: float, budget: Array | int | None) -> Array:
        """Return which events reach the threshold or, with a budget, lead their day."""
        if budget is None:
            return self.score >= threshold
        order, place = np.lexsort((-self.priority, self.day)), np.empty(len(self.day))
        place[order] = np.arange(len(order)) - ranks(self.day[order])
        return np.asarray(place + 0.5 < budget)

    def level(self, is_alert: Array) -> float:
        """Return the priority that has lately filled a day's budget, for the service to use."""
        day, priority = self.day[is_alert], self.priority[is_alert]
        lowest = [priority[day == each].min() for each in np.unique(day)[-_DAYS_FOR_LEVEL:]]
        return float(np.median(lowest)) if lowest else np.inf


def judge_alerts(
    graph: Graph, rows: Array, truth: Array, score: Array, threshold: float, budget: int | None
) -> AlertFigures:
    """Apply the policy to the test `rows`, which get their share of each day's budget."""
    tested = Scored.of(graph, graph.events[rows], score)
    days, place, counts = np.unique(tested.day, return_inverse=True, return_counts=True)
    every_day = np.sort(Scored.of(graph, graph.events, score).day)
    share = counts / (every_day.searchsorted(days, "right") - every_day.searchsorted(days))
    is_alert = tested.alerts(threshold, None if budget is None else budget * share[place])
    is_threat = truth.astype(bool)

    def money(among: Array) -> float | None:
        return None if tested.amount is None else float(np.nansum(tested.amount[among]))

    resamples = Resamples(truth)
    return AlertFigures.estimated(
        {
            "precision": resamples.mean(is_threat, among=is_alert),
            "recall": resamples.mean(is_alert, among=is_threat),
        },
        budget=budget,
        alerts=is_alert.sum(),
        alerts_per_day=is_alert.sum() / share.sum() if graph.dated else None,
        money_caught=money(is_alert & is_threat),
        money_at_stake=money(is_threat),
    )
