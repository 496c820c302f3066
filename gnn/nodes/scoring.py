"""Scoring every entity of a graph: probabilities, the queue, and then the details."""

from dataclasses import replace

import numpy as np
import torch

from cypher.progress import tracked
from gnn.graph import BENIGN, BENIGN_TYPE, THREAT, UNKNOWN, Categorical, Graph
from gnn.learning.threat_types import BENIGN_CODE
from gnn.nodes import tuning
from gnn.nodes.explain.features import FeatureEvidence
from gnn.nodes.explain.surroundings import Surroundings
from gnn.nodes.inputs import EntityInputs, Featuriser
from gnn.nodes.kinds import graph_for_kind, without_event_transactions
from gnn.nodes.model import KindModel, NodeModel
from gnn.nodes.options import NodeOptions
from gnn.nodes.predictions import EntityScores
from gnn.nodes.queue import ELIGIBLE, EXCLUSIONS, alert_level
from gnn.nodes.review import most_telling
from gnn.nodes.rings import find_rings


def score_entities(
    model: NodeModel, graph: Graph, options: NodeOptions, device: torch.device
) -> EntityScores:
    graph = without_event_transactions(graph)
    scorers = [
        (kind, kind.featuriser(graph_for_kind(graph, kind.kind), device))
        for kind in model.kinds
        if kind.kind is None
        or kind.kind in graph.entities.scored_kinds
        or not graph.entities.transactions_are_events
    ]
    scores = _scored_and_queued(scorers, len(graph.entities), options.budget)
    for kind, featuriser in scorers:
        scores = _with_reasons_and_types(scores, kind, featuriser)
        scores = _with_rings_and_labels(scores, featuriser.inputs)
        telling = most_telling(featuriser.inputs, scores.score, scores.queue, options.seed)
        scores.review_rank[telling] = 1 + np.arange(len(telling))
        if options.embeddings:
            scores = _with_embeddings(scores, kind, featuriser.inputs)
    return scores


def _scored_and_queued(
    scorers: list[tuple[KindModel, Featuriser]], size: int, budget: int | None
) -> EntityScores:
    probability, threshold = np.full(size, np.nan), np.full(size, np.inf)
    exclusion, label = np.full(size, ELIGIBLE), np.full(size, UNKNOWN)
    for model, featuriser in scorers:
        entities = featuriser.inputs.graph.entities
        rows = np.flatnonzero(entities.is_scored)
        threshold[rows], label[rows] = model.blend.threshold, entities.label[rows]
        batches = model.batches(featuriser, rows)
        for places, features in tracked(batches, "Scoring", None, logged=False):
            probability[rows[places]] = model.probability(features)
            exclusion[rows[places]] = model.exclusions(features.table)

    is_undecided = ~np.isnan(probability) & (label == UNKNOWN)
    queue = np.flatnonzero(is_undecided & (exclusion == ELIGIBLE))
    queue = queue[np.argsort(-probability[queue], kind="stable")]
    is_high = probability >= alert_level(threshold, probability[queue], budget)
    # Those at or above the threshold say why they are missing, whatever the budget.
    is_missed = is_undecided & (is_high | (probability >= threshold))
    return EntityScores(
        score=probability,
        flagged=np.isin(np.arange(size), queue[is_high[queue]][:budget]),
        queue=queue,
        undecided=int(is_undecided.sum()),
        excluded=Categorical(np.where(is_missed, exclusion, ELIGIBLE), EXCLUSIONS),
        reasons=np.full(size, None),
        ring=np.zeros(size, np.int64),
        review_rank=np.zeros(size, np.int64),
        known=Categorical.repeated("", size),
    )


def _with_reasons_and_types(
    scores: EntityScores, model: KindModel, featuriser: Featuriser
) -> EntityScores:
    graph, has_types = featuriser.inputs.graph, model.types.trees is not None
    surroundings = Surroundings(graph, featuriser.inputs.profile, graph.entities.label)
    is_scored, evidence = graph.entities.is_scored, FeatureEvidence(model, surroundings)
    is_typed = (scores.score >= model.blend.threshold) & has_types
    alarming = np.flatnonzero(is_scored & (scores.flagged | is_typed))
    alarming = alarming[np.argsort(-scores.score[alarming], kind="stable")]
    codes, reasons = np.full(len(is_scored), BENIGN_CODE), scores.reasons.copy()
    for places, features in model.batches(featuriser, alarming):
        rows = alarming[places]
        is_flagged = scores.flagged[rows]
        codes[rows] = model.types.codes(features.table)
        found = evidence.reasons(rows[is_flagged], features.take(is_flagged))
        reasons[rows[is_flagged]] = np.fromiter(found, object)
    if not has_types:
        return replace(scores, reasons=reasons)
    of_other_kinds = scores.predicted_type or Categorical.repeated("", len(codes))
    types = Categorical(codes, model.types.vocabulary).where(is_scored, of_other_kinds)
    return replace(scores, reasons=reasons, predicted_type=types)


def _with_rings_and_labels(scores: EntityScores, inputs: EntityInputs) -> EntityScores:
    entities = inputs.graph.entities
    is_threat, is_flagged = entities.label == THREAT, scores.flagged & entities.is_scored
    weight = np.where(is_flagged, scores.score, tuning.KNOWN_THREAT_WEIGHT)
    ring = find_rings(inputs, is_flagged | is_threat, weight)
    threat_names = entities.label_name or Categorical.repeated("threat", len(entities))
    others = Categorical((entities.label == BENIGN).astype(int), ("", BENIGN_TYPE))
    return replace(
        scores,
        ring=np.where(ring > 0, ring + scores.ring.max(initial=0), scores.ring),
        known=threat_names.where(is_threat, others).where(entities.is_scored, scores.known),
    )


def _with_embeddings(scores: EntityScores, model: KindModel, inputs: EntityInputs) -> EntityScores:
    is_scored = inputs.graph.entities.is_scored
    embedding = inputs.neighbourhoods.embeddings(model.networks[0], np.arange(len(is_scored)))
    if scores.embedding is not None:
        embedding[~is_scored] = scores.embedding[~is_scored]
    return replace(scores, embedding=embedding)
