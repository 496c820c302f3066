"""Durations, as users write and read them."""

import pytest

from cypher.durations import parse_duration
from gnn.support.wording import duration


@pytest.mark.parametrize(
    ("text", "words"),
    [("90m", "1.5 hours"), ("2 weeks", "14 days"), ("1H", "1 hour"), ("0.5s", "0.5 seconds")],
)
def test_durations(text, words):
    assert duration(parse_duration("--horizon", text, dated=True), dated=True) == words
