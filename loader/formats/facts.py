"""Threat intelligence as two tables: entities of many kinds, and facts of many types."""

import re
from collections import Counter
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from loader.raw import Holds, Layout, RawTable

# Kinds and types come from the data, and must not pose as Graphwarden's own.
OUR_LABELS = {"Dataset", "Entity", "Flagged", "Import", "Incident", "Receiver", "Run", "Sender"}
OUR_LABELS |= {"Threat", "ThreatType", "GraphwardenLock", "GraphwardenMigration"}
OUR_LABELS |= {"Verdict", "GraphwardenReceipt", "GraphwardenIndex", "GraphwardenArrivals"}
OUR_LABELS |= {
    "GraphwardenJournal",
    "GraphwardenRelabel",
    "GraphwardenRecheck",
    "GraphwardenHashes",
    "GraphwardenAlerts",
    "GraphwardenCommit",
}
OUR_TYPES = {"CLASSIFIED_AS", "INVOLVES", "JUDGES", "LED_TO", "PREDICTED_LINK"}
_LONGEST_NAME = 100


def kind_name(text: str) -> str:
    name = "".join(word.capitalize() for word in _words(text))
    return f"Input{name}" if name in OUR_LABELS else name


def type_name(text: str) -> str:
    name = "_".join(_words(text)).upper()
    return f"INPUT_{name}" if name in OUR_TYPES else name


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text[:_LONGEST_NAME].removeprefix("x-")) or ["other"]


@dataclass
class Facts:
    """A fact's id says when two files state the same fact, which is then stored once."""

    entities: dict[str, dict[str, str | None]] = field(default_factory=dict)
    facts: dict[str, dict[str, str | None]] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)

    def add_entity(self, row: int, key: str, kind: str, **columns: str | None) -> None:
        self.entities.setdefault(key, {"row": str(row), "id": key, "kind": kind, **columns})

    def add_fact(
        self, row: int, key: str, source: str, type: str, target: str, evidence: str | None
    ) -> None:
        if key in self.facts:
            self.dropped["facts that repeat another"] += 1
            return
        ends = {"source": source, "target": target, "type": type_name(type)}
        self.facts[key] = {"row": str(row), "factId": key, "evidence": evidence, **ends}

    def tables(
        self, db: DuckDBPyConnection, file: str, table: str, format: str, records: int
    ) -> list[RawTable]:
        import pyarrow as pa

        tables = []
        parts: list[tuple[Holds, str, list[dict[str, str | None]]]] = [
            ("entities", "kind", list(self.entities.values())),
            ("events", "type", list(self.facts.values())),
        ]
        for holds, group, rows in filter(lambda part: part[2], parts):
            names = list(dict.fromkeys(name for row in rows for name in row))
            values = pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(names, pa.string())))
            cells = {name: f'"{name}"' for name in names if name not in ("row", group)}
            db.from_arrow(values).select("* REPLACE (row::BIGINT AS row)").create(table + holds)
            layout = Layout(
                format, holds, key="factId", not_features=tuple(cells), texts=tuple(cells)
            )
            tables.append(RawTable(db, file, table + holds, cells, layout, group=group))
        if tables:
            tables[0].dropped, tables[0].records = dict(self.dropped), records
        return tables
