"""Events and weighed evidence, as plain records."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from scipy.special import logit

from gnn.graph import TYPE, Array, Events, Graph

_MINOR = 0.2  # of the strongest effect


def log_odds(probability: Array | float) -> Array:
    return np.asarray(logit(np.clip(probability, 1e-15, 1 - 1e-15)))


def weighed(
    score: float, without: Array, most: int | None = None
) -> list[tuple[int, dict[str, float]]]:
    """Return places and effects on the log odds, strongest first: all, or those that matter."""
    effects = log_odds(score) - log_odds(without)
    least = max(_MINOR * effects.max(initial=0), 1e-6)
    return [
        (int(place), {"effect": float(effects[place]), "scoreWithout": float(without[place])})
        for place in np.argsort(-effects, kind="stable")[:most]
        if most is None or effects[place] >= least
    ]


def event_record(
    events: Events, row: int, keys: Sequence[str] | Array, graph: Graph
) -> dict[str, Any]:
    """Describe an event of `graph`, or one that has arrived since, with its time as written."""
    time: Any = None
    if events.time is not None and not np.isnan(events.time[row]):
        time = float(graph.strays.as_stated(events.time[[row]])[0])
    if graph.dated and time is not None:
        time = (datetime.fromtimestamp(0, UTC) + timedelta(seconds=time)).isoformat()
    columns: dict[str, Any] = {name: float(x[row]) for name, x in events.columns.numbers.items()}
    columns |= {name: x.values[x.codes[row]] for name, x in events.columns.categories.items()}
    return {
        "source": keys[events.source[row]],
        "target": keys[events.target[row]],
        "time": time,
        "columns": {
            "eventType" if name == TYPE else name: value
            for name, value in columns.items()
            if value == value and value != ""
        },
    }


def fact(feature: str, value: Any, typical: Any, shown: str, usual: str) -> dict[str, Any]:
    text = f"{feature}: {shown} (typically {usual})"
    return {"feature": feature, "value": value, "typical": typical, "text": text}
