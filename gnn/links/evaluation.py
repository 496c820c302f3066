"""Judging the forecast on the test period, beside the usual heuristics."""

import numpy as np
from scipy import sparse

from gnn.evaluation.acceptance import SURE
from gnn.evaluation.intervals import Figures, Resamples
from gnn.evaluation.reports import Report
from gnn.graph import TYPE, Events, adjacency
from gnn.layers.link_ranker import LinkRanker
from gnn.learning.calibration import Calibration
from gnn.links.forecaster import SOURCES_PER_PASS, Forecaster
from gnn.links.next_event_evaluation import NextEventFigures
from gnn.links.periods import Period, Role
from gnn.links.ranking import are_linked
from gnn.links.risk import RiskFigures
from gnn.links.timeline import Timeline
from gnn.support.arrays import Array, in_pieces
from gnn.support.records import Record, optional

JUDGED_AT = 10
_JUDGED_SOURCES, _CALIBRATION_SOURCES = 2_000, 1_000
_LARGEST_HUB = 10_000  # past it, Adamic-Adar would only list the hub's partners, slowly
_LOOKED_AT = 2_000  # of a heuristic's best targets, for those of a kind that can be linked


class Recall(Figures):
    links: int | None = optional()
    recall_at_10: float

    @staticmethod
    def of(truth: sparse.csr_array, forecast: Array) -> Recall:
        by_source = source_recalls(truth, forecast)
        return Recall.estimated({"recall_at_10": Resamples.alike(len(by_source)).mean(by_source)})


class Sizes(Record):
    sources: int
    new_links: int


class Hits(Record):
    """In a sample of the forecast."""

    expected: float
    found: int


class BackTestFigures(Recall):
    examples: Sizes
    chance: float = 0  # the recall of a random choice. Format 1 did not record it
    by_type: dict[str, Recall]
    baselines: dict[str, Recall]
    hits: Hits

    def is_above_chance(self) -> bool:
        error = (self.chance * (1 - self.chance) / self.examples.sources) ** 0.5
        return bool(self.recall_at_10 > self.chance + SURE * error)


class LinkReport(Report, BackTestFigures):
    split: str
    with_newcomers: bool
    horizon: str | None = optional()
    next_event: dict[str, NextEventFigures] | None = optional()
    risk: dict[str, RiskFigures] | None = optional()
    winning_risk_baselines: list[str] | None = optional()
    risk_has_undated_labels: bool | None = optional()


def calibrate_and_judge(
    network: LinkRanker, timeline: Timeline, with_newcomers: bool, random: np.random.Generator
) -> tuple[Calibration, BackTestFigures]:
    """Calibrate on the validation period, and judge on the test period."""
    periods = iter(timeline.periods({Role.VALIDATION, Role.TEST}))
    forecaster = Forecaster(network, next(periods))
    new = forecaster.period.new_links(with_newcomers)
    calibration = Calibration.fit(*_sampled_outcomes(forecaster, new, random))
    del forecaster  # before the next snapshot is made

    (period,) = periods
    forecaster, new = Forecaster(network, period), period.new_links(with_newcomers)
    logits, is_hit = _sampled_outcomes(forecaster, new, random)
    sources = random.permutation(np.flatnonzero(np.diff(new.indptr)))[:_JUDGED_SOURCES]
    passes = in_pieces(sources, SOURCES_PER_PASS)
    forecast = np.vstack([forecaster.best(part, JUDGED_AT)[0] for part in passes])
    choices = period.snapshot.is_target.sum() - np.diff(period.snapshot.linked.indptr)[sources]
    return calibration, BackTestFigures(
        **dict(Recall.of(new[sources], forecast)),
        examples=Sizes(sources=len(sources), new_links=new[sources].sum()),
        chance=np.mean(JUDGED_AT / np.maximum(choices, JUDGED_AT)),
        by_type=_recall_by_type(period.later, new, sources, forecast),
        baselines={
            name: Recall.of(new[sources], found)
            for name, found in heuristic_forecasts(period, sources).items()
            if name != "recency" or np.ptp(period.snapshot.last_received)
        },
        hits=Hits(expected=calibration.probability(logits).sum(), found=is_hit.sum()),
    )


def source_recalls(truth: sparse.csr_array, forecast: Array) -> Array:
    """Return the share of each source's new targets that its row of `forecast` names.

    `truth` is [sources, entities]. `forecast` is [sources, k], with -1 in unused places.
    """
    rows, places = np.nonzero(forecast >= 0)
    named = sparse.csr_array((np.ones(len(rows)), (rows, forecast[rows, places])), truth.shape)
    return np.asarray(truth.multiply(named).sum(1) / truth.sum(1))


def heuristic_forecasts(period: Period, sources: Array) -> dict[str, Array]:
    """Return each heuristic's [sources, JUDGED_AT] new targets, with -1 in unused places."""
    linked = period.snapshot.linked
    partners = (linked + linked.T).tocsr()
    partners.data[:] = 1
    degree = np.diff(partners.indptr)
    ranked = {
        "popularity": np.argsort(-linked.sum(0), kind="stable"),
        "recency": np.argsort(-period.snapshot.last_received, kind="stable"),
    }
    forecasts = {name: np.full((len(sources), JUDGED_AT), -1) for name in [*ranked, "Adamic-Adar"]}
    weight = 1 / np.log(degree.clip(min=2))
    is_taken = np.zeros(len(degree), bool)
    for row, source in enumerate(sources):
        taken = np.append(linked.indices[linked.indptr[source] : linked.indptr[source + 1]], source)
        via = partners.indices[partners.indptr[source] : partners.indptr[source + 1]]
        ranked["Adamic-Adar"] = _by_shared_partners(
            partners, via[degree[via] <= _LARGEST_HUB], weight
        )
        is_taken[taken] = True
        for name, order in ranked.items():
            leading = order[: _LOOKED_AT + len(taken)]
            best = leading[period.may_link(source, leading) & ~is_taken[leading]][:JUDGED_AT]
            forecasts[name][row, : len(best)] = best
        is_taken[taken] = False
    return forecasts


def _by_shared_partners(partners: sparse.csr_array, via: Array, weight: Array) -> Array:
    """Return the partners of `via`, by the sum of the weights of those that they are reached by."""
    starts, stops = partners.indptr[via], partners.indptr[via + 1]
    reached = [partners.indices[start:stop] for start, stop in zip(starts, stops, strict=True)]
    ends, place = np.unique(np.concatenate([via[:0], *reached]), return_inverse=True)
    sums = np.bincount(place, weight[via].repeat(stops - starts), len(ends))
    return np.asarray(ends[np.argsort(-sums, kind="stable")])


def _sampled_outcomes(
    forecaster: Forecaster, new: sparse.csr_array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Return forecasts' log expected links and hits. Likelier sources are drawn more often."""
    eligible = np.flatnonzero(forecaster.period.snapshot.is_source)
    priority = -forecaster.log_gain[eligible] - random.gumbel(size=len(eligible))
    sources = eligible[np.argsort(priority)[:_CALIBRATION_SOURCES]]
    targets, logits = forecaster.best(sources, JUDGED_AT)
    return logits[targets >= 0], are_linked(new, sources, targets)[targets >= 0]


def _recall_by_type(
    later: Events, new: sparse.csr_array, sources: Array, forecast: Array
) -> dict[str, Recall]:
    types, found = later.columns.categories.get(TYPE), {}
    for name in types.values if types else ():
        events = later[np.flatnonzero(later.columns.categories[TYPE].isin([name]))]
        truth = new.multiply(adjacency(events.source, events.target, new.shape[0])).tocsr()[sources]
        if len(judged := np.flatnonzero(truth.sum(1))):
            found[name] = Recall.of(truth[judged], forecast[judged]).replace(links=int(truth.sum()))
    return found
