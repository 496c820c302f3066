"""Forecasting new links and attacks or, without times, finding the links that are missing."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch
from scipy import sparse

from cypher.errors import InputError, UnsupportedTaskError
from cypher.progress import tracked
from gnn import baselines, metrics, training
from gnn.contraction import contracted
from gnn.ensemble import Blend, platt
from gnn.features.history import PAIR_FEATURES, RUNNING_FEATURES, History, Scales
from gnn.forecasting import next_event, periods, ranking
from gnn.forecasting.periods import Period, Span
from gnn.forecasting.ranking import JUDGED_AT, Examples, Forecaster
from gnn.forecasting.reasons import likeliest_types, reasons
from gnn.forecasting.risk import LabelledAttacks, Risk, attack_chances
from gnn.graph import TYPE, Array, Categorical, Events, Graph, adjacency
from gnn.layers.link_ranker import LinkRanker
from gnn.model import Model, Trained
from gnn.options import TrainOptions
from gnn.predictions import Links
from gnn.wording import duration, parse_duration

LEAST_NEW_LINKS = 20

_JUDGED_SOURCES = 2_000
_SOURCES_PER_PASS = 256
_UNLABELLED_SHARE = 0.1  # of the test period, which forecastRisk can do without
_HARMLESS_WEIGHT = 0.01  # of a link that is surely no attack, when --limit chooses


@dataclass(frozen=True)
class _Timeline:
    graph: Graph
    events: Events
    scales: Scales
    spans: list[Span]  # none without times
    seed: int

    def periods(self, *roles: str) -> Iterable[Period]:
        if not self.spans:
            return periods.by_masking(self.graph, self.events, self.scales, roles, self.seed)
        wanted = [span for span in self.spans if span.role in roles]
        found = periods.over_time(self.graph, self.events, self.scales, wanted)
        return tracked(found, "Replaying the history", len(wanted), logged=False)

    def history(self) -> History:
        return History(self.graph, self.events, self.scales)

    def new_risk(self, attacks: LabelledAttacks) -> Risk:
        return Risk(self.graph, self.events, attacks.known_at, np.array(self.scales.rates))

    def start(self, role: str) -> int:
        return next(span.start for span in self.spans if span.role == role)


def train(graph: Graph, options: TrainOptions, device: torch.device) -> Trained:
    graph, events, is_timed = _prepared(graph)
    assert events.known is not None
    if options.horizon and not is_timed:
        raise InputError("--horizon: this dataset's events have no time.")
    horizon = parse_duration("--horizon", options.horizon, graph.dated) if options.horizon else None
    spans = periods.spans(events.known, horizon) if is_timed else []
    timeline = _Timeline(graph, events, Scales.fit(graph, events), spans, options.seed)
    torch.manual_seed(options.seed)
    random = np.random.default_rng(options.seed)
    attacks = LabelledAttacks.of(graph, events)
    examples, with_newcomers, risk = _examples(timeline, attacks, random)
    taught = Examples.join(examples["train"], device)
    network = new_network(taught.x.shape[1], device)
    network.standardise_by(taught.x[taught.targets[::10].clamp(min=0).ravel()])

    report: dict[str, Any] = {"split": "time" if is_timed else "random", "curves": {}}
    if is_timed:
        # Each history takes gigabytes on a large graph, so one ends before the next begins.
        histories, test = [timeline.history()], timeline.start("test")
        curve = next_event.teach(network, histories[0], timeline.start("validation"), random)
        report["curves"]["next event"] = asdict(curve)
        report["nextEvent"] = next_event.back_test(
            network, lambda: histories.pop() if histories else timeline.history(), test, random
        )
        horizon = horizon or float(events.known[-1] - events.known[test - 1])
        report["horizon"] = duration(horizon, graph.dated)
    else:
        network.pair_scale.fit(taught.pair_x[::10].flatten(0, 1).float())
    report["curves"]["new links"] = asdict(ranking.teach(network, taught))
    del taught
    examples["train"] = examples["train"][-3:]  # all that the refit needs
    for period in timeline.periods("validation", "test"):
        forecaster, new = Forecaster(network, period), period.new_links(with_newcomers)
        logits, hits = forecaster.outcomes(new, random)
        if period.role == "validation":
            scaling = platt(logits, hits)
        else:
            report |= _back_test(forecaster, period, new, random) | {
                "withNewcomers": with_newcomers
            }
        del forecaster, period  # before the next snapshot is made
    report["hits"] = {
        "expected": scaling.probability(logits, logits).sum(),
        "found": int(hits.sum()),
    }

    # The refit continues on the later periods, which are the most like the future.
    later = [part for role in periods.ROLES[1:] for part in examples[role]]
    ranking.teach(network, Examples.join([*examples["train"], *later], device), gently=True)
    settings = {"scales": timeline.scales._asdict(), "scaling": asdict(scaling), "horizon": horizon}
    if risk and _labels_end_early(timeline, attacks):
        risk = _risk_of_labelled_history(timeline, attacks, horizon, random)
    if fitted := risk and risk.fit(options.seed):
        settings["risk"], report["risk"] = fitted
        report["riskHasUndatedLabels"] = attacks.has_undated_entities
    return Trained(Model("links", settings, training.weights_of(network)), report)


def score(model: Model, graph: Graph, options: TrainOptions, device: torch.device) -> Links:
    """Return each source's `top` new links, and of those the best `limit` (0 for all)."""
    if not len(graph.events):  # which clears the earlier forecast
        none = np.zeros(0, np.int64)
        return Links(none, none, np.zeros(0), none, np.zeros(0, object), None, None)
    (graph, events, _), settings = _prepared(graph), model.settings
    now, forecaster = _present(model, graph, events, device)
    history, horizon = now.history, settings["horizon"]
    assert events.known is not None
    chances, latest = attack_chances(graph, events), float(events.known[-1])
    favour = np.ones(len(graph.entities)) if chances is None else chances[1] + _HARMLESS_WEIGHT
    source, target, scores = _search(
        forecaster, Blend(**settings["scaling"]), favour, options, graph.undirected
    )
    links = Links(
        source,
        target,
        scores,
        rank=np.arange(len(source)) - np.searchsorted(source, source) + 1,
        # On a copy, so that the matrices which the graph caches are freed afterwards.
        reasons=reasons(replace(graph), now, source, target, horizon),
        threat=None if chances is None else chances[1][source],
        type=likeliest_types(history, source, target),
        period=(latest, latest + horizon) if horizon else None,
    )
    if "risk" not in settings or chances is None or not (chances[0] >= 0.5).any():
        return links
    known_at = np.where(chances[0] >= 0.5, -np.inf, np.inf)  # every score is known by now
    risk, role = Risk(graph, events, known_at, history.counters.rates).forecast(
        settings["risk"], now
    )
    return replace(links, risk=risk, role=None if graph.undirected else role)


def chance(model: Model, graph: Graph, ends: Array) -> float:
    """Return the score of one link, whether or not it is among its source's candidates."""
    if not len(graph.events):
        return 0
    now, forecaster = _present(model, *_prepared(graph)[:2], torch.device("cpu"))
    source, target = ends[:1].astype(np.int64), ends[1]
    rivals = now.history.candidates(now.snapshot, source)[0][0]
    targets = np.r_[target, rivals[(rivals != target) & (rivals >= 0)]][None]
    pairs = now.history.given(source, targets)[1]
    found, logits = forecaster.best_of(source, targets, pairs, targets.shape[1])
    own = logits[found == target]
    return float(Blend(**model.settings["scaling"]).probability(own, own)[0])


def _present(
    model: Model, graph: Graph, events: Events, device: torch.device
) -> tuple[Period, Forecaster]:
    history = History(graph, events, Scales(**model.settings["scales"]))
    now = Period("now", history, history.freeze(len(events)), events[np.arange(0)])
    network = new_network(now.snapshot.x.shape[1], device)
    training.restore(network, model.arrays)
    return now, Forecaster(network, now)


def _prepared(graph: Graph) -> tuple[Graph, Events, bool]:
    """Return the graph, its events in each direction that they have, and whether time passes."""
    graph = contracted(graph, keep_scored=False)
    events = graph.directions["any"] if graph.undirected else graph.events
    if not len(events):
        raise UnsupportedTaskError("Too few links: the dataset has no event.")
    known = events.known
    is_timed = known is not None and bool((np.isfinite(known) & (known < known[-1])).any())
    return graph, events if is_timed else replace(events, known=np.zeros(len(events))), is_timed


def new_network(features: int, device: torch.device) -> LinkRanker:
    return LinkRanker(RUNNING_FEATURES, features - RUNNING_FEATURES, PAIR_FEATURES).to(device)


def _examples(
    timeline: _Timeline, attacks: LabelledAttacks, random: np.random.Generator
) -> tuple[dict[str, list[Examples]], bool, Risk | None]:
    """Around one server, nearly every new link starts at an entity never seen before. Those links
    still teach who gets chosen, so they stand in where known sources give too few.
    """
    for with_newcomers in (False, True):
        examples: dict[str, list[Examples]] = {role: [] for role in periods.ROLES}
        most, risk = dict.fromkeys(periods.ROLES, 0), None
        if timeline.spans and (attacks.known_at < np.inf).any():
            risk = timeline.new_risk(attacks)
        for period in timeline.periods(*periods.ROLES):
            new = period.new_links(with_newcomers)
            examples[period.role].append(Examples.of(period, new, random))
            most[period.role] = max(most[period.role], new.nnz)
            if risk:
                risk.observe(period, random)
            del period  # before the next snapshot is made
        if min(most["train"], most["validation"], most["test"]) >= LEAST_NEW_LINKS:
            if risk:
                risk.finish()
            return examples, with_newcomers, risk
    raise UnsupportedTaskError(
        f"Too few new links: this needs {LEAST_NEW_LINKS} that end at a known entity in each of a "
        f"training, the validation and the test period, and they hold {most['train']:,}, "
        f"{most['validation']:,} and {most['test']:,}. Load more events, or lengthen --horizon."
    )


def _labels_end_early(timeline: _Timeline, attacks: LabelledAttacks) -> bool:
    test_period = len(timeline.events) - timeline.start("test")
    return len(timeline.events) - attacks.end > _UNLABELLED_SHARE * test_period


def _risk_of_labelled_history(
    timeline: _Timeline,
    attacks: LabelledAttacks,
    horizon: float | None,
    random: np.random.Generator,
) -> Risk | None:
    """The latest events have no labels yet, and must not pass for periods without attacks."""
    assert timeline.events.known is not None
    try:
        spans = periods.spans(timeline.events.known[: attacks.end], horizon)
    except InputError:  # the labelled history is too short for this horizon
        return None
    risk = timeline.new_risk(attacks)
    for period in replace(timeline, spans=spans).periods(*periods.ROLES):
        risk.observe(period, random)
        del period  # before the next snapshot is made
    risk.finish()
    return risk


def _back_test(
    forecaster: Forecaster, period: Period, new: sparse.csr_array, random: np.random.Generator
) -> dict[str, Any]:
    snapshot, later = period.snapshot, period.later
    sources = random.permutation(np.flatnonzero(np.diff(new.indptr)))[:_JUDGED_SOURCES]
    passes = np.array_split(sources, 1 + len(sources) // _SOURCES_PER_PASS)
    forecast = np.vstack([forecaster.best(part, JUDGED_AT)[0] for part in passes])
    heuristics = baselines.link_forecasts(
        snapshot.linked, sources, period.allowed, snapshot.last_received, JUDGED_AT
    )
    choices = snapshot.is_target.sum() - np.diff(snapshot.linked.indptr)[sources]
    by_type = {}
    types = later.columns.categories.get(TYPE, Categorical(later.source[:0], ()))
    for name in types.values:
        own = later[np.flatnonzero(types.isin([name]))]
        truth = new.multiply(adjacency(own.source, own.target, new.shape[0])).tocsr()[sources]
        if len(judged := np.flatnonzero(truth.sum(1))):
            recall = metrics.link_recall(truth[judged], forecast[judged])
            by_type[name] = {"links": int(truth.sum()), "recallAt10": recall}
    return {
        "examples": {"sources": len(sources), "newLinks": int(new[sources].sum())},
        "headline": "recallAt10",
        "recallAt10": metrics.link_recall(new[sources], forecast),
        "chance": float(np.mean(JUDGED_AT / np.maximum(choices, JUDGED_AT))),
        "byType": by_type,
        "baselines": {
            name: {"recallAt10": metrics.link_recall(new[sources], found)}
            for name, found in heuristics.items()
            if name != "recency" or np.ptp(snapshot.last_received)
        },
    }


def _search(
    forecaster: Forecaster, scaling: Blend, favour: Array, options: TrainOptions, undirected: bool
) -> tuple[Array, Array, Array]:
    """Return the links that `score * favour` puts within the limit, by source and then by score."""
    gain, limit = forecaster.log_gain, options.limit
    ceiling = favour * scaling.probability(gain, gain)  # no link scores above its source's gain
    queue = np.argsort(-ceiling, kind="stable")
    queue = queue[forecaster.snapshot.is_source[queue]]
    found = [(queue[:0], queue[:0], gain[:0])]

    def merged() -> tuple[Array, Array, Array]:
        source, target, scores = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(-scores * favour[source], kind="stable")
        if undirected:  # a pair is forecast once, from its likelier end
            pairs = np.sort([source[order], target[order]], axis=0)
            order = order[np.sort(np.unique(pairs, axis=1, return_index=True)[1])]
        order = order[: limit or None]
        return source[order], target[order], scores[order]

    for start in range(0, len(queue), _SOURCES_PER_PASS):
        sources = queue[start : start + _SOURCES_PER_PASS]
        if limit:
            found = [merged()]
            source, _, scores = found[0]
            if len(scores) == limit and scores[-1] * favour[source[-1]] >= ceiling[sources[0]]:
                break
        ends, logits = forecaster.best(sources, options.top)
        used = ends >= 0
        scores = scaling.probability(logits[used], logits[used])
        found.append((sources[np.nonzero(used)[0]], ends[used], scores))
    source, target, scores = merged()
    order = np.lexsort((-scores, source))
    return source[order], target[order], scores[order]
