"""Why an entity has its score: its features, its partners and its events."""

from typing import Any

import numpy as np

from gnn.explain.ego import Ego
from gnn.explain.records import event_record, weighed
from gnn.graph import BENIGN, THREAT
from gnn.online.live import Live

_FEATURES, _PARTNERS, _EVENTS = 5, 3, 24
_WEIGHED, _SUSPECTS = 24, 8  # partners that are removed in turn, and those chosen for their score
_LABELS = {THREAT: "threat", BENIGN: "benign"}


def explain_entity(live: Live, entity: int) -> dict[str, Any]:
    scores, rows = live.scorer_of(entity), np.array([entity])
    assert scores
    score, ego = float(scores.score[entity]), Ego(live, scores, entity)
    candidates = np.arange(len(ego.partners))
    if len(candidates) > _WEIGHED:
        from gnn.explain.proposals import importance  # PyG takes seconds to import

        weight = importance(scores, ego)
        weight[np.argsort(-ego.suspicion(ego.partners), kind="stable")[:_SUSPECTS]] = np.inf
        candidates = np.argsort(-weight, kind="stable")[:_WEIGHED]
    neighbours, events, without_all = [], [], score
    removals = ego.partner == ego.partners[candidates, None]
    if len(candidates) and (named := weighed(score, ego.scores_without(removals), _PARTNERS)):
        for place, effect in named:
            partner = ego.partners[candidates[place]]
            label = _LABELS.get(scores.label[partner])
            own = {"label": label, "events": int(ego.counts[candidates[place]])}
            neighbours.append(live.describe(np.array([partner]))[0] | own | effect)
        theirs = removals[[place for place, _ in named]]
        latest = np.flatnonzero(theirs.any(0))
        if len(latest) > _EVENTS:
            latest = np.hstack([np.flatnonzero(own)[-(_EVENTS // len(named)) :] for own in theirs])
        singly = np.arange(len(ego.events)) == latest[:, None]
        without = ego.scores_without(np.vstack([singly, theirs.any(0)]))
        without_all = float(without[-1])
        events = [
            event_record(ego.events, latest[place], live.keys, live.graph) | effect
            for place, effect in weighed(score, without[:-1])
        ]
    (features,) = scores.evidence.strongest(scores.sights(rows), _FEATURES)
    return live.describe(rows)[0] | {
        "features": [{k: v for k, v in own.items() if k != "family"} for own in features],
        "neighbours": neighbours,
        "events": events,
        "scoreWithoutNeighbours": without_all,
        "sampled": ego.share < 1 and len(ego.events) > 0,
    }
