"""The tasks' names, and all their options together. Nothing heavy is imported here."""

from dataclasses import dataclass

from gnn.anomalies.options import AnomalyOptions
from gnn.events.options import EventOptions
from gnn.links.options import LinkOptions
from gnn.nodes.options import NodeOptions

TASKS = ("nodes", "events", "anomalies", "links")  # in the order in which `run` trains them
FIGURES = {"auprc": "AUPRC", "recallAt10": "recall@10", "macroF1": "macro-F1", "rocAuc": "ROC-AUC"}


@dataclass(frozen=True)
class TrainOptions(NodeOptions, EventOptions, AnomalyOptions, LinkOptions):
    """What `run` takes. Each task reads only its own part."""
