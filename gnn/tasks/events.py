"""A threat score and type for each event: a gated graph network, and trees on causal context."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import cycle
from typing import Any

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from cypher.errors import UnsupportedTaskError
from gnn import acceptance, baselines, charts, metrics, splits, training
from gnn.ensemble import NETWORK_SHARES, Blend, simplest_good
from gnn.event_model import EventModel, Typer, columns_of, prepared
from gnn.event_splits import split_events
from gnn.features.event_inputs import GIST, NEARBY, NETWORK, OWN, EventEncoding, EventInputs
from gnn.graph import BENIGN, BENIGN_TYPE, THREAT, UNKNOWN, Array, Categorical, Graph
from gnn.layers.gated import GatedNetwork, Replay
from gnn.leaks import giveaway_columns
from gnn.model import HeldOut, Model, Trained, Unseen
from gnn.options import TrainOptions
from gnn.predictions import EventScores
from gnn.splits import Split
from gnn.teaching import LEAST_PER_CLASS
from gnn.threat_types import Familiar, ThreatTypes
from gnn.trees import Trees

# Context can also tell the time or the host, so validation decides how much of it helps.
_VIEWS = ((OWN, NEARBY), (OWN,), (OWN, NETWORK), (OWN, NEARBY, NETWORK))
_TREES: dict[str, Any] = {"learning_rate": 0.12, "max_delta_step": 2, "max_bin": 127}
_PARTS = {"gated network": 1.0, "boosted trees": 0.0}
_PASSES, _LEARNING_RATE = 12, 0.006
_BLOCKS, _BLOCK_SIZES = 256, (64, 2048)
_BLOCKS_PER_STEP = 4
_MOST_PER_TYPE, _MOST_HELD_OUT = 40_000, 100_000
_CALIBRATION_SHARE = 0.4  # of the test part, which the refit leaves out
_NEAR_RANKS = 10
# Where most events are benign: the false alarm rate to aim for, and the share of F1 to keep.
_QUIET = (0.0025, 0.8)


@dataclass(frozen=True)
class _Examples:
    rows: Array  # ascending
    x: Array
    truth: Array
    types: Categorical
    weight: Array | None = None

    def only(self, rows: Array) -> _Examples:
        kept = np.flatnonzero(np.isin(self.rows, rows))
        return _Examples(self.rows[kept], self.x[kept], self.truth[kept], self.types[kept])

    def standing_for(self, population: Categorical) -> _Examples:
        """Weigh each example by how many events of its type it was drawn from."""
        size = len(population.values)
        drawn, total = (np.bincount(t.codes, minlength=size) for t in (self.types, population))
        return replace(self, weight=total[self.types.codes] / drawn[self.types.codes])


def train(graph: Graph, options: TrainOptions, device: torch.device) -> Trained:
    graph, seed = prepared(graph), options.seed
    events = graph.events
    _require_labels(events.label)
    assert events.label is not None and events.label_name is not None
    whole, notes = split_events(events, options.split == "random", seed)
    parts = _thinned(whole, events.label_name, seed)
    torch.manual_seed(seed)
    fitted = EventEncoding.fit(events, whole.train)
    inputs = EventInputs(graph, fitted)
    # The refit draws from every period alike, and leaves out a few events to calibrate on.
    labelled = np.flatnonzero(events.label != UNKNOWN)
    calibrating = _share_of_each_type(parts.test, events.label_name, _CALIBRATION_SHARE, seed)
    drawn_again = _per_type(labelled, events.label_name, _MOST_PER_TYPE, seed)
    rows = np.unique(np.concatenate([parts.train, parts.validation, parts.test, drawn_again]))
    x = np.vstack(
        [inputs.read(part, _VIEWS[-1]) for part in np.array_split(rows, 1 + len(rows) // 20_000)]
    )
    known = _Examples(rows, x, events.label[rows], events.label_name[rows])
    taught, checked, tested = map(known.only, (parts.train, parts.validation, parts.test))
    taught = taught.standing_for(events.label_name[whole.train])

    view, trees = _best_view(inputs, taught, checked, seed)
    columns = columns_of(inputs, view)
    block_size = int(np.clip((whole.train[-1] + 1) // _BLOCKS, *_BLOCK_SIZES))
    replay = Replay(inputs.events, inputs.gist, len(graph.entities), block_size, device)
    network = GatedNetwork(len(columns), GIST).to(device)
    network.standardise.fit(torch.as_tensor(taught.x[:, columns], device=device))
    curve = _fit_network(network, replay, columns, taught, _PASSES, checked)
    by_network = _network_outputs(network, replay, columns, checked)[0]
    checks = by_network, trees.logits(checked.x[:, columns])
    by_network, embedding = _network_outputs(network, replay, columns, tested)
    tests, drawn = (by_network, trees.logits(tested.x[:, columns])), charts.sample(tested.truth)
    blend = _blend(checks, checked.truth)
    held_out = HeldOut(
        tested.truth, blend.probability(*tests), checked.truth, blend.probability(*checks)
    )
    # A random split gives the types all that is not tested, as they need no validation.
    typed = known.only(np.setdiff1d(rows, parts.test)) if parts.kind == "random" else taught
    typer = _fit_typer(inputs, typed, columns, seed, np.union1d(whole.train, typed.rows))

    def figures(mix: Blend) -> dict[str, Any]:
        probability = mix.probability(*tests)
        codes = typer.codes(inputs, tested.x, probability >= mix.threshold)
        predicted = Categorical(codes, typer.types.vocabulary).text()
        return metrics.verdicts(tested.types.text(), probability, predicted, BENIGN_TYPE)

    own = inputs.groups[OWN]
    places = replace(
        parts, train=rows.searchsorted(taught.rows), validation=rows.searchsorted(checked.rows)
    )
    report = {
        "split": parts.kind,
        "examples": parts.sizes(),
        "notes": notes,
        "context": view[1:],
        "networkShare": blend.network_share,
        "threshold": blend.threshold,
        "headline": "macroF1",
        **figures(blend),
        "meanScore": float(held_out.score.mean()),
        "threatShare": float(tested.truth.mean()),
        "parts": {name: figures(_blend(checks, checked.truth, [s])) for name, s in _PARTS.items()},
        "curves": {"gated network": asdict(curve)},
        "charts": charts.curves(tested.truth, held_out.score)
        | charts.embedding_map(embedding[drawn], tested.truth[drawn]),
        "giveaways": giveaway_columns(x[:, own], [*inputs.own.names], known.truth, places),
        "baselines": {
            name: metrics.verdicts(tested.types.text(), *guess, BENIGN_TYPE)
            for name, guess in baselines.event_verdicts(
                (events.source[taught.rows], taught.x[:, own], taught.types.text()),
                (events.source[tested.rows], tested.x[:, own]),
                BENIGN_TYPE,
                seed,
            ).items()
        },
    }

    # The refit sees every period. The network continues from its evaluated weights.
    kept_back, known = known.only(calibrating), known.only(drawn_again)
    refitted = known.only(np.setdiff1d(drawn_again, calibrating))
    refitted = refitted.standing_for(events.label_name[labelled])
    if blend.network_share:
        _fit_network(network, replay, columns, refitted, max(curve.best // 3, 1))
    trees = _fit_trees(refitted, columns, seed, rounds=trees.rounds)
    by_network = _network_outputs(network, replay, columns, kept_back)[0]
    logits = by_network, trees.logits(kept_back.x[:, columns])
    before = held_out.score[tested.rows.searchsorted(calibrating)]
    blend = _recalibrated(blend, before, logits, kept_back.truth)
    typer = _fit_typer(inputs, known, columns, seed, labelled)
    encoding = vars(fitted).copy()
    settings = {name: encoding.pop(name) for name in ("numbers", "vocabulary")} | {
        "view": view,
        "blockSize": block_size,
        "blend": asdict(blend),
        "trees": trees.text,
        "types": typer.types.to_settings(),
        "labelledUntil": None if events.known is None else float(events.known[labelled[-1]]),
    }
    arrays = encoding | vars(typer.familiar) | training.weights_of(network)
    return Trained(Model("events", settings, arrays), report, acceptance.beats_chance(held_out))


def unseen(stored: Model, graph: Graph) -> Unseen | None:
    """Return the labels of the events after the last that this model learned from, if it says."""
    events = graph.events
    if "labelledUntil" not in stored.settings or events.label is None:
        return None
    if events.known is None:  # without times, nothing tells which labels are new
        return None
    is_labelled = events.label != UNKNOWN
    is_new = is_labelled & (events.known > stored.settings["labelledUntil"])
    blinded = replace(events, label=np.where(is_new, UNKNOWN, events.label))
    rows, share = np.flatnonzero(is_new), float(is_new.sum() / is_labelled.sum())
    return Unseen(replace(graph, events=blinded), rows, events.label[rows], share)


@training.on_one_thread()
def score(stored: Model, graph: Graph, options: TrainOptions, device: torch.device) -> EventScores:
    model = EventModel(stored, graph, device)
    probability, codes = model.history()
    return EventScores(model.graph.events, probability, Categorical(codes, model.types.vocabulary))


def _fit_trees(examples: _Examples, columns: Array, seed: int, **stop: Any) -> Trees:
    x = examples.x[:, columns]
    return Trees.fit(x, examples.truth, seed, weight=examples.weight, **stop, **_TREES)


def _fit_typer(
    inputs: EventInputs, examples: _Examples, columns: Array, seed: int, rows: Array
) -> Typer:
    """`examples` were drawn from the events in `rows`."""
    threats = examples.only(examples.rows[examples.truth == THREAT])
    own = inputs.standardised(threats.x[:, inputs.groups[OWN]])
    names = inputs.events.label_name
    assert names is not None
    types = ThreatTypes.fit(threats.x[:, columns], threats.types, seed, names[rows])
    return Typer(types, Familiar.fit(own, threats.types, seed), columns)


def _require_labels(label: Array | None) -> None:
    threats, benign = (0 if label is None else int((label == v).sum()) for v in (THREAT, BENIGN))
    if min(threats, benign) < LEAST_PER_CLASS:
        raise UnsupportedTaskError(
            f"{'Too few events are' if threats + benign else 'No event is'} labelled: event scores "
            f"need {LEAST_PER_CLASS} threats and {LEAST_PER_CLASS} benign events, and there are "
            f"{threats:,} and {benign:,}. `graphwarden train anomalies` needs no labels."
        )


def _per_type(rows: Array, types: Categorical, most: int, seed: int) -> Array:
    shuffled = np.random.default_rng(seed).permutation(rows)
    codes = types.codes[shuffled]
    return np.sort(np.concatenate([shuffled[codes == code][:most] for code in np.unique(codes)]))


def _share_of_each_type(rows: Array, types: Categorical, share: float, seed: int) -> Array:
    """Return one row at least."""
    drawn = splits.at_random(rows, types.sorted_codes(), seed, (share, 1)).train
    return drawn if len(drawn) else rows[:1]


def _thinned(parts: Split, types: Categorical, seed: int) -> Split:
    """Bound the examples in memory. The held-out ones keep their proportions."""
    random = np.random.default_rng(seed)

    def evenly(rows: Array) -> Array:
        shuffled, share = random.permutation(rows), min(_MOST_HELD_OUT / len(rows), 1)
        is_benign = types[shuffled].isin([BENIGN_TYPE])
        classes = shuffled[is_benign], shuffled[~is_benign]
        return np.sort(np.concatenate([own[: math.ceil(len(own) * share)] for own in classes]))

    validation, test = evenly(parts.validation), evenly(parts.test)
    train = _per_type(parts.train, types, _MOST_PER_TYPE, seed)
    return replace(parts, train=train, validation=validation, test=test)


def _best_view(
    inputs: EventInputs, taught: _Examples, checked: _Examples, seed: int
) -> tuple[tuple[str, ...], Trees]:
    grown = []
    errors: list[Array] = []
    for view in _VIEWS:
        if errors and errors[0].sum() <= 1:
            break  # nothing can do enough better
        if len(columns := columns_of(inputs, view)):
            validation = checked.x[:, columns], checked.truth
            trees = _fit_trees(taught, columns, seed, validation=validation)
            grown.append((view, trees))
            logits = trees.logits(validation[0])
            verdict = logits >= metrics.best_threshold(checked.truth, logits, macro=True)
            errors.append(np.abs(verdict - checked.truth))
    return grown[simplest_good(errors)]


def _blend(
    logits: tuple[Array, Array], truth: Array, shares: Sequence[float] = NETWORK_SHARES
) -> Blend:
    blend = Blend.choose(*logits, truth, None, shares)
    probability = blend.probability(*logits)
    threshold = metrics.best_threshold(truth, probability, macro=True)
    if truth.mean() < 0.5:
        threshold = max(threshold, metrics.quiet_threshold(truth, probability, *_QUIET))
    return replace(blend, threshold=threshold)


def _recalibrated(
    evaluated: Blend, before: Array, logits: tuple[Array, Array], truth: Array
) -> Blend:
    """Calibrate the refit on events that it did not learn from, and hold it to the printed rate.

    `before` holds the evaluated model's scores of the same events. The threshold rises by as much
    as the benign events that rank near it have risen, so that as many of them pass it.
    """
    blend, is_benign = evaluated.recalibrated(*logits, truth), truth == BENIGN
    if not is_benign.any():
        return blend
    false_alarms = int((before[is_benign] >= evaluated.threshold).sum())
    near = slice(min(false_alarms // 2, is_benign.sum() - 1), 3 * false_alarms // 2 + _NEAR_RANKS)
    old, new = (
        logit(np.sort(own[is_benign])[::-1][near].clip(1e-9, 1 - 1e-9)).mean()
        for own in (before, blend.probability(*logits))
    )
    return replace(blend, threshold=float(expit(logit(evaluated.threshold) + max(new - old, 0))))


def _window_embeddings(
    network: GatedNetwork, replay: Replay, columns: Array, examples: _Examples, bounds: Array
) -> tuple[Tensor, slice]:
    if bounds[0] == 0:
        replay.restart()
    own = slice(*np.searchsorted(examples.rows, bounds[[0, -1]]))
    states = replay.through(network, bounds)
    x = torch.as_tensor(examples.x[own][:, columns], device=states.device)
    return network.embed(x, states[examples.rows[own] - bounds[0]]), own


@torch.no_grad()
def _network_outputs(
    network: GatedNetwork, replay: Replay, columns: Array, examples: _Examples
) -> tuple[Array, Array]:
    """Return the logits and the embeddings."""
    windows = replay.windows(_BLOCKS_PER_STEP, examples.rows[-1] + 1)
    parts = [_window_embeddings(network, replay, columns, examples, own)[0] for own in windows]
    embedding = torch.cat(parts)
    return network.judge(embedding).cpu().numpy(), embedding.cpu().numpy()


def _fit_network(
    network: GatedNetwork,
    replay: Replay,
    columns: Array,
    examples: _Examples,
    passes: int,
    held_out: _Examples | None = None,
) -> training.Curve:
    windows = replay.windows(_BLOCKS_PER_STEP, examples.rows[-1] + 1)
    upcoming = cycle(windows)
    assert examples.weight is not None
    shares = examples.weight / examples.weight.sum()

    def loss() -> Tensor:
        embedding, own = _window_embeddings(network, replay, columns, examples, next(upcoming))
        logits = network.judge(embedding)
        truth, weight = (torch.as_tensor(a[own]).to(logits) for a in (examples.truth, shares))
        total = binary_cross_entropy_with_logits(logits, truth, weight, reduction="sum")
        return total * len(windows)

    def figure() -> float:
        assert held_out is not None
        logits = _network_outputs(network, replay, columns, held_out)[0]
        return -float(metrics.log_losses(held_out.truth, logits).mean())

    schedule = training.Schedule(passes, len(windows), _LEARNING_RATE, patience=2)
    return training.fit(network, loss, schedule, figure if held_out else None)
