"""The link network, applied to one frozen graph."""

import torch

from gnn.layers.link_ranker import LinkRanker, log_shares
from gnn.links.periods import Period
from gnn.support.arrays import Array

SOURCES_PER_PASS = 256
_ENTITIES_PER_PASS = 50_000


class Forecaster:
    @torch.no_grad()
    def __init__(self, network: LinkRanker, period: Period) -> None:
        self._network, self.period = network, period
        self._x = torch.as_tensor(period.snapshot.x, device=network.device)
        gains = [network.log_gain(part) for part in torch.split(self._x, _ENTITIES_PER_PASS)]
        self.log_gain: Array = torch.cat(gains).double().cpu().numpy()

    def best(self, sources: Array, top: int) -> tuple[Array, Array]:
        """Return [sources, top] targets (-1 in unused places), and their log expected links."""
        candidates = self.period.history.candidates(self.period.snapshot, sources)
        return self.best_of(sources, *candidates, top)

    @torch.no_grad()
    def best_of(
        self, sources: Array, targets: Array, pair_x: Array, top: int
    ) -> tuple[Array, Array]:
        """Like `best`, among the caller's candidates."""
        rows, ends, pairs = (
            torch.as_tensor(array, device=self._x.device) for array in (sources, targets, pair_x)
        )
        used, place = torch.unique(ends, return_inverse=True)
        logits = self._network(self._x[rows], self._network.target(self._x[used])[place], pairs)
        best = log_shares(logits, ends >= 0)[:, :-1].topk(min(top, ends.shape[1]))
        shares = best.values.double().cpu().numpy()
        return ends.gather(1, best.indices).cpu().numpy(), self.log_gain[sources, None] + shares
