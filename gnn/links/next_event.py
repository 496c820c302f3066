"""Pre-training the link network: whom does a source contact next, new or not?"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from gnn.evaluation.reports import Curve
from gnn.layers.link_ranker import LinkRanker
from gnn.learning import loop
from gnn.links import tuning
from gnn.links.inputs import History
from gnn.support.arrays import Array, distinct

_EXAMPLES_PER_CHECK = 1_600
_DRAWS_PER_NEGATIVE = 10  # the spare ones show how likely each negative was to be drawn
_MOST_PARTNERS_BACK, _MOST_HISTORY_BACK = 200, 7  # in the source's events; a seventh of all
_TARGET_SHARE = 0.7  # of the recently active negatives. The others were sources
_IGNORED = -1e4  # as a log weight


def pretrain(
    network: LinkRanker, history: History, stop: int, random: np.random.Generator
) -> Curve:
    """Learn from the first `stop` events by a sampled softmax. `history` must not have advanced."""
    events, device = history.events, network.device
    assert events.known is not None
    timed = np.flatnonzero(np.isfinite(events.known[:stop]))
    warm = timed[int(tuning.WARM_UP * len(timed)) :]
    rows = np.sort(random.permutation(warm)[: tuning.NEXT_EVENT_EXAMPLES])
    targets, log_weight = _with_negatives(events.source[:stop], events.target[:stop], rows, random)
    features = history.at_events(events.known[rows], events.source[rows], targets)
    source_x, target_x, pair_x = (torch.as_tensor(part, device=device) for part in features)
    network.pair_scale.fit(pair_x[::8].flatten(0, 1))
    correction = torch.as_tensor(log_weight, device=device)

    def loss() -> Tensor:
        batch = torch.randint(len(rows), (tuning.NEXT_EVENT_BATCH,), device=device)
        sources, targets, pairs = (x.index_select(0, batch) for x in (source_x, target_x, pair_x))
        logits = network(sources, network.target(targets), pairs)
        ranking: Tensor = -(logits + correction[batch]).log_softmax(1)[:, 0].mean()
        true, random_negatives = logits[:, 0], logits[:, 1 : 1 + tuning.NEGATIVES]
        binary = softplus(-true).mean() + softplus(random_negatives).mean()
        return ranking + tuning.RANDOM_NEGATIVES_WEIGHT * binary

    schedule = tuning.NEXT_EVENT_SCHEDULE.for_examples(len(rows), _EXAMPLES_PER_CHECK)
    return loop.fit(network, loss, schedule)


def _with_negatives(
    source: Array, target: Array, rows: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Return each event's target and negatives, and the log of how many each stands for."""
    shape, everyone = (len(rows), tuning.NEGATIVES * _DRAWS_PER_NEGATIVE), distinct(target)

    def steps_back(most: float) -> Array:
        return np.exp(random.uniform(0, np.log(most), shape)).astype(int)

    anyone = random.choice(everyone, shape)
    partners = _earlier_partners(source, target, rows, steps_back(_MOST_PARTNERS_BACK))
    partners = np.where(partners >= 0, partners, random.permutation(anyone))
    recent = (rows[:, None] - steps_back(2 + len(source) / _MOST_HISTORY_BACK)).clip(0)
    active = np.where(random.random(shape) < _TARGET_SHARE, target[recent], source[recent])
    negatives = (draws[:, : tuning.NEGATIVES] for draws in (anyone, partners, active))
    targets = np.hstack([target[rows, None], *negatives])

    draws = np.hstack([partners, active])
    hits = np.stack([(draws == column[:, None]).sum(1) for column in targets.T], axis=1)
    chance_drawn = -np.expm1(-hits / _DRAWS_PER_NEGATIVE - tuning.NEGATIVES / len(everyone))
    log_weight = -tuning.SAMPLING_CORRECTION * np.log(chance_drawn, dtype=np.float32)
    log_weight[:, 0] = 0
    is_before = np.tri(targets.shape[1], k=-1, dtype=bool)
    is_repeat = ((targets[:, :, None] == targets[:, None]) & is_before).any(2)
    log_weight[is_repeat] = _IGNORED
    return targets, log_weight


def _earlier_partners(source: Array, target: Array, rows: Array, steps: Array) -> Array:
    """Return the partner that each row's source had so many of its events earlier, or -1."""
    ends, size = np.concatenate([source, target]), len(source)
    wanted = np.flatnonzero(np.isin(ends, source[rows], kind="table"))
    keys = ends[wanted].astype(np.int64) * size + wanted % size  # by entity, then by time
    order, first_key = np.argsort(keys), source[rows, None].astype(np.int64) * size
    first, now = np.searchsorted(keys[order], [first_key, first_key + rows[:, None]])
    earlier = wanted[order[(now - steps).clip(0)]]
    return np.where(now - steps >= first, ends[(earlier + size) % len(ends)], -1)
