"""Why an event has its score: its columns, the known threats near it, and the earlier events."""

from dataclasses import replace

import numpy as np

from gnn.events.labels import threat_times
from gnn.events.model import EventModel
from gnn.events.online import LiveEvents
from gnn.explanations.evidence import EventEvidence, Explanation, Fact, strongest_removals
from gnn.explanations.pairs import PairHistory
from gnn.graph import THREAT, Categorical, Columns, Events, Graph, Spare
from gnn.graph.identifiers import MOST_IDENTIFIER_USERS
from gnn.support.arrays import Array
from gnn.support.wording import number

_FEATURES, _KNOWN_THREATS = 5, 5


class KnownThreat(EventEvidence):
    shares: list[str]  # with the event that is explained, such as "source" or "Card 42"


class EventExplanation(Explanation):
    event: EventEvidence
    threat_score: float
    reasons: list[str]
    known_threats: list[KnownThreat]  # the latest that were known when it happened


def explain_event(model: EventModel, graph: Graph, row: int) -> EventExplanation:
    """Explain the published score of the event in this row of a prepared graph."""
    events = graph.events
    event = replace(events[np.array([row])], label=None, label_name=None)
    assert events.score is not None
    score, known = float(events.score[row]), events.known
    is_earlier = np.arange(len(events)) != row if known is None else known < known[row]
    ends, identifiers = np.r_[event.source, event.target], _sharing_identifiers(graph, row)
    is_related = np.any([np.zeros(len(events), bool), *identifiers.values()], axis=0)
    earlier = events[np.flatnonzero(is_earlier)]
    history = PairHistory(graph, earlier, ends, score, is_related[is_earlier])
    event = replace(event, source=history.ends[:1], target=history.ends[1:])

    def scores(before: Graph, variants: Events) -> Array:
        return LiveEvents(model, before, Spare(0, len(variants))).scores(variants)[0]

    benign = np.flatnonzero((events.score < model.blend.threshold) & (events.label != THREAT))
    variants, facts = _made_typical(
        event, events.columns[benign if len(benign) else np.array([row])]
    )
    live = LiveEvents(model, history.graph, Spare(0, len(variants)))
    of_variants, x = live.scores(variants)
    removals = strongest_removals(score, history.anchored(of_variants), _FEATURES)
    of_neighbours = history.explain(lambda before: float(scores(before, event)[0]))
    return EventExplanation(
        **dict(
            of_neighbours.replace(features=[each.weigh(facts[each.place]) for each in removals])
        ),
        event=EventEvidence.of(events, row, graph.entities.keys, graph),
        threat_score=score,
        reasons=live.reasons.of(event, x[:1])[0],
        known_threats=_known_threats(graph, row, identifiers),
    )


def _sharing_identifiers(graph: Graph, row: int) -> dict[str, Array]:
    """For each identifier of the event or its source that no crowd has, mark its events."""
    events, found = graph.events, {}
    of_sources = graph.entities.identifiers[events.source].categories
    for kind, values in (*of_sources.items(), *events.identifiers.categories.items()):
        value = values.values[values.codes[row]]
        has_it = values.isin([value])
        if value and len(np.unique(events.source[has_it])) <= MOST_IDENTIFIER_USERS:
            found[f"{kind} {value}"] = has_it
    return found


def _known_threats(graph: Graph, row: int, identifiers: dict[str, Array]) -> list[KnownThreat]:
    events = graph.events
    if events.known is None:
        return []
    is_known = threat_times(graph, events) < events.known[row]
    shares = {
        "source": events.source == events.source[row],
        "target": events.target == events.target[row],
    } | identifiers
    # Those that share an identifier come first, as a busy target has many.
    rows = np.flatnonzero(is_known & np.any(list(shares.values()), axis=0))
    only_target = np.sum([marks[rows] for marks in shares.values()], 0) == shares["target"][rows]
    return [
        KnownThreat(
            **dict(EventEvidence.of(events, threat, graph.entities.keys, graph)),
            shares=[name for name, marks in shares.items() if marks[threat]],
        )
        for threat in rows[np.lexsort((-rows, only_target))][:_KNOWN_THREATS]
    ]


def _made_typical(event: Events, benign: Columns) -> tuple[Events, list[Fact]]:
    """Return the event, then a copy for each column in which that column is typical."""
    copies = event[np.zeros(1 + len(benign.numbers) + len(benign.categories), int)]
    numbers, categories = copies.columns.numbers, {}
    facts: list[Fact] = []
    for name, values in benign.numbers.items():
        present = values[~np.isnan(values)]
        typical = float(np.median(present)) if len(present) else np.nan
        numbers[name][1 + len(facts)] = typical
        facts.append(_fact(name, float(numbers[name][0]), typical))
    for name, column in benign.categories.items():
        codes = copies.columns.categories[name].codes
        codes[1 + len(facts)] = commonest = np.bincount(column.codes).argmax()
        categories[name] = Categorical(codes, column.values)
        facts.append(_fact(name, column.values[codes[0]], column.values[commonest]))
    return replace(copies, columns=Columns(numbers, categories)), facts


def _fact(name: str, value: float | str, typical: float | str) -> Fact:
    return Fact.of(name, value, typical, [_shown(value), _shown(typical)])


def _shown(value: float | str) -> str:
    if isinstance(value, str):
        return value or "none"
    return "none" if np.isnan(value) else number(value)
