"""One set of colours for Browser, Bloom and the HTML report. Red is kept for threats."""

from itertools import cycle

from cypher.context import CONTEXT_KINDS
from cypher.dataset import Dataset

FLAGGED, FORECAST, INCIDENT, THREAT_TYPE, PLAIN = (
    "#d7263d",
    "#8e44ad",
    "#f29e1f",
    "#6b2737",
    "#a5abb6",
)
_KINDS = ("#4c8eda", "#3aa17e", "#c9b037", "#57c7e3", "#8d6e63", "#9ccc65", "#5c6bc0", "#78909c")


def of_kinds(dataset: Dataset) -> dict[str, str]:
    kinds = [*dataset.all_kinds, *(CONTEXT_KINDS if dataset.has_context else ())]
    return dict(zip(kinds, cycle(_KINDS), strict=False))
