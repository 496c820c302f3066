"""The kinds of an arriving event's ends, and their `entityId` where two kinds share ids."""

from collections.abc import Iterable

from cypher.dataset import Arrival, Dataset
from gnn.graph.columns import KIND
from gnn.graph.tables import Entities


class EndKinds:
    """As in a load, the first kind to hold an id has it as it is, and any other as `Kind:id`."""

    def __init__(self, dataset: Dataset, entities: Entities) -> None:
        self._ends = dataset.end_kinds if dataset.has_separate_ids else []
        self._usual = next(iter([*dataset.end_kinds, *dataset.entity_kinds]), "")
        self._kinds: dict[str, str] = {}
        if self._ends and (column := entities.columns.categories.get(KIND)):
            self._kinds = dict(zip(entities.keys.tolist(), column.text().tolist(), strict=True))

    def of(self, keys: Iterable[str]) -> list[str]:
        return [self._kinds.get(key, self._usual) for key in keys]

    def with_entity_ids(self, arrivals: list[Arrival]) -> list[Arrival]:
        if not self._ends:
            return arrivals
        source_kind, target_kind = self._ends
        return [
            arrival._replace(
                source=self._entity_id(source_kind, arrival.source),
                target=self._entity_id(target_kind, arrival.target),
            )
            for arrival in arrivals
        ]

    def _entity_id(self, kind: str, key: str) -> str:
        if self._kinds.get(key) != kind and f"{kind}:{key}" in self._kinds:
            key = f"{kind}:{key}"
        while self._kinds.setdefault(key, kind) != kind:
            key = f"{kind}:{key}"
        return key
