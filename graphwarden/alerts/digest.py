"""Many alerts as one message for people, in which the data's text can only be text."""

import re
from collections import Counter
from itertools import groupby, zip_longest
from textwrap import shorten

from graphwarden.alerts.ecs import Document

_MOST_LINES, _LONGEST_LINE = 25, 300
_HEADINGS = {"incident": "Incidents", "entity": "Flagged entities", "event": "Flagged events"}
# What a chat may read as markup, a mention or an emoji. Inside a word, `_` is none of these.
_MARKUP = re.compile(r"[<>@*~`\[\]{}|#&\\$]|(?<![^\W_])_|_(?![^\W_])|(?<!\w):(?=[\w+-]+:)")
_TO_FULL_WIDTH = 0xFEE0  # from an ASCII sign to its harmless double
_LINK = re.compile(r":(?=//)|(?<=\w)\.(?=[^\W\d_]{2})")


def title(documents: list[Document]) -> str:
    count, dataset = len(documents), documents[0]["graphwarden"]["dataset"]
    return f"Graphwarden: {count:,} new alert{'s' * (count != 1)} in {inert(dataset)}"


def body(documents: list[Document], room: int) -> str:
    """Count them all, and list the first ones, in about `room` characters at most."""
    counts = Counter(map(_kind, documents))
    lines = [" ".join(f"{_HEADINGS[kind]}: {count:,}." for kind, count in counts.items())]
    for document in _kinds_in_turn(documents)[:_MOST_LINES]:
        line = shorten(inert(document["message"]), _LONGEST_LINE, placeholder=" ...")
        if sum(map(len, lines)) + len(line) > room:
            break
        lines.append(line)
    if unlisted := len(documents) - len(lines[1:]):
        lines.append(f"And {unlisted:,} more.")
    return "\n".join(lines)


def _kinds_in_turn(documents: list[Document]) -> list[Document]:
    """So that the most urgent of each kind are listed, however many another kind has."""
    queues = (list(queue) for _, queue in groupby(documents, _kind))
    return [document for turn in zip_longest(*queues) for document in turn if document]


def _kind(document: Document) -> str:
    return str(document["graphwarden"]["kind"])


def inert(text: str) -> str:
    """Return it as one line without markup, mentions or links.

    Escaping would not do: each chat has its own rules, and most cannot escape a mention.
    """
    text = "".join(
        letter if letter.isprintable() else "\N{REPLACEMENT CHARACTER}" for letter in text
    )
    text = _MARKUP.sub(lambda sign: chr(ord(sign[0]) + _TO_FULL_WIDTH), text)
    return _LINK.sub(r"[\g<0>]", text)
