"""`forecastRisk`: who will be involved in the attacks of the next period, and at which end."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cypher.errors import InputError
from gnn.evaluation.intervals import Figures, Resamples
from gnn.graph import Categorical
from gnn.learning.calibration import Calibration
from gnn.learning.trees import Examples, Trees
from gnn.links import tuning
from gnn.links.attacks import LabelledAttacks
from gnn.links.periods import Period, Role, cut_into_spans
from gnn.links.risk_inputs import AttackCounts, AttackHistory
from gnn.links.timeline import Timeline
from gnn.support.arrays import Array, in_pieces
from gnn.support.records import Record, optional

_SCORED_PER_PASS = 100_000


class RiskModel(Record):
    trees: Trees
    calibration: Calibration
    roles: Trees

    def forecast(self, attacks: AttackCounts) -> tuple[Array, Categorical]:
        """Return each entity's risk, and whether it would be the source or the target."""
        size = len(attacks.counts)
        logits, as_source = np.empty((2, size))
        for rows in in_pieces(np.arange(size), _SCORED_PER_PASS):
            x = attacks.features(rows)
            logits[rows], as_source[rows] = self.trees.logits(x), self.roles.logits(x)
        risk = np.where(attacks.snapshot.is_known, self.calibration.probability(logits), np.nan)
        return risk, Categorical((as_source > 0).astype(int), ("target", "source"))


class RiskFigures(Figures):
    auprc: float
    expected: float | None = optional()  # entities in attacks
    found: float | None = optional()


class _Examples(NamedTuple):
    x: Array
    involved: Array
    as_source: Array
    weight: Array
    degree: Array


class RiskObserver:
    """Notes who takes part in each period's attacks, given those known at its start."""

    def __init__(self, timeline: Timeline, attacks: LabelledAttacks) -> None:
        self._is_attack = attacks.known_at < np.inf
        self._history: AttackHistory | None = AttackHistory(timeline.events, attacks.known_at)
        self._seen: list[tuple[Role, _Examples]] = []

    def observe(self, period: Period, random: np.random.Generator) -> None:
        assert self._history
        start, known = period.history.counters.position, np.flatnonzero(period.snapshot.is_known)
        attacks = period.later[np.flatnonzero(self._is_attack[start:][: len(period.later)])]
        as_source = np.isin(known, attacks.source)
        involved = (as_source | np.isin(known, attacks.target)).astype(int)
        classes = [np.flatnonzero(involved == value) for value in (0, 1)]
        is_judged = period.role in (Role.VALIDATION, Role.TEST)
        most = tuning.RISK_EXAMPLES_TO_JUDGE if is_judged else tuning.RISK_EXAMPLES_TO_LEARN
        rows = np.concatenate([random.permutation(members)[:most] for members in classes])
        weight = np.array([max(len(members) / most, 1) for members in classes])[involved[rows]]
        x, linked = self._history.at(period).features(known[rows]), period.snapshot.linked
        degree = (linked.sum(0) + linked.sum(1))[known[rows]]
        self._seen.append(
            (period.role, _Examples(x, involved[rows], as_source[rows], weight, degree))
        )

    def finished(self) -> Self:
        """Free the counters, once all periods have been observed."""
        self._history = None
        return self

    def examples(self, *roles: Role) -> _Examples:
        parts = [examples for role, examples in self._seen if role in roles]
        return _Examples(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class RiskCandidate:
    observed: RiskObserver
    trees: Trees
    calibration: Calibration
    figures: dict[str, RiskFigures]

    @staticmethod
    def evaluate(observed: RiskObserver, seed: int) -> RiskCandidate | None:
        """Fit and back-test the trees. Returns None if the attacks are too few."""
        parts = train, validation, test = [
            observed.examples(role) for role in (Role.TRAIN, Role.VALIDATION, Role.TEST)
        ]
        to_learn, *to_judge = (np.bincount(part.involved, minlength=2).min() for part in parts)
        if to_learn < tuning.LEAST_TO_LEARN_RISK or min(to_judge) < tuning.LEAST_TO_JUDGE_RISK:
            return None
        held_out = Examples(validation.x, validation.involved)
        trees = Trees.fit(train.x, train.involved, seed, tuning.RISK_TREES, validation=held_out)
        # The calibration also undoes the sampling of the classes.
        others, involved = (train.weight[train.involved == value].mean() for value in (0, 1))
        logits, shift = trees.logits(validation.x), float(np.log(involved / others))
        calibration = Calibration.fit(logits, validation.involved, validation.weight, shift)
        return RiskCandidate(observed, trees, calibration, _back_test(trees, calibration, test))

    @property
    def winning_baselines(self) -> list[str]:
        return self.figures["Graphwarden"].beaten_by(self.figures, "auprc")

    def refit(self, seed: int) -> RiskModel:
        train = self.observed.examples(Role.TRAIN)
        whole = self.observed.examples(Role.TRAIN, Role.REFIT, Role.VALIDATION, Role.TEST)
        boosting, involved = (
            replace(tuning.RISK_TREES, rounds=self.trees.rounds),
            whole.involved == 1,
        )
        return RiskModel(
            trees=Trees.fit(whole.x, whole.involved, seed, boosting),
            calibration=self.calibration.for_refit(train.involved, whole.involved),
            roles=Trees.fit(whole.x[involved], whole.as_source[involved], seed, tuning.ROLE_TREES),
        )


def of_labelled_history(
    observed: RiskObserver,
    timeline: Timeline,
    attacks: LabelledAttacks,
    random: np.random.Generator,
) -> RiskObserver | None:
    """Observe again if the latest events have no labels yet: they must not pass for peace."""
    events, test_start = timeline.events, timeline.start(Role.TEST)
    assert events.known is not None
    if len(events) - attacks.end <= tuning.UNLABELLED_SHARE * (len(events) - test_start):
        return observed
    try:
        spans = cut_into_spans(events.known[: attacks.end], timeline.horizon)
    except InputError:  # the labelled history is too short for this horizon
        return None
    observed = RiskObserver(timeline, attacks)
    for period in replace(timeline, spans=spans).periods():
        observed.observe(period, random)
        del period  # before the next snapshot is made
    return observed.finished()


def _back_test(trees: Trees, calibration: Calibration, test: _Examples) -> dict[str, RiskFigures]:
    resamples = Resamples(test.involved, test.weight)

    def judged(score: Array, **counts: float) -> RiskFigures:
        return RiskFigures.estimated({"auprc": resamples.ranking(score)["auprc"]}, **counts)

    logits = trees.logits(test.x)
    return {
        "Graphwarden": judged(
            logits,
            expected=float(calibration.probability(logits) @ test.weight),
            found=float(test.involved @ test.weight),
        ),
        "in an attack recently": judged(-test.x[:, 0]),
        "degree": judged(test.degree),
    }
