"""Keeping verdicts and incidents with their nodes when the owner renames, replaces or copies them.

A record's relationship to its node outlasts all of that, and its `entityId` follows.
"""

from dataclasses import dataclass
from typing import Any

from cypher.client import Client
from cypher.dataset import Dataset
from cypher.guest import Guest
from cypher.ids import new_id
from cypher.paging import pages
from cypher.text import query
from loader.attach.census import Node

_BY_CYPHER = "Cypher"


@dataclass
class Record:
    """A `:Verdict` or an `:Incident`."""

    id: int
    entity_id: str
    is_verdict: bool
    verdict: str | None  # None once it is withdrawn
    by: str | None
    subjects: list[int]  # one node, unless the owner has deleted it or cloned its relationships
    involved: list[int]

    @property
    def known_label(self) -> str | None:
        """Return the `knownLabel` that `label` wrote together with this verdict."""
        return None if self.by == _BY_CYPHER or self.verdict == "unknown" else self.verdict


def read(client: Client, dataset: str) -> list[Record]:
    return [Record(**row) for row in client.read(query("attach/records"), dataset=dataset)]


def tie_to_subjects(
    guest: Guest, dataset: Dataset, records: list[Record], nodes: list[Node]
) -> None:
    """Leave each record pointing to one node, or to none if that is gone."""
    originals = [node for node in nodes if node.has_joined and not node.has_copied_marks]
    original_ids = {node.id for node in originals}
    # A node that has taken over a deleted one's properties, as in a merge, is its heir.
    heirs = {node.entity_id: node.id for node in originals if node.is_marked}
    wiped = {node.id: node for node in originals if not node.is_marked}
    changed: list[dict[str, Any]] = []
    for record in (record for record in records if len(record.subjects) != 1):
        if record.subjects:
            subjects = sorted(record.subjects, key=lambda node_id: node_id not in original_ids)
        elif record.entity_id in heirs:
            subjects = [heirs[record.entity_id]]
        else:  # earlier releases did not mark an incident's subject
            candidates = (wiped[node_id] for node_id in record.involved if node_id in wiped)
            subjects = [node.id for node in candidates if node.is_spelled(record.entity_id)]
        record.subjects = subjects[:1]
        if subjects:
            changed.append({"id": record.id, "subject": subjects[0], "others": subjects[1:]})
    text = query("attach/tie_records", labels=dataset.entity_kinds)
    for page in pages(changed, guest.batch_size()):
        ends = [node_id for row in page for node_id in (row["subject"], *row["others"])]
        guest.link(ends, text, records=page, dataset=dataset.name)


def reconcile_verdicts(
    guest: Guest, dataset: Dataset, records: list[Record], nodes: list[Node]
) -> dict[int, Record]:
    """Record what was decided in Cypher, and return the verdicts to put back, by node."""
    latest = {r.subjects[0]: r for r in records if r.is_verdict and r.subjects}
    lost: dict[int, Record] = {}
    unrecorded: list[dict[str, Any]] = []
    withdrawn: list[int] = []
    for node in nodes:
        record = latest.get(node.id)
        verdict = None if node.has_copied_marks else node.verdict
        if verdict is not None and verdict != (record and record.verdict):
            row = {"id": node.id, "verdict": verdict, "entityId": node.entity_id or node.element_id}
            unrecorded.append(row | {"verdictId": new_id()})
        elif verdict is None and record and record.verdict:
            if _is_withdrawn(node, record):
                withdrawn.append(record.id)
            else:
                lost[node.id] = record
    for page in pages(unrecorded, guest.batch_size()):
        text = query("attach/record_verdicts", dataset.prefix)
        guest.link(
            [row["id"] for row in page], text, verdicts=page, dataset=dataset.name, by=_BY_CYPHER
        )
    for ids in pages(withdrawn, guest.batch_size()):
        guest.write(query("attach/withdraw_verdicts"), ids=ids, dataset=dataset.name)
    return lost


def _is_withdrawn(node: Node, record: Record) -> bool:
    """`REMOVE n.verdict` leaves our other marks as they were, and replacing properties does not."""
    if not node.is_marked or node.has_copied_marks:
        return False
    # An application may have written back the properties that it read before the verdict.
    known, expected = node.known_label or "", record.known_label or ""
    return record.by == _BY_CYPHER or known.lower() == expected.lower()


def follow_entity_ids(client: Client, dataset: Dataset, entity_ids: dict[int, str]) -> None:
    """Give each record its node's entityId. That of a node which is gone passes to no other."""
    in_use, changed = set(entity_ids.values()), []
    for record in read(client, dataset.name):
        entity_id = entity_ids.get(record.subjects[0]) if record.subjects else None
        if entity_id is None and record.entity_id in in_use:
            entity_id = f"{record.entity_id} (removed)"
        if entity_id not in (None, record.entity_id):
            changed.append({"id": record.id, "entityId": entity_id})
    guest = Guest(client)
    for page in pages(changed, guest.batch_size()):
        guest.write(query("attach/rename_records"), records=page, dataset=dataset.name)
