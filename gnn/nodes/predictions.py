"""The entities' scores, and how they are summed up and written."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cypher.labels import BENIGN
from gnn.evaluation import drift
from gnn.evaluation.drift import Drift
from gnn.graph import Categorical, Graph
from gnn.nodes.queue import ELIGIBLE
from gnn.store.predictions import SHOWN, Lock, Predictions, Publication, Write
from gnn.store.pulled import Pulled
from gnn.support.arrays import Array
from gnn.support.records import Record, optional

if TYPE_CHECKING:
    from gnn.store.store import Store

_WORK_PER_EMBEDDING = 10


class TopEntity(Record):
    entity_id: str
    threat_score: float
    predicted_type: str | None = optional()
    reason: str


class NodeSummary(Record):
    scored: int
    undecided: int
    unflagged: dict[str, int]  # despite a high score, by reason
    flagged: int
    lowest_flagged: float | None
    embeddings: bool
    top: list[TopEntity]


@dataclass(frozen=True)
class EntityScores(Predictions):
    score: Array  # NaN for a kind that is not scored
    flagged: Array
    queue: Array  # the undecided entities that may be flagged, the likeliest first
    undecided: int
    excluded: Categorical  # why an undecided entity with a high score is not flagged
    reasons: Array  # a list for each flagged entity, and None for the others
    ring: Array  # 0 for none
    review_rank: Array  # from 1 for the verdict that would teach most, or 0
    known: Categorical  # the labels as the model read them
    predicted_type: Categorical | None = None
    embedding: Array | None = None

    def publication(self, pulled: Pulled, store: Store) -> Publication:
        entities = pulled.graph.entities
        is_event = entities.is_of(entities.transaction_kinds) & entities.transactions_are_events
        written = np.flatnonzero(~is_event)

        def writes(items: slice) -> list[Write | Lock]:
            span = written[items]
            columns = {
                "scores": self.score[span],
                "flagged": self.flagged[span],
                "reasons": self.reasons[span],
                "excluded": self.excluded[span].text(),
                "rings": self.ring[span],
                "reviewRanks": self.review_rank[span],
                "known": self.known[span].text() if pulled.attached else None,
                "threats": ~self.known[span].isin(["", BENIGN]),
                "types": self.predicted_type and self.predicted_type[span].text(),
                "embeddings": None if self.embedding is None else self.embedding[span],
            }
            return [Write("scores", columns | pulled.entity_columns(span))]

        work = np.full(len(written), 1 if self.embedding is None else _WORK_PER_EMBEDDING)
        return Publication(
            self._summary(pulled.graph.entities.keys), work, writes, is_parallel=True
        )

    def applied_to(self, graph: Graph) -> Graph:
        return graph.with_entities(score=np.where(self.excluded.isin([""]), self.score, np.nan))

    def score_shares(self) -> list[float]:
        return drift.score_shares(self.score)

    def score_drift(self, reference: list[float], graph: Graph, is_new: Array) -> list[Drift]:
        if (earlier := graph.entities.score) is None:
            return []
        # The active entities are no fair sample, so each is compared with its earlier self.
        active = graph.is_end_of(is_new) & ~np.isnan(self.score) & ~np.isnan(earlier)
        of_active = drift.of_scores(drift.score_shares(earlier[active]), self.score[active])
        return drift.of_scores(reference, self.score) + of_active

    def _summary(self, keys: Array) -> NodeSummary:
        types = self.predicted_type
        kept_out = self.excluded[self.excluded.codes != ELIGIBLE].text()
        return NodeSummary(
            scored=(~np.isnan(self.score)).sum(),
            undecided=self.undecided,
            unflagged=dict(sorted(Counter(kept_out).items())),
            flagged=self.flagged.sum(),
            lowest_flagged=self.score[self.flagged].min() if self.flagged.any() else None,
            embeddings=self.embedding is not None,
            top=[
                TopEntity(
                    entity_id=keys[row],
                    threat_score=self.score[row],
                    predicted_type=types.values[types.codes[row]] if types else None,
                    reason=next(iter(self.reasons[row] or ()), ""),
                )
                for row in self.queue[:SHOWN]
            ],
        )
