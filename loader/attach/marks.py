"""Writing our labels and properties on the owner's nodes, and taking everything of ours back."""

from collections.abc import Iterator

from cypher.client import Client
from cypher.dataset import ENTITY_PROPERTIES, EVENT_PROPERTIES, Dataset
from cypher.errors import InputError
from cypher.guest import Guest
from cypher.paging import pages
from cypher.text import query
from loader.attach.census import Node, key_parameters, other_datasets
from loader.attach.records import Record


class Marks:
    def __init__(self, client: Client, dataset: Dataset) -> None:
        self._client, self._guest, self._dataset = client, Guest(client), dataset

    def require_free_names(self, members: list[Node], earlier: Dataset | None) -> None:
        """Refuse to write over anything of the owner's."""
        prefix = self._dataset.prefix
        for kind in self._dataset.entity_kinds:
            nodes = [node for node in members if node.kind == kind]
            in_use = {name for node in nodes for name in self._owners_names(node)}
            in_use |= set(self._owners_relationship_names(nodes, earlier))
            if in_use:
                remedy = "Drop the dataset, and attach" if earlier else "Attach"
                raise InputError(
                    f"Your :{kind} nodes or their relationships already use "
                    f"{', '.join(sorted(in_use))}, which Graphwarden would write. {remedy} with a "
                    f"prefix for our names, such as --prefix {prefix}gw_"
                )

    def may_mark_threats(self, earlier: Dataset | None) -> bool:
        """Whether `:Threat` is free for us. Once it is ours, it stays so."""
        dataset = self._dataset
        label = f"{dataset.prefix}Threat"
        is_mapped = label in (*dataset.entity_kinds, dataset.threat_label)
        if earlier and earlier.marks_threats:
            if is_mapped:
                raise InputError(
                    f"We write :{label} here. Drop the dataset, and attach with a --prefix."
                )
            return True
        in_use = query("attach/owners_threats", dataset.prefix)
        return not (is_mapped or self._client.read(in_use, prefix=dataset.prefix))

    def declare_names(self) -> None:
        """Do for prefixed names what the migrations do for the plain ones."""
        if prefix := self._dataset.prefix:
            self._client.write(
                query("attach/declare_names"),
                labels=[f"{prefix}Flagged", f"{prefix}Threat"],
                properties=[prefix + name for name in ENTITY_PROPERTIES + EVENT_PROPERTIES],
                type=f"{prefix}PREDICTED_LINK",
            )

    def join(
        self, members: list[Node], entity_ids: dict[int, str], lost_verdicts: dict[int, Record]
    ) -> None:
        """Mark the members whose marks are missing or wrong. The others are not touched."""
        dataset, guest = self._dataset, self._guest
        changed = [
            node
            for node in members
            if node.has_copied_marks
            or not (node.is_marked and node.is_entity)
            or (node.entity_id, node.was_entity) != (entity_ids[node.id], node.had_entity_label)
            or node.id in lost_verdicts
        ]
        takers = {entity_ids[node.id]: node.id for node in changed}
        in_the_way = [n.id for n in changed if takers.get(n.entity_id or "", n.id) != n.id]
        for ids in pages(in_the_way, guest.batch_size()):
            guest.write(query("attach/vacate", dataset.prefix), ids=ids, dataset=dataset.name)

        def row(node: Node) -> dict[str, object]:
            lost = lost_verdicts.get(node.id)
            return {
                "id": node.id,
                "kind": node.kind,
                "key": node.key,
                "entityId": entity_ids[node.id],
                "wasEntity": node.had_entity_label or None,
                "verdict": lost and lost.verdict,
                "knownLabel": lost and lost.known_label,
            }

        text = query("attach/join", dataset.prefix, labels=dataset.entity_kinds)
        for page in pages(changed, guest.batch_size()):
            guest.write(
                text, nodes=[*map(row, page)], dataset=dataset.name, **key_parameters(dataset)
            )

    def release(self, nodes: list[Node]) -> None:
        """Take our marks, forecast links and scores of events off these nodes."""
        dataset, guest = self._dataset, self._guest
        others = other_datasets(self._client, dataset)
        cleared = dict.fromkeys(dataset.prefix + name for name in ENTITY_PROPERTIES)
        for page in pages(nodes, guest.batch_size()):
            self.clear_events(page, dataset.event_types)
            self._delete_links("attach/forecast_links", ids=[node.id for node in page])
            rows = [
                {
                    "id": node.id,
                    "dataset": node.dataset,
                    "ownersDataset": node.dataset if _has_owners_dataset(node) else None,
                    "hadEntityLabel": node.had_entity_label,
                }
                for node in page
            ]
            text = query("attach/release", dataset.prefix)
            scope = {"cleared": cleared, "others": others, "marksThreats": dataset.marks_threats}
            guest.write(text, nodes=rows, **scope)

    def clear_events(self, nodes: list[Node], types: list[str]) -> None:
        """Take the predictions off these nodes' relationships of these types."""
        name, prefix = self._dataset.name, self._dataset.prefix
        if not (types and self._client.read(query("attach/has_event_marks"), dataset=name)):
            return
        for page in pages([node.id for node in nodes], self._client.batch_size()):
            finder = query("attach/scored_events", prefix, types=types)
            (found,) = self._client.read(finder, ids=page, dataset=name)
            for ids in pages(sorted(found["ids"]), self._guest.batch_size()):
                self._guest.write(query("attach/clear_events", prefix, types=types), ids=ids)

    def delete_all_links(self) -> None:
        """Delete every relationship that we added to the owner's nodes."""
        self._delete_links("attach/all_links")

    def _delete_links(self, finder: str, ids: list[int] | None = None) -> None:
        name, prefix = self._dataset.name, self._dataset.prefix
        (found,) = self._client.read(query(finder, prefix), ids=ids, dataset=name)
        for page in pages(sorted(found["links"]), self._guest.batch_size()):
            link_ids, sources, targets = zip(*page, strict=True)
            text = query("attach/delete_links", prefix)
            self._guest.link(sources + targets, text, ids=list(link_ids), dataset=name)

    def _owners_names(self, node: Node) -> list[str]:
        prefix = self._dataset.prefix
        if node.has_joined:
            return [f"{prefix}dataset"] if _has_owners_dataset(node) else []
        return node.names_in_use + [f":{prefix}Flagged"] * node.is_flagged

    def _owners_relationship_names(
        self, nodes: list[Node], earlier: Dataset | None
    ) -> Iterator[str]:
        """Look at the new nodes' relationships, and at all of them if a type is new."""
        dataset, earlier_types = self._dataset, earlier.event_types if earlier else []
        has_new_types = not set(dataset.event_types) <= set(earlier_types)
        unchecked = [node.id for node in nodes if has_new_types or not node.has_joined]
        for ids in pages(unchecked, self._client.batch_size()):
            rows = self._client.read(
                query("attach/relationship_names", dataset.prefix, types=dataset.event_types),
                ids=ids,
                hasPredictions=earlier is not None,
                earlierTypes=earlier_types,
                ours=[dataset.prefix + name for name in EVENT_PROPERTIES],
            )
            yield from (row["name"] for row in rows)


def _has_owners_dataset(node: Node) -> bool:
    """Whether the owner has given a member a `dataset` property of their own."""
    return node.dataset is not None and not (node.is_marked or node.is_marked_by_another)
