"""Teaching the link network which new links followed each frozen graph, and applying it."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding, poisson_nll_loss

from gnn import training
from gnn.forecasting.periods import Period
from gnn.graph import Array
from gnn.layers.link_ranker import LinkRanker, log_shares

JUDGED_AT = 10

_SCHEDULE = training.Schedule(6, 50, learning_rate=0.015, weight_decay=0.3, decays=True)
_REFIT = replace(_SCHEDULE, checks=4, learning_rate=0.008)
_SOURCES_PER_PERIOD, _ENTITIES_PER_PERIOD = 600, 10_000
_SOURCES_PER_STEP, _ENTITIES_PER_STEP = 48, 1_024
_ENTITIES_PER_PASS = 50_000
_MOST_GAINED = 30  # so that one scan does not set the rate


@dataclass(frozen=True)
class Examples:
    """Sources that gained links, with their candidates; and entities that did or did not."""

    x: Tensor  # of the entities that the others index
    sources: Tensor
    targets: Tensor  # [sources, candidates], negative in unused places
    pair_x: Tensor
    shares: Tensor  # [sources, candidates + 1]: how the source's new links were spread
    entities: Tensor
    gained: Tensor

    @staticmethod
    def of(period: Period, new: sparse.csr_array, random: np.random.Generator) -> Examples:
        snapshot, gained = period.snapshot, np.diff(new.indptr)
        sources = random.permutation(np.flatnonzero(gained))[:_SOURCES_PER_PERIOD]
        entities = random.permutation(np.flatnonzero(snapshot.is_source))[:_ENTITIES_PER_PERIOD]
        entities = entities[: 0 if period.role == "latest" else None]  # they would gain too few
        targets, pair_x = period.history.candidates(snapshot, sources)
        hits, totals = among(new, sources, targets), gained[sources, None]
        kept = np.unique(np.concatenate([sources, entities, targets.ravel().clip(0)]))
        arrays = (
            snapshot.x[kept],
            kept.searchsorted(sources),
            np.where(targets < 0, -(2**40), kept.searchsorted(targets)),
            pair_x.astype(np.float16),
            (np.hstack([hits, totals - hits.sum(1, keepdims=True)]) / totals).astype(np.float32),
            kept.searchsorted(entities),
            gained[entities].clip(max=_MOST_GAINED).astype(np.float32),
        )
        return Examples(*map(torch.from_numpy, arrays))

    @staticmethod
    def join(parts: list[Examples], device: torch.device) -> Examples:
        offsets = np.cumsum([0, *(len(part.x) for part in parts[:-1])]).tolist()
        joined = {
            name: torch.cat(
                [
                    getattr(part, name) + offset * (name in ("sources", "targets", "entities"))
                    for part, offset in zip(parts, offsets, strict=True)
                ]
            ).to(device)
            for name in vars(parts[0])
        }
        return Examples(**joined)


def among(links: sparse.csr_array, sources: Array, targets: Array) -> Array:
    """Return whether each of [sources, k] targets is linked to its source."""
    hits, used = np.zeros(targets.shape, bool), targets >= 0
    if used.any():
        hits[used] = links[sources[np.nonzero(used)[0]], targets[used]]
    return hits


def teach(network: LinkRanker, examples: Examples, *, gently: bool = False) -> training.Curve:
    x = examples.x

    def loss() -> Tensor:
        rows = torch.randint(len(examples.sources), (_SOURCES_PER_STEP,), device=x.device)
        anyone = torch.randint(len(examples.entities), (_ENTITIES_PER_STEP,), device=x.device)
        targets = examples.targets[rows]
        embedded = network.target(embedding(targets.clamp(min=0), x))  # faster than indexing
        pair_x = examples.pair_x.index_select(0, rows).float()
        logits = network(x[examples.sources[rows]], embedded, pair_x)
        ranking = -(log_shares(logits, targets >= 0) * examples.shares[rows]).sum(1).mean()
        gain = network.log_gain(x[examples.entities[anyone]])
        return ranking + poisson_nll_loss(gain, examples.gained[anyone])

    schedule = _REFIT if gently else _SCHEDULE
    return training.fit(network, loss, schedule.for_examples(len(examples.sources), 600))


class Forecaster:
    """A network applied to one frozen graph."""

    @torch.no_grad()
    def __init__(self, network: LinkRanker, period: Period) -> None:
        self._network, self.history, self.snapshot = network, period.history, period.snapshot
        self._x = torch.as_tensor(self.snapshot.x, device=network.out.device)
        gains = [network.log_gain(part) for part in torch.split(self._x, _ENTITIES_PER_PASS)]
        self.log_gain: Array = torch.cat(gains).double().cpu().numpy()

    def best(self, sources: Array, top: int) -> tuple[Array, Array]:
        """Return [sources, top] targets (-1 in unused places), and their log expected links."""
        return self.best_of(sources, *self.history.candidates(self.snapshot, sources), top)

    @torch.no_grad()
    def best_of(
        self, sources: Array, targets: Array, pair_x: Array, top: int
    ) -> tuple[Array, Array]:
        rows, ends, pairs = (
            torch.as_tensor(a, device=self._x.device) for a in (sources, targets, pair_x)
        )
        used, place = torch.unique(ends, return_inverse=True)
        logits = self._network(self._x[rows], self._network.target(self._x[used])[place], pairs)
        best = log_shares(logits, ends >= 0)[:, :-1].topk(min(top, ends.shape[1]))
        shares = best.values.double().cpu().numpy()
        return ends.gather(1, best.indices).cpu().numpy(), self.log_gain[sources, None] + shares

    def outcomes(self, new: sparse.csr_array, random: np.random.Generator) -> tuple[Array, Array]:
        """Return forecasts' log expected links and hits. Likelier sources are drawn more often."""
        eligible = np.flatnonzero(self.snapshot.is_source)
        drawn = np.argsort(-self.log_gain[eligible] - random.gumbel(size=len(eligible)))[:1_000]
        targets, logits = self.best(eligible[drawn], JUDGED_AT)
        return logits[targets >= 0], among(new, eligible[drawn], targets)[targets >= 0]
