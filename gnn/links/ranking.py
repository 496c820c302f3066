"""Training the link network on the new links that followed each frozen graph."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding, poisson_nll_loss

from gnn.evaluation.reports import Curve
from gnn.layers.link_ranker import LinkRanker, log_shares
from gnn.learning import loop
from gnn.learning.loop import Schedule
from gnn.links import tuning
from gnn.links.periods import Period, Role
from gnn.support.arrays import Array

_UNUSED = -(2**40)  # as a candidate. It stays negative when an offset is added
_INDICES = ("sources", "targets", "entities")


class RankingExamples(NamedTuple):
    """Sources that gained links, with their candidates; and entities that did or did not."""

    x: Tensor  # of the entities that the others index
    sources: Tensor
    targets: Tensor  # [sources, candidates], negative in unused places
    pair_x: Tensor
    shares: Tensor  # [sources, candidates + 1]: how the source's new links were spread
    entities: Tensor
    gained: Tensor

    @staticmethod
    def of(
        period: Period, new: sparse.csr_array, most_sources: int, random: np.random.Generator
    ) -> RankingExamples:
        snapshot, gained = period.snapshot, np.diff(new.indptr)
        sources = random.permutation(np.flatnonzero(gained))[:most_sources]
        entities = random.permutation(np.flatnonzero(snapshot.is_source))
        # In a period that is cut short, they would gain too few.
        entities = entities[: 0 if period.role == Role.LATEST else tuning.ENTITIES_PER_PERIOD]
        targets, pair_x = period.history.candidates(snapshot, sources)
        hits, totals = are_linked(new, sources, targets), gained[sources, None]
        shares = np.hstack([hits, totals - hits.sum(1, keepdims=True)]) / totals
        kept = np.unique(np.concatenate([sources, entities, targets.ravel().clip(0)]))
        arrays = (
            snapshot.x[kept],
            kept.searchsorted(sources),
            np.where(targets < 0, _UNUSED, kept.searchsorted(targets)),
            pair_x.astype(np.float16),
            shares.astype(np.float32),
            kept.searchsorted(entities),
            gained[entities].clip(max=tuning.MOST_GAINED).astype(np.float32),
        )
        return RankingExamples(*map(torch.from_numpy, arrays))

    @staticmethod
    def joined(parts: list[RankingExamples], device: torch.device) -> RankingExamples:
        shifted, offset = [], 0
        for part in parts:
            shifted.append(
                part._replace(**{name: getattr(part, name) + offset for name in _INDICES})
            )
            offset += len(part.x)
        return RankingExamples(
            *(torch.cat(column).to(device) for column in zip(*shifted, strict=True))
        )


def are_linked(links: sparse.csr_array, sources: Array, targets: Array) -> Array:
    """Return whether each of [sources, k] targets is linked to its source."""
    hits, is_used = np.zeros(targets.shape, bool), targets >= 0
    if is_used.any():
        hits[is_used] = links[sources[np.nonzero(is_used)[0]], targets[is_used]]
    return hits


def fit_ranking(network: LinkRanker, examples: RankingExamples, schedule: Schedule) -> Curve:
    """Learn which candidates a source links to, and how many links each entity gains."""
    x = examples.x

    def loss() -> Tensor:
        rows = torch.randint(len(examples.sources), (tuning.SOURCES_PER_STEP,), device=x.device)
        anyone = torch.randint(len(examples.entities), (tuning.ENTITIES_PER_STEP,), device=x.device)
        targets = examples.targets[rows]
        embedded = network.target(embedding(targets.clamp(min=0), x))  # faster than indexing
        pair_x = examples.pair_x.index_select(0, rows).float()
        logits = network(x[examples.sources[rows]], embedded, pair_x)
        ranking = -(log_shares(logits, targets >= 0) * examples.shares[rows]).sum(1).mean()
        gain = network.log_gain(x[examples.entities[anyone]])
        return ranking + poisson_nll_loss(gain, examples.gained[anyone])

    schedule = schedule.for_examples(len(examples.sources), tuning.SOURCES_PER_PERIOD)
    return loop.fit(network, loss, schedule)
