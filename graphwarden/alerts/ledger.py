"""What has been sent, kept in nodes of our own so that no entity or event is written to."""

from collections import defaultdict

from cypher.client import Client, Statement
from cypher.paging import pages
from cypher.text import query
from graphwarden.alerts.findings import Finding

_MARKS_PER_NODE = 10_000


class Ledger:
    """A finding is finished once all destinations of one call have it.

    Until then each destination's deliveries are noted, so that a retry repeats none of them.
    Use it under the lock of the dataset's alerts.
    """

    def __init__(self, client: Client, dataset: str) -> None:
        self._client, self._dataset = client, dataset
        self._marks: defaultdict[str | None, set[str]] = defaultdict(set)
        for part in client.read(query("alerts/sent"), dataset=dataset):
            self._marks[part["destination"]].update(part["marks"])

    @property
    def finished_marks(self) -> set[str]:
        """The marks that earlier calls have finished."""
        return self._marks[None]

    def unfinished(self, findings: list[Finding]) -> list[Finding]:
        return [found for found in findings if not self.finished_marks.issuperset(found.marks)]

    def undelivered(self, findings: list[Finding], destination: str) -> list[Finding]:
        known = self.finished_marks | self._marks[destination]
        return [found for found in findings if not known.issuperset(found.marks)]

    def note_delivery(self, findings: list[Finding], destination: str) -> None:
        self._client.write_together([self._recording(findings, destination)])

    def finish(self, findings: list[Finding]) -> None:
        if findings:
            forgetting = query("alerts/forget_deliveries"), {"dataset": self._dataset}
            self._client.write_together([self._recording(findings, None), forgetting])

    def _recording(self, findings: list[Finding], destination: str | None) -> Statement:
        parts = pages([mark for found in findings for mark in found.marks], _MARKS_PER_NODE)
        scope = {"dataset": self._dataset, "destination": destination, "parts": parts}
        return query("alerts/record"), scope
