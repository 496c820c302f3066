"""Making a user's nodes a dataset's entities, following their changes, and letting them go."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from neo4j.exceptions import Neo4jError

from cypher import dataset as datasets
from cypher.client import Client
from cypher.dataset import ENTITY_PROPERTIES, Dataset
from cypher.errors import GraphwardenError, InputError
from cypher.guest import Guest
from cypher.lock import dataset_lock, holding
from loader.attach import census, changes, entity_ids, records, roster
from loader.attach.mapping import Mapping, read_mapping
from loader.attach.marks import Marks
from loader.options import AttachOptions

log = logging.getLogger("graphwarden")

_MAY_NOT_WRITE = ("Forbidden", "ReadOnly")  # parts of the error's code


@dataclass
class _Findings:
    """The dataset's part of the graph, before anything is written."""

    nodes: list[census.Node]
    records: list[records.Record]
    roster: roster.Roster | None

    @property
    def members(self) -> list[census.Node]:
        return [node for node in self.nodes if node.kind]

    @property
    def joined(self) -> list[census.Node]:
        return [node for node in self.nodes if node.has_joined]


def attach(
    client: Client, name: str, options: AttachOptions, *, dry_run: bool = False
) -> dict[str, Any]:
    """Attach the graph, or catch up with it. Unless a dry run, call it under the lock."""
    earlier = datasets.find(client, name)
    if earlier and not (earlier.attached and earlier.prefix == options.prefix):
        what = f"has the prefix {earlier.prefix!r}" if earlier.attached else "holds loaded files"
        raise InputError(f"Dataset {name!r} {what}. Use another name, or drop it first.")
    mapping = read_mapping(client, name, options)
    dataset = mapping.dataset
    dataset.settings = {"attach": asdict(options)}
    found, marks = _find(client, dataset, is_new=earlier is None), Marks(client, dataset)
    marks.require_free_names(found.members, earlier)
    dataset.marks_threats = marks.may_mark_threats(earlier)
    if earlier is None:
        datasets.require_unused(client, name, options.prefix)
    if not dry_run:
        if earlier:
            marks.clear_events(
                found.joined, sorted({*earlier.event_types} - {*dataset.event_types})
            )
        # The user may have changed anything since, so the features always count as stale.
        dataset.features_revision = earlier.features_revision if earlier else None
        client.write_together([dataset.save()])
        marks.declare_names()
        _reconcile(client, dataset, found)
        changes.remember_fingerprint(client, dataset)
    newcomers = sum(node.has_copied_marks or not node.has_joined for node in found.members)
    return _describe(mapping, newcomers) | {"dryRun": dry_run}


def catch_up(client: Client, dataset: Dataset) -> None:
    """Take in all that the owner has changed. Call it under the lock."""
    attach(client, dataset.name, AttachOptions(**dataset.settings["attach"]))


def follow_keys(client: Client, dataset: Dataset, keys: Sequence[str] | None = None) -> None:
    """Make each entityId lead to the node that has that key now. Call it under the lock.

    New nodes are a reason to do so only if they have one of `keys`, or `keys` is None.
    """
    if _has_outdated_ids(client, dataset, keys):
        found = _find(client, dataset)
        Marks(client, dataset).require_free_names(found.members, dataset)
        _reconcile(client, dataset, found)


def follow_keys_for_reading(client: Client, dataset: Dataset, keys: Sequence[str]) -> None:
    """Like `follow_keys`, for a command without the lock. It takes that only if it must write."""
    if not _has_outdated_ids(client, dataset, keys):
        return
    try:
        with holding(client.with_tags(dataset=dataset.name), dataset_lock(dataset.name)) as locked:
            follow_keys(locked, datasets.require(locked, dataset.name), keys)
    except Neo4jError as error:
        if not any(part in (error.code or "") for part in _MAY_NOT_WRITE):
            raise
        problem = (
            f"Keys have changed in dataset {dataset.name!r}, and this login may not update its "
            "entityIds. Run `graphwarden predict` with one that may write."
        )
        if keys:
            raise GraphwardenError(problem) from error
        log.warning(problem)


def detach(client: Client, dataset: Dataset) -> int:
    """Take everything of ours off the owner's graph, and return the number of members."""
    nodes, marks = _find(client, dataset).joined, Marks(client, dataset)
    marks.delete_all_links()
    marks.release(nodes)
    # The owner may have copied our marks to new nodes meanwhile.
    marks.release([node for node in _find(client, dataset).joined if node.is_marked])
    return len(nodes)


def _has_outdated_ids(client: Client, dataset: Dataset, keys: Sequence[str] | None) -> bool:
    if not dataset.attached or dataset.dropping:
        return False
    return changes.has_outdated_ids(client, dataset, None if keys is None else list(keys))


def _find(client: Client, dataset: Dataset, *, is_new: bool = False) -> _Findings:
    stored, listed = records.read(client, dataset.name), roster.read(client, dataset.name)
    subjects = {(node_id, record.entity_id) for record in stored for node_id in record.subjects}
    return _Findings(census.take(client, dataset, listed, subjects, is_new=is_new), stored, listed)


def _reconcile(client: Client, dataset: Dataset, found: _Findings) -> None:
    """Bring our marks and records in line with the graph.

    The order matters after an interruption: no step removes what a later one would need to know.
    """
    guest, marks, members = Guest(client), Marks(client, dataset), found.members
    records.tie_to_subjects(guest, dataset, found.records, found.nodes)
    lost_verdicts = records.reconcile_verdicts(guest, dataset, found.records, found.nodes)
    marks.release([node for node in found.joined if node.has_copied_marks or not node.kind])
    if (listed := {node.id: node.had_entity_label for node in members}) != found.roster:
        roster.save(client, dataset.name, listed)
    assigned = entity_ids.assign(members, census.key_parameters(dataset)["kinds"])
    records.follow_entity_ids(client, dataset, assigned)
    marks.join(members, assigned, lost_verdicts)


def _describe(mapping: Mapping, newcomers: int) -> dict[str, Any]:
    dataset = mapping.dataset
    every = dataset.entity_columns + dataset.event_columns
    return {
        "dataset": dataset.name,
        "simulated": False,
        "nodes": mapping.nodes,
        "keys": mapping.keys,
        "relationships": mapping.relationships,
        "time": dataset.time_property,
        "roles": dataset.roles,
        "labels": mapping.labels,
        "scored": dataset.scored_kinds,
        "transactions": dataset.transaction_kinds,
        "identifiers": [*dataset.identifier_kinds, *dataset.identifiers],
        "numbers": [column.name for column in every if column.use == "number"],
        "categories": [column.name for column in every if column.use == "category"],
        "unused": [column.name for column in every if column.use == "none"],
        "newEntities": newcomers,
        "writes": {
            "now": [":Entity", *(dataset.prefix + name for name in ENTITY_PROPERTIES[:2])],
            "later": [
                *(dataset.prefix + name for name in ENTITY_PROPERTIES[2:]),
                *[f":{dataset.prefix}Threat"] * dataset.marks_threats,
                *(f":{dataset.prefix}Flagged", f"{dataset.prefix}PREDICTED_LINK"),
            ],
            "ownNodes": [":Dataset", ":Run", ":Incident", ":Verdict"],
        },
    }
