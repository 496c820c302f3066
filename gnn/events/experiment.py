"""The labelled events that each stage of training uses, with their features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cypher.errors import UnsupportedTaskError
from gnn.evaluation.splits import RandomSplit, Split
from gnn.events import labels, tuning
from gnn.events.inputs import EventEncoding, EventInputs
from gnn.events.options import EventOptions
from gnn.events.preparation import in_reading_order, prepared
from gnn.events.splits import split_events
from gnn.graph import BENIGN, BENIGN_TYPE, THREAT, UNKNOWN, Categorical, Events, Graph
from gnn.support.arrays import Array, in_pieces

_ROWS_PER_PASS = 20_000


@dataclass(frozen=True)
class EventExamples:
    rows: Array  # ascending
    x: Array
    truth: Array
    types: Categorical
    weight: Array | None = None

    def only(self, rows: Array) -> EventExamples:
        kept = np.flatnonzero(np.isin(self.rows, rows))
        return EventExamples(self.rows[kept], self.x[kept], self.truth[kept], self.types[kept])

    def with_columns(self, places: Array) -> EventExamples:
        return replace(self, x=self.x[:, places])

    def weighted_as(self, population: Categorical) -> EventExamples:
        """Weigh each example by how many events of its type it was drawn from."""
        size = len(population.values)
        drawn, total = (np.bincount(t.codes, minlength=size) for t in (self.types, population))
        return replace(self, weight=total[self.types.codes] / drawn[self.types.codes])


@dataclass(frozen=True)
class Experiment:
    """Features can only be read in time order, so all that any stage needs are read at once.

    Evaluation uses `sample`, which is `split` with its parts capped. The refit uses `refit_rows`
    without `calibration_rows`. `examples` holds the features of them all.
    """

    graph: Graph  # with the ripe labels only
    types: Categorical
    inputs: EventInputs
    seed: int
    split: Split  # of all labelled events
    notes: list[str]
    sample: Split  # of those whose features are read
    refit_rows: Array  # drawn from every period alike
    calibration_rows: Array  # a part of the test sample, which the refit leaves out
    examples: EventExamples

    @staticmethod
    def of(graph: Graph, options: EventOptions) -> Experiment:
        graph = labels.with_presumed_benign(in_reading_order(prepared(graph)))
        ripe, seed = graph.with_events(label=labels.ripe_labels(graph)), options.seed
        events, types = ripe.events, ripe.events.label_name
        _require_labels(events.label, _too_young(graph, ripe))
        assert events.label is not None and types is not None
        split, notes = split_events(events, options.split == "random", seed)
        sample = _sampled(split, types, seed)
        refit = _capped_per_type(np.flatnonzero(events.label != UNKNOWN), types, seed)
        calibration = _share_of_each_type(sample.test, types, tuning.CALIBRATION_SHARE, seed)

        inputs = EventInputs(graph, EventEncoding.fit(graph, split.train))
        notes += _too_young(graph, ripe) + _unused_labels(graph, inputs.encoding)
        rows = np.unique(np.concatenate([sample.train, sample.validation, sample.test, refit]))
        pieces = in_pieces(rows, _ROWS_PER_PASS)
        x = np.vstack([inputs.read(piece, inputs.encoding.groups) for piece in pieces])
        examples = EventExamples(rows, x, events.label[rows], types[rows])
        return Experiment(
            ripe, types, inputs, seed, split, notes, sample, refit, calibration, examples
        )

    def in_context(self, context: Sequence[str]) -> Experiment:
        """Keep only these groups of features."""
        return replace(self, examples=self.examples.with_columns(self.inputs.places_of(context)))

    @property
    def events(self) -> Events:
        return self.graph.events

    @property
    def labelled_rows(self) -> Array:
        return np.flatnonzero(self.events.label != UNKNOWN)

    @cached_property
    def training(self) -> EventExamples:
        return self.examples.only(self.sample.train).weighted_as(self.types[self.split.train])

    @cached_property
    def validation(self) -> EventExamples:
        return self.examples.only(self.sample.validation)

    @cached_property
    def test(self) -> EventExamples:
        return self.examples.only(self.sample.test)


def _too_young(graph: Graph, ripe: Graph) -> list[str]:
    count = int(np.sum(graph.events.label != ripe.events.label))
    note = f"Too young for their threats to be known, and so not learned from: {count:,} labels."
    return [note] if count else []


def _unused_labels(graph: Graph, encoding: EventEncoding) -> list[str]:
    if graph.events.known is None or (encoding.history and encoding.history.maturity is not None):
        return []
    return [
        "Nothing says when most labels became known, so earlier threats are no input. "
        "Say it with --label-delay or --label-time."
    ]


def _require_labels(label: Array | None, notes: list[str]) -> None:
    threats, benign = (0 if label is None else int((label == v).sum()) for v in (THREAT, BENIGN))
    if min(threats, benign) < (least := tuning.LEAST_PER_CLASS):
        if threats >= least and not notes:
            notes = ["If events without a label are benign once old enough, say --benign-after."]
        raise UnsupportedTaskError(
            f"{'Too few events are' if threats + benign else 'No event is'} labelled: event scores "
            f"need {least} threats and {least} benign events, and there are "
            f"{threats:,} and {benign:,}. {''.join(f'{note} ' for note in notes)}"
            "`graphwarden train anomalies` needs no labels."
        )


def _sampled(split: Split, types: Categorical, seed: int) -> Split:
    """Bound the examples in memory. The held-out ones keep their proportions."""
    random = np.random.default_rng(seed)

    def proportional(rows: Array) -> Array:
        shuffled, share = random.permutation(rows), min(tuning.MOST_HELD_OUT / len(rows), 1)
        is_benign = types[shuffled].isin([BENIGN_TYPE])
        classes = shuffled[is_benign], shuffled[~is_benign]
        return np.sort(np.concatenate([part[: math.ceil(len(part) * share)] for part in classes]))

    validation, test = proportional(split.validation), proportional(split.test)
    train = _capped_per_type(split.train, types, seed)
    return replace(split, train=train, validation=validation, test=test)


def _capped_per_type(rows: Array, types: Categorical, seed: int) -> Array:
    shuffled = np.random.default_rng(seed).permutation(rows)
    codes = types.codes[shuffled]
    by_type = (shuffled[codes == code][: tuning.MOST_PER_TYPE] for code in np.unique(codes))
    return np.sort(np.concatenate(list(by_type)))


def _share_of_each_type(rows: Array, types: Categorical, share: float, seed: int) -> Array:
    """Draw this share of the rows of each type, and one row at least."""
    drawn = RandomSplit.of(rows, types.sorted_codes(), seed, (share, 1)).train
    return drawn if len(drawn) else rows[:1]
