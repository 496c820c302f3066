"""What a batch of scored events becomes: answers, and parameters for the database."""

import math
from typing import Any

from pydantic_core import to_json

from cypher.dataset import LABEL_TIME, Arrival, Dataset
from cypher.labels import BENIGN
from gnn.events.online import EventAnswer
from gnn.live import Live, Update
from graphwarden.service.bodies import Answer, answer
from graphwarden.service.repeats import Repeats

_STORED = ("threatScore", "predictedType", "reasons", "expectedLoss")  # as in `EventAnswer`


def dated(dataset: Dataset, arrival: Arrival) -> Arrival:
    """Where labels have times, one that comes with its event and has none is known at once."""
    if arrival.label in (None, BENIGN) or dataset.label_delay is not None:
        return arrival
    values = (
        arrival.time if column.name == LABEL_TIME and value is None else value
        for column, value in zip(dataset.event_columns, arrival.values, strict=True)
    )
    return arrival._replace(values=tuple(values))


def answers_to(
    live: Live, arrivals: list[Arrival], update: Update, repeats: Repeats
) -> list[Answer]:
    """`update` is that of the new arrivals. A repeat gets its event's prediction."""
    ends, answers = update.entities, list[Answer]()
    new = zip(update.sources, update.targets, update.events, strict=True)
    for place, arrival in enumerate(arrivals):
        if stored := repeats.stored.get(place):
            event = EventAnswer._make(map(stored.get, _STORED))
            answers.append(answer(live.entity(arrival.source), live.entity(arrival.target), event))
        elif place in repeats.first:
            answers.append(answers[repeats.first[place]])
        else:
            source, target, event = next(new)
            answers.append(answer(ends[source], ends[target], event))
    return answers


def judged(live: Live, arrivals: list[Arrival], is_list: bool) -> bytes:
    """Answer for events that are not stored, each as if it came next."""
    events = live.judge(arrivals) if live.scores_events else [EventAnswer()] * len(arrivals)
    answers = [
        {**answer(live.entity(arrival.source), live.entity(arrival.target), event), "stored": False}
        for arrival, event in zip(arrivals, events, strict=True)
    ]
    return to_json(answers if is_list else answers[0])


def dry_run(live: Live, arrivals: list[Arrival], is_list: bool) -> bytes:
    """Like `judged`, where events that are stored may follow."""
    answers = judged(live, live.kinds.with_entity_ids(arrivals), is_list)
    if math.isfinite(live.growing.latest):
        # The counters have taken in the latest instant, so no event can join it any more.
        live.growing.latest = math.nextafter(live.growing.latest, math.inf)
    return answers


def predictions(dataset: Dataset, update: Update) -> dict[str, Any]:
    """Cypher has no `if`, so each write that may be skipped is a list of one or none."""
    crossed = [
        (j, own["reasons"]) for j, own in enumerate(update.changes) if own and "reasons" in own
    ]
    # A new event is too young for `benign` to be the last word, where labels are known to be late.
    is_late = dataset.label_delay or dataset.benign_after or dataset.has_event_label_times
    undecided = (None, BENIGN) if is_late else (None,)
    alerts = [
        [{"reasons": event.reasons, "expectedLoss": event.expected_loss, "provisionalLabel": label}]
        if event.reasons and (label := arrival.label) in undecided
        else None
        for arrival, event in zip(update.arrivals, update.events, strict=True)
    ]
    return {
        "keys": update.keys,
        "kinds": update.kinds,
        "entityScores": [entity["model"] and [entity["threatScore"]] for entity in update.entities],
        "changes": [own and [own] for own in update.changes],
        "raised": [place for place, reasons in crossed if reasons is not None],
        "lowered": [place for place, reasons in crossed if reasons is None],
        "sources": update.sources,
        "targets": update.targets,
        "scores": [event.score for event in update.events],
        "predictedTypes": [event.predicted_type for event in update.events],
        "alerts": alerts,
        "uses": update.uses,
    }
