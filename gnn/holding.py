"""Deciding whether a newly trained model is held back, instead of replacing the published one."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cypher.errors import UnsupportedTaskError
from gnn.acceptance import CLEARLY, POSSIBLY, Figure, links_beat_chance
from gnn.graph import Array, Graph
from gnn.model import Model, Trained, Unseen

log = logging.getLogger("graphwarden")

_LEAST_PER_CLASS = 5
_FEW_NEW_LABELS = 0.1  # of all labels


@dataclass(frozen=True)
class Rival:
    """The published model, and how to run its task on the graph as it is now."""

    model: Model
    report: dict[str, Any]
    unseen: Callable[[], Unseen | None]
    train: Callable[[Graph], Model]
    score: Callable[[Model, Graph], Array]


def reason_to_hold(trained: Trained, rival: Rival | None) -> str | None:
    report = trained.metrics
    if trained.model.task == "links":
        # Where every source soon meets everyone, no forecast can beat chance.
        if rival and links_beat_chance(rival.report) and not links_beat_chance(report):
            return (
                f"It is no better than chance: its recall@10 is {report['recallAt10']:.3f}, and "
                f"a random choice would have {report['chance']:.3f}."
            )
        return None
    if not trained.beats_chance:
        return "It is no better than chance on the held-out labels."
    return _worse_than(rival, report) if rival else None


def _worse_than(rival: Rival, report: dict[str, Any]) -> str | None:
    """The published model has learned most of today's test labels, so they cannot judge it.

    A lower held-out figure is only a hint too: the threats may have become harder to find.
    """
    pairs = _recorded_figures(report, rival.report)
    if not any(new.is_worse_than(old, POSSIBLY) for new, old in pairs):
        return None
    if (unseen := rival.unseen()) is None:
        return None
    if np.bincount(unseen.truth, minlength=2).min() >= _LEAST_PER_CLASS:
        return _lost_contest(rival, unseen)
    if unseen.share <= _FEW_NEW_LABELS and report["split"] == rival.report["split"]:
        for new, old in pairs:
            if new.is_worse_than(old, CLEARLY):
                return (
                    f"It is clearly worse than the published model: its held-out AUPRC is "
                    f"{new.auprc:.3f} against {old.auprc:.3f}, with hardly any new labels."
                )
    return None


def _lost_contest(rival: Rival, unseen: Unseen) -> str | None:
    """Train once more without the labels that are new, and judge both models on them."""
    log.info("Comparing with the published model, on labels that neither has seen ...")
    try:
        new, old = (
            Figure.of(unseen.truth, np.nan_to_num(rival.score(model, unseen.graph)[unseen.rows]))
            for model in (rival.train(unseen.graph), rival.model)
        )
    except UnsupportedTaskError:  # the new model needs those labels, or the old cannot score
        return None
    if not new.is_worse_than(old, CLEARLY):
        return None
    return (
        f"It is clearly worse than the published model: on {new.items:,} labels that neither had "
        f"seen, its AUPRC is {new.auprc:.3f} against {old.auprc:.3f}."
    )


def _recorded_figures(*reports: dict[str, Any]) -> list[tuple[Figure, Figure]]:
    """Pair the two runs' held-out figures, for each kind of entity that both score."""
    new, old = (
        {own.get("kind"): Figure.in_report(own) for own in (report, *report.get("otherKinds", []))}
        for report in reports
    )
    return [(own, other) for kind, own in new.items() if own and (other := old.get(kind))]
