"""Finding the nodes of an attached dataset, whatever the owner has done to our marks on them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from cypher.client import Client, Row
from cypher.dataset import ENTITY_PROPERTIES, Dataset
from cypher.text import query
from loader.attach.roster import Roster
from loader.ids import MAX_ID_CHARACTERS


@dataclass(slots=True)
class Node:
    """A node as the census found it. Our marks are the labels and properties that we write."""

    id: int
    element_id: str
    kind: str | None  # None if it has none of the dataset's kinds
    key: str | None
    dataset: Any  # its property of that name, which may be the owner's
    entity_id: str | None
    verdict: str | None
    known_label: str | None
    is_entity: bool
    is_flagged: bool
    was_entity: bool
    is_entity_for_another: bool  # another attached dataset has added the label
    is_marked_by_another: bool  # one with our prefix
    has_left_another: bool  # and it is no longer of that one's kinds
    is_connected: bool  # looked up only for unmarked nodes of no kind
    names_in_use: list[str]
    # What the census concludes.
    is_marked: bool = False  # it has the dataset's name
    has_joined: bool = False  # at some time, so that what has our names on it is ours
    has_copied_marks: bool = False  # they describe another node
    had_entity_label: bool = False

    def is_spelled(self, entity_id: str | None) -> bool:
        """Whether `entity_id` is this node's key, with or without its kind."""
        return bool(self.key) and entity_id in (self.key, f"{self.kind}:{self.key}")


def key_parameters(dataset: Dataset) -> dict[str, Any]:
    """Return what a query needs to find a node's kind and key."""
    properties: dict[str, str | None] = {}
    for text in dataset.settings["attach"]["node"]:
        kind, _, key = (text, "", "") if text in dataset.entity_kinds else text.partition(":")
        properties[kind] = key or None
    # The scored kinds come first, so that theirs are the ids that stay plain.
    kinds = sorted(dataset.entity_kinds, key=lambda kind: kind not in dataset.scored_kinds)
    return {"kinds": kinds, "keyProperties": properties, "longestKey": MAX_ID_CHARACTERS}


def other_datasets(client: Client, dataset: Dataset) -> list[Row]:
    return client.read(query("attach/others"), dataset=dataset.name)


def take(
    client: Client,
    dataset: Dataset,
    roster: Roster | None,
    subjects: set[tuple[int, str]],
    *,
    is_new: bool,
) -> list[Node]:
    """Return the nodes that are to be members, and those that have been.

    `subjects` are the internal ids and entityIds that verdicts and incidents point to.
    """
    rows = client.read(
        query(
            "attach/census", dataset.prefix, labels=dataset.entity_kinds, types=dataset.event_types
        ),
        dataset=None if is_new else dataset.name,
        prefix=dataset.prefix,
        others=other_datasets(client, dataset),
        ours=[dataset.prefix + name for name in ENTITY_PROPERTIES],
        **key_parameters(dataset),
    )
    nodes = [Node(**row) for row in rows]
    if not is_new:
        _find_members(nodes, dataset.name, roster)
        _find_copies(nodes, roster, subjects)
    for node in nodes:
        node.had_entity_label = _had_entity_label(node, roster or {})
    return [node for node in nodes if node.kind or node.has_joined]


def _find_members(nodes: list[Node], name: str, roster: Roster | None) -> None:
    listed = roster or {}
    for node in nodes:
        node.is_marked = node.dataset == name
    had_label = any(listed.values()) or any(node.is_marked and node.was_entity for node in nodes)
    owner_uses_label = had_label or any(
        node.is_entity and not (node.is_marked or node.is_entity_for_another or node.id in listed)
        for node in nodes
    )
    for node in nodes:
        if node.is_marked or node.is_marked_by_another:
            node.has_joined = node.is_marked or bool(node.kind and node.has_left_another)
        elif node.dataset is not None and not node.kind:
            continue
        elif node.id in listed and (node.is_entity or node.is_flagged):
            # Neo4j may have given a deleted member's id to an :Entity of the owner's.
            is_familiar = bool(node.kind) or node.is_flagged or node.is_connected
            node.has_joined = is_familiar or not owner_uses_label
        elif node.is_entity and not had_label:  # it is on no list, so its labels must tell
            was_member = roster is None and (bool(node.kind) or node.is_connected)
            node.has_joined = was_member or bool(node.kind and node.is_flagged)


def _find_copies(nodes: list[Node], roster: Roster | None, subjects: set[tuple[int, str]]) -> None:
    """Of the nodes with one entityId, at most one has not got it by a clone or a merge."""

    def is_listed(node: Node) -> bool:
        return node.is_entity and (roster is None or node.id in roster)

    def claim(node: Node) -> tuple[bool, bool, bool, int]:
        is_subject = (node.id, node.entity_id) in subjects
        return is_listed(node), node.is_spelled(node.entity_id), is_subject, -node.id

    holders: dict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        if node.is_marked:
            node.has_copied_marks = not (is_listed(node) or node.is_spelled(node.entity_id))
            if node.entity_id is not None:
                holders[node.entity_id].append(node)
        elif node.has_joined:
            node.has_copied_marks = node.is_marked_by_another
    for rivals in holders.values():
        for node in sorted(rivals, key=claim)[:-1]:
            node.has_copied_marks = True


def _had_entity_label(node: Node, roster: Roster) -> bool:
    if not node.is_entity or (node.is_entity_for_another and not node.has_joined):
        return False
    if not node.has_joined:
        return True
    # The roster comes first, as `wasEntity` may have been wiped or copied.
    return roster.get(node.id, node.was_entity and not node.is_entity_for_another)
