"""One set of colours for Browser, Bloom and the HTML report. Red is kept for threats."""

from itertools import cycle

from cypher.context import CONTEXT_KINDS, DOMAIN, MACHINE, USER
from cypher.dataset import Dataset

FLAGGED = "#d7263d"
KNOWN_THREAT = "#4a1420"
INCIDENT = "#f29e1f"
FORECAST = "#8e44ad"
PLAIN = "#a5abb6"

# These are dark enough for white captions.
_PARTIES = ("#2f74c0", "#2b7d5b", "#5c6bc0", "#546e7a", "#33691e", "#1a3f7a")
_IDENTIFIERS = ("#8a7514", "#795548", "#6b7524", "#a0622d")
_CONTEXT = {DOMAIN: "#00808f", USER: "#4f8226", MACHINE: "#455a64"}


def of_kinds(dataset: Dataset) -> dict[str, str]:
    """Return a colour for each kind of entity."""
    identifiers = [*dataset.identifier_labels, *dataset.identifier_kinds]
    context = CONTEXT_KINDS if dataset.has_context else ()
    parties = [kind for kind in dataset.entity_kinds if kind not in (*identifiers, *context)]
    return {
        **dict(zip(parties, cycle(_PARTIES), strict=False)),
        **dict(zip(identifiers, cycle(_IDENTIFIERS), strict=False)),
        **{kind: _CONTEXT[kind] for kind in context},
    }
