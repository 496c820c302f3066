"""Threat scores for entities: GraphSAGE and boosted trees, blended as validation decides."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from cypher.errors import UnsupportedTaskError
from gnn import baselines, metrics, training
from gnn.contraction import contracted
from gnn.ensemble import Blend, Trees
from gnn.features import encoding
from gnn.features.neighbours import known_threats, neighbour_profiles
from gnn.features.profile import profile
from gnn.graph import BENIGN, THREAT, UNKNOWN, Array, Graph
from gnn.layers.sage import GraphSAGE, Neighbourhoods
from gnn.leaks import giveaway_columns
from gnn.model import Model, Trained
from gnn.predictions import EntityScores
from gnn.splits import Split, split

LEAST_PER_CLASS = 20

_SCHEDULE = training.Schedule(epochs=200, learning_rate=0.01, check_every=5, patience=4)
_SCORED_ROWS = 100_000
_RARE_SHARE = 0.01


class _Inputs:
    """A graph's features, encoded as the model's settings say. Empty settings are fitted."""

    def __init__(
        self, graph: Graph, settings: dict[str, Any], arrays: dict[str, Array], device: torch.device
    ) -> None:
        if not settings:
            settings["entityVocabulary"] = encoding.fit_vocabulary(graph.entities.columns)
            settings["eventVocabulary"] = encoding.fit_vocabulary(graph.events.columns)
        features = profile(graph, settings["entityVocabulary"], settings["eventVocabulary"])
        names = settings.setdefault("features", list(features))
        self.graph = graph
        self.columns = [features[name].column for name in names]
        self.raw = np.stack([features.pop(name).values for name in names]).T
        if "quantiles" not in arrays:
            # Transaction nodes that became events are still in the arrays, but count for nothing.
            present = graph.entities.is_scored.copy()
            present[graph.events.source] = present[graph.events.target] = True
            arrays["quantiles"] = encoding.fit_quantiles(self.raw[present])
        self.x = torch.as_tensor(
            encoding.normal_scores(self.raw, arrays["quantiles"]), device=device
        )
        self.neighbourhoods = Neighbourhoods(self.x, list(graph.neighbours.values()))

    def new_network(self) -> GraphSAGE:
        return GraphSAGE(self.x.shape[1], len(self.graph.neighbours)).to(self.x.device)

    def network_logits(self, network: GraphSAGE, rows: Array) -> Array:
        with torch.no_grad():
            logits: Array = network(self.neighbourhoods.batch(rows)).cpu().numpy()
        return logits

    def for_trees(self, rows: Array, threats_nearby: Array) -> Array:
        nearby = neighbour_profiles(self.graph, self.x, rows)
        return np.hstack([self.raw[rows], nearby, threats_nearby[rows]])


def train(graph: Graph, seed: int, device: torch.device) -> Trained:
    graph = _prepared(graph)
    label = graph.entities.label
    require_labels(label)
    torch.manual_seed(seed)
    settings: dict[str, Any] = {}
    arrays: dict[str, Array] = {}
    inputs = _Inputs(graph, settings, arrays, device)
    parts = split(label, graph.entities.time, seed)
    held_out = {"validation": parts.validation, "test": parts.test}

    network = inputs.new_network()
    epochs = _fit_network(network, inputs, parts.train, _SCHEDULE, parts.validation)
    visible = np.full_like(label, UNKNOWN)
    visible[parts.train] = label[parts.train]
    nearby = known_threats(graph, visible)
    x = {name: inputs.for_trees(rows, nearby) for name, rows in held_out.items()}
    trees = Trees.fit(
        inputs.for_trees(parts.train, nearby),
        label[parts.train],
        seed,
        validation=(x["validation"], label[parts.validation]),
    )
    logits = {
        name: (inputs.network_logits(network, rows), trees.logits(x[name]))
        for name, rows in held_out.items()
    }
    blend = Blend.choose(*logits["validation"], label[parts.validation])
    discount = _target_discount(graph, visible)[parts.test]
    figures = {
        name: metrics.classification(
            label[parts.test], discount * mix.probability(*logits["test"]), mix.threshold
        )
        for name, mix in {
            "published": blend,
            "GraphSAGE": Blend.calibrated(1, *logits["validation"], label[parts.validation]),
            "boosted trees": Blend.calibrated(0, *logits["validation"], label[parts.validation]),
        }.items()
    }

    # The refit sees every label. The network continues from its evaluated weights.
    known = np.flatnonzero(label != UNKNOWN)
    if blend.network_share > 0:
        _fit_network(network, inputs, known, replace(_SCHEDULE, epochs=max(epochs // 3, 1)))
    if blend.network_share < 1:
        everything = inputs.for_trees(known, known_threats(graph, label))
        trees = Trees.fit(everything, label[known], seed, rounds=trees.rounds)
    settings |= {"blend": asdict(blend), "trees": trees.to_text()}
    settings["targetDiscount"] = float(_target_discount(graph, label).min())
    return Trained(
        Model("nodes", settings, arrays | training.weights_of(network)),
        {
            "split": parts.kind,
            "examples": {"train": len(parts.train)} | {n: len(r) for n, r in held_out.items()},
            "networkShare": blend.network_share,
            "threshold": blend.threshold,
            "headline": "auprc",
            **figures.pop("published"),
            "parts": figures,
            "giveaways": giveaway_columns(inputs.raw, inputs.columns, label, parts),
            "baselines": _baselines(inputs, parts, seed),
        },
    )


def score(model: Model, graph: Graph, device: torch.device) -> EntityScores:
    graph = _prepared(graph)
    inputs = _Inputs(graph, model.settings, model.arrays, device)
    network = inputs.new_network()
    training.restore(network, model.arrays)
    trees, blend = Trees.from_text(model.settings["trees"]), Blend(**model.settings["blend"])
    nearby = known_threats(graph, graph.entities.label)
    probability = np.full(len(graph.entities), np.nan)
    scored = np.flatnonzero(graph.entities.is_scored)
    for rows in np.array_split(scored, 1 + len(scored) // _SCORED_ROWS):
        probability[rows] = blend.probability(
            inputs.network_logits(network, rows), trees.logits(inputs.for_trees(rows, nearby))
        )
    probability[_starts_nothing(graph)] *= model.settings["targetDiscount"]
    return EntityScores(probability, probability >= blend.threshold)


def _prepared(graph: Graph) -> Graph:
    """Only the scored kinds keep their labels: another kind's may say the same thing."""
    graph = contracted(graph, keep_scored=True)
    label = np.where(graph.entities.is_scored, graph.entities.label, UNKNOWN)
    return replace(graph, entities=replace(graph.entities, label=label))


def require_labels(label: Array) -> None:
    threats, benign = int((label == THREAT).sum()), int((label == BENIGN).sum())
    if min(threats, benign) < LEAST_PER_CLASS:
        scarce = "benign entities" if benign < threats else "threats"
        raise UnsupportedTaskError(
            f"{f'Too few {scarce} are labelled' if threats + benign else 'No entity is labelled'}: "
            f"threat scores need {LEAST_PER_CLASS} threats and {LEAST_PER_CLASS} benign entities, "
            f"and there are {threats:,} and {benign:,}. Label more entities."
        )


def _starts_nothing(graph: Graph) -> Array:
    return np.asarray(np.diff(next(iter(graph.neighbours.values())).indptr) == 0)


def _target_discount(graph: Graph, label: Array) -> Array:
    """Return a factor for each entity's score, so that victims are not taken for attackers.

    Where the known threats all start events, the models can only guess about mere targets. They
    then get the chance, by Laplace's rule, that a threat is a mere target at all.
    """
    passive, threats = _starts_nothing(graph), label == THREAT
    share = ((passive & threats).sum() + 1) / (threats.sum() + 2)
    unheard_of = passive[threats].mean() < _RARE_SHARE
    return np.where(passive & unheard_of, share, 1.0)


def _baselines(inputs: _Inputs, parts: Split, seed: int) -> dict[str, Any]:
    graph, label = inputs.graph, inputs.graph.entities.label
    forest = baselines.random_forest(inputs.raw[parts.train], label[parts.train], seed)
    degree = np.bincount(np.r_[graph.events.source, graph.events.target], minlength=len(label))
    scorers: dict[str, Callable[[Array], Array]] = {
        "random forest": lambda rows: forest.predict_proba(inputs.raw[rows])[:, 1],
        "degree alone": lambda rows: degree[rows],
    }
    return {
        name: metrics.classification(
            label[parts.test],
            scorer(parts.test),
            metrics.best_threshold(label[parts.validation], scorer(parts.validation)),
        )
        for name, scorer in scorers.items()
    }


def _fit_network(
    network: GraphSAGE,
    inputs: _Inputs,
    rows: Array,
    schedule: training.Schedule,
    validation: Array | None = None,
) -> int:
    label = inputs.graph.entities.label
    batch = inputs.neighbourhoods.batch(rows)
    truth = torch.as_tensor(label[rows], dtype=torch.float32, device=inputs.x.device)
    # Full class weights overshoot on rare threats; their square root does not.
    threat_weight = ((1 - truth).sum() / truth.sum()).sqrt()

    def losses() -> Iterator[Tensor]:
        yield binary_cross_entropy_with_logits(network(batch), truth, pos_weight=threat_weight)

    if validation is None:
        return training.fit(network, losses, schedule)
    checked = inputs.neighbourhoods.batch(validation)
    return training.fit(
        network,
        losses,
        schedule,
        lambda: metrics.auprc(label[validation], network(checked).cpu().numpy()),
    )
