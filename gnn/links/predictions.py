"""The forecast links, and how they are summed up and written."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from gnn.graph import Categorical
from gnn.store.predictions import SHOWN, Lock, Predictions, Publication, Write
from gnn.store.pulled import Pulled
from gnn.support.arrays import Array
from gnn.support.records import Record, optional

if TYPE_CHECKING:
    from gnn.store.store import Store


class TopLink(Record):
    source: str
    target: str
    score: float
    threat_score: float | None = optional()
    type: str | None = optional()
    reason: str


class LinkSummary(Record):
    links: int
    forecast_risk: bool
    top: list[TopLink]


@dataclass(frozen=True)
class Links(Predictions):
    """Sorted by source, and then by score."""

    source: Array
    target: Array
    score: Array
    reasons: Array  # of lists
    threat: Array | None = None  # the chance that the link would be an attack
    type: Array | None = None
    risk: Array | None = None  # by entity, as is `role`
    role: Categorical | None = None
    period: tuple[float, float] | None = None  # that is forecast

    @cached_property
    def rank(self) -> Array:
        """Each link's place among its source's, from 1."""
        return np.arange(len(self.source)) - np.searchsorted(self.source, self.source) + 1

    def publication(self, pulled: Pulled, store: Store) -> Publication:
        """The items are the entities, each with the links that it starts."""
        work = 1 + np.bincount(self.source, minlength=len(pulled.node_ids))
        start, end = self.period or (None, None)
        return Publication(
            self._summary(pulled.graph.entities.keys),
            work,
            partial(self._writes, pulled),
            {"horizonStart": start, "horizonEnd": end},
        )

    def _writes(self, pulled: Pulled, span: slice) -> list[Write | Lock]:
        links = slice(*np.searchsorted(self.source, [span.start, span.stop]))
        ends, places = np.unique([self.source[links], self.target[links]], return_inverse=True)
        columns = {
            "sources": places[0],
            "targets": places[1],
            "scores": self.score[links],
            "ranks": self.rank[links],
            "reasons": self.reasons[links],
            "threats": None if self.threat is None else self.threat[links],
            "types": None if self.type is None else self.type[links],
        }
        risks = {
            "risks": None if self.risk is None else self.risk[span],
            "roles": self.role and self.role[span].text(),
        }
        writes: list[Write | Lock] = [
            Write("clear_links", {"ids": pulled.node_ids[span]}),
            Write("links", columns | pulled.entity_columns(ends)),
            Write("risk", risks | pulled.entity_columns(span)),
        ]
        if pulled.attached:
            sources = pulled.node_ids[span].tolist()
            writes.insert(0, Lock(sources + pulled.node_ids[ends].tolist(), sources))
        return writes

    def _summary(self, keys: Array) -> LinkSummary:
        urgency = self.score * (1 if self.threat is None else self.threat)
        top = [
            TopLink(
                source=keys[self.source[link]],
                target=keys[self.target[link]],
                score=self.score[link],
                threat_score=None if self.threat is None else self.threat[link],
                type=None if self.type is None else self.type[link],
                reason=next(iter(self.reasons[link]), ""),
            )
            for link in np.argsort(-urgency, kind="stable")[:SHOWN]
        ]
        return LinkSummary(links=len(self.score), forecast_risk=self.risk is not None, top=top)
