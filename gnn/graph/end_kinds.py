"""The kinds of an arriving event's ends, and their `entityId` where two kinds share ids."""

from collections.abc import Iterable

from cypher.dataset import Arrival, Dataset
from gnn.graph.columns import KIND
from gnn.graph.graph import Graph


class EndKinds:
    """As in a load, the first kind to hold an id has it as it is, and any other as `Kind:id`."""

    def __init__(self, dataset: Dataset, graph: Graph) -> None:
        self._usual = next(iter([*dataset.end_kinds, *dataset.entity_kinds]), "")
        self._ends: list[str] = []
        self._kinds: dict[str, str] = {}
        if dataset.has_separate_ids or dataset.identifier_labels:
            self._ends = dataset.end_kinds or [self._usual] * 2
            keys, column = graph.entities.keys.tolist(), graph.entities.columns.categories.get(KIND)
            kinds = column.text().tolist() if column else [self._usual] * len(keys)
            self._kinds = dict(zip(keys, kinds, strict=True)) | dict(graph.identifier_nodes)

    def of(self, keys: Iterable[str]) -> list[str]:
        return [self._kinds.get(key, self._usual) for key in keys]

    def with_entity_ids(self, arrivals: list[Arrival]) -> list[Arrival]:
        """An arrival that has been through this may go through it again."""
        if not self._ends:
            return arrivals
        source_kind, target_kind = self._ends
        return [
            arrival._replace(
                source=self.entity_id(source_kind, arrival.source),
                target=self.entity_id(target_kind, arrival.target),
            )
            for arrival in arrivals
        ]

    def entity_id(self, kind: str, key: str) -> str:
        if self._kinds.get(key) != kind and f"{kind}:{key}" in self._kinds:
            key = f"{kind}:{key}"
        while self._kinds.setdefault(key, kind) != kind:
            key = f"{kind}:{key}"
        return key
