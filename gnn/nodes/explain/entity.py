"""Why an entity has its score: its features, its partners and its events."""

import numpy as np

from gnn.explanations.evidence import (
    EventEvidence,
    Explanation,
    Neighbour,
    Removal,
    strongest_removals,
)
from gnn.graph import BENIGN, THREAT
from gnn.graph.growing import GrowingGraph
from gnn.nodes.explain.ego import Ego
from gnn.nodes.explain.proposals import importance
from gnn.nodes.online.entities import EntityAnswer, LiveEntities, describe
from gnn.support.arrays import Array
from gnn.support.records import Record

_FEATURES, _PARTNERS, _EVENTS, _IDENTIFIERS = 5, 3, 24, 10  # named at most
_WEIGHED, _SUSPECTS = 24, 8  # partners that are removed in turn, and those chosen for their score
_LABELS = {THREAT: "threat", BENIGN: "benign"}


class Partner(Neighbour):
    threat_score: float | None
    model: str | None
    label: str | None


class SharedIdentifier(Record):
    kind: str
    value: str
    known_threats: int  # among the others who use it
    others: list[str]


class EntityExplanation(Explanation):
    identifiers: list[SharedIdentifier]
    entity_id: str
    threat_score: float
    model: str


def explain_entity(
    growing: GrowingGraph, scorers: list[LiveEntities], entity: int
) -> EntityExplanation:
    """Explain the present score of an entity that one of the scorers scores."""
    scorer = next(scorer for scorer in scorers if scorer.is_scored[entity])
    score, ego = float(scorer.score[entity]), Ego(growing, scorer, entity)

    def described(row: int) -> EntityAnswer:
        return describe(scorers, [growing.keys[row]], np.array([row]))[0]

    removals = _strongest_partners(scorer, ego, score)
    partners = ego.partners[[removal.place for removal in removals]]
    neighbours = []
    for partner, removal in zip(partners, removals, strict=True):
        more = {"label": _LABELS.get(scorer.label[partner]), "events": ego.counts[removal.place]}
        neighbours.append(removal.weigh(Partner.model_validate({**described(partner), **more})))
    events, without_all = _weighed_events(growing, ego, partners, score)
    return EntityExplanation(
        entity_id=growing.keys[entity],
        threat_score=score,
        model=str(described(entity)["model"]),
        features=scorer.evidence.facts(entity, scorer.features(np.array([entity])), _FEATURES),
        neighbours=neighbours,
        identifiers=_shared_identifiers(growing, scorer, entity),
        events=events,
        score_without_neighbours=without_all,
        sampled=ego.share < 1 and len(ego.events) > 0,
    )


def _shared_identifiers(
    growing: GrowingGraph, scorer: LiveEntities, entity: int
) -> list[SharedIdentifier]:
    found = [
        SharedIdentifier(
            kind=kind,
            value=value,
            known_threats=(scorer.label[others] == THREAT).sum(),
            others=sorted(growing.keys[other] for other in others),
        )
        for (kind, value), others in scorer.sharing.shared(entity).items()
    ]
    return sorted(found, key=lambda each: (-each.known_threats, -len(each.others)))[:_IDENTIFIERS]


def _strongest_partners(scorer: LiveEntities, ego: Ego, score: float) -> list[Removal]:
    """Remove each partner's events in turn. The places returned are among `ego.partners`."""
    if not len(candidates := np.arange(len(ego.partners))):
        return []
    if len(candidates) > _WEIGHED:
        weight = importance(scorer, ego)
        weight[np.argsort(-ego.suspicion(ego.partners), kind="stable")[:_SUSPECTS]] = np.inf
        candidates = np.argsort(-weight, kind="stable")[:_WEIGHED]
    without = ego.scores_without(ego.partner == ego.partners[candidates, None])
    removals = strongest_removals(score, without, _PARTNERS)
    return [removal._replace(place=candidates[removal.place]) for removal in removals]


def _weighed_events(
    growing: GrowingGraph, ego: Ego, partners: Array, score: float
) -> tuple[list[EventEvidence], float]:
    """Remove the latest events with these partners in turn, and then all of theirs together."""
    if not len(partners):
        return [], score
    is_with = ego.partner == partners[:, None]  # [partners, events]
    latest = np.flatnonzero(is_with.any(0))
    if len(latest) > _EVENTS:
        latest = np.hstack([np.flatnonzero(row)[-(_EVENTS // len(partners)) :] for row in is_with])
    singly = np.arange(len(ego.events)) == latest[:, None]
    without = ego.scores_without(np.vstack([singly, is_with.any(0)]))
    events = [
        removal.weigh(
            EventEvidence.of(ego.events, latest[removal.place], growing.keys, growing.graph)
        )
        for removal in strongest_removals(score, without[:-1])
    ]
    return events, float(without[-1])
