"""Threat scores for entities, from a model for each labelled kind, and the analysts' queue."""

from dataclasses import replace

import numpy as np
import torch

from cypher.errors import UnsupportedTaskError
from cypher.progress import tracked
from gnn import kinds
from gnn.explain.features import FeatureEvidence
from gnn.graph import BENIGN, BENIGN_TYPE, THREAT, UNKNOWN, Categorical, Graph
from gnn.model import Model, Trained, Unseen
from gnn.node_model import NodeModel, View, prepared
from gnn.node_training import train_model
from gnn.options import TrainOptions
from gnn.predictions import EntityScores
from gnn.queue import ELIGIBLE, EXCLUSIONS, alert_level
from gnn.rings import rings
from gnn.splits import checksums
from gnn.teaching import needs_stand_ins


def train(graph: Graph, options: TrainOptions, device: torch.device) -> Trained:
    if not (names := kinds.separate_kinds(graph.entities)):
        return _train_kind(graph, None, options, device)
    by_kind, unscored = {}, {}
    for kind in names:
        try:
            by_kind[kind] = _train_kind(graph, kind, options, device)
        except UnsupportedTaskError as error:
            unscored[kind] = str(error)
    if not by_kind:
        raise UnsupportedTaskError(" ".join(f"{kind}: {why}" for kind, why in unscored.items()))
    useless = [kind for kind, own in by_kind.items() if not own.beats_chance]
    if (beats_chance := len(useless) < len(by_kind)) and not options.force:
        unscored |= dict.fromkeys(useless, "Its model is no better than chance.")
    kept = [trained for kind, trained in by_kind.items() if kind not in unscored]
    first, *others = (trained.metrics for trained in kept)
    for report in others:
        del report["charts"]
    return Trained(
        kinds.joined([trained.model for trained in kept]),
        first | {"otherKinds": others, "unscoredKinds": unscored},
        beats_chance,
    )


def _train_kind(
    graph: Graph, kind: str | None, options: TrainOptions, device: torch.device
) -> Trained:
    graph = prepared(graph, kind)
    trained, entities = train_model(graph, options, device), graph.entities
    trained.model.settings["kind"] = trained.metrics["kind"] = kind
    trained.model.arrays["labelled"] = checksums(entities.keys[entities.label != UNKNOWN])
    return trained


def unseen(stored: Model, graph: Graph) -> Unseen | None:
    """Return the labels of the entities that had none when this model was trained, if it says."""
    entities, label = graph.entities, graph.entities.label.copy()
    is_new, stands_in = np.zeros((2, len(entities)), bool)
    for model in kinds.models_in(stored):
        if "labelled" not in model.arrays:
            return None
        own = prepared(graph, model.settings["kind"]).entities
        label[own.is_scored] = own.label[own.is_scored]
        was_unlabelled = own.is_scored & ~np.isin(checksums(own.keys), model.arrays["labelled"])
        is_new |= was_unlabelled & (own.label != UNKNOWN)
        stands_in |= was_unlabelled & (own.label == UNKNOWN) & needs_stand_ins(own)
    # The hidden labels must not come back from the entities' events.
    blinded = replace(
        entities,
        label=np.where(is_new, UNKNOWN, label),
        label_from_events=None,
        labelled_kinds=(*entities.labelled_kinds, *entities.scored_kinds),
    )
    rows, share = np.flatnonzero(is_new | stands_in), is_new.sum() / (label != UNKNOWN).sum()
    truth = np.where(stands_in, BENIGN, label)[rows]
    return Unseen(replace(graph, entities=blinded), rows, truth, float(share))


def score(stored: Model, graph: Graph, options: TrainOptions, device: torch.device) -> EntityScores:
    size = len(graph.entities)
    models = NodeModel.load_all(stored, graph.undirected, device)
    views = [model.view(prepared(graph, model.kind)) for model in models]
    probability, threshold = np.full(size, np.nan), np.full(size, np.inf)
    exclusion, label = np.full(size, ELIGIBLE), np.full(size, UNKNOWN)
    for model, view in zip(models, views, strict=True):
        entities = view.inputs.graph.entities
        scored = np.flatnonzero(entities.is_scored)
        threshold[scored], label[scored] = model.blend.threshold, entities.label[scored]
        pieces = view.sights(model.members, scored)
        for places, sights in tracked(pieces, "Scoring", None, logged=False):
            probability[scored[places]] = model.probability(sights)
            exclusion[scored[places]] = model.exclusions(sights)

    is_undecided = ~np.isnan(probability) & (label == UNKNOWN)
    queue = np.flatnonzero(is_undecided & (exclusion == ELIGIBLE))
    queue = queue[np.argsort(-probability[queue], kind="stable")]
    is_high = probability >= alert_level(threshold, probability[queue], options.budget)
    flagged = np.isin(np.arange(size), queue[is_high[queue]][: options.budget])
    # Those at or above the threshold say why they are missing, whatever the budget.
    is_missed = is_undecided & (is_high | (probability >= threshold))
    scores = EntityScores(
        score=probability,
        flagged=flagged,
        queue=queue,
        undecided=int(is_undecided.sum()),
        excluded=Categorical(np.where(is_missed, exclusion, ELIGIBLE), EXCLUSIONS),
        predicted_type=None,
        embedding=None,
        reasons=np.full(size, None),
        ring=np.zeros(size, np.int64),
        known=Categorical(np.zeros(size, np.int64), ("",)),
    )
    for model, view in zip(models, views, strict=True):
        scores = _with_details(scores, model, view, options.embeddings)
    return scores


def _with_details(
    scores: EntityScores, model: NodeModel, view: View, with_embeddings: bool
) -> EntityScores:
    """Add the reasons, types, rings, labels and embeddings of the entities that `model` scores."""
    graph, types = view.inputs.graph, model.types
    entities, probability = graph.entities, scores.score
    is_scored, flagged = entities.is_scored, scores.flagged & entities.is_scored
    codes, reasons = np.zeros(len(entities), np.int64), scores.reasons.copy()
    evidence = FeatureEvidence(model, graph.dated)
    is_typed = is_scored & (probability >= model.blend.threshold) & bool(types.trees)
    alarming = np.flatnonzero(flagged | is_typed)
    alarming = alarming[np.argsort(-probability[alarming], kind="stable")]
    for places, sights in view.sights(model.members, alarming):
        rows = alarming[places]
        codes[rows] = types.codes(sights.x)
        explained = evidence.reasons(sights.of(flagged[rows]))
        reasons[rows[flagged[rows]]] = np.fromiter(explained, object)
    if types.trees:
        earlier = scores.predicted_type or Categorical(np.zeros_like(codes), ("",))
        named = Categorical(codes, types.vocabulary)
        scores = replace(scores, predicted_type=named.where(is_scored, earlier))
    if with_embeddings:
        network, everyone = model.members[0].network, np.arange(len(entities))
        embedding = view.inputs.neighbourhoods.outputs(network, everyone, embeddings=True)
        if scores.embedding is not None:
            embedding[~is_scored] = scores.embedding[~is_scored]
        scores = replace(scores, embedding=embedding)
    # A ring counts for its undecided members, and a little for its known threats.
    is_threat = entities.label == THREAT
    ring = rings(graph, view.inputs.close, flagged | is_threat, np.where(flagged, probability, 0.1))
    names = entities.label_name or Categorical(np.zeros(len(entities), int), ("threat",))
    known = names.where(is_threat, Categorical(entities.label + 1, ("", BENIGN_TYPE, "")))
    return replace(
        scores,
        reasons=reasons,
        ring=np.where(ring > 0, ring + scores.ring.max(initial=0), scores.ring),
        known=known.where(is_scored, scores.known),
    )
