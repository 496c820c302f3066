"""One table on its way into a dataset, and recognising a file that was loaded before."""

import json
from dataclasses import dataclass
from pathlib import Path

from cypher.client import Row
from cypher.labels import BENIGN
from loader.checked import CheckedTable
from loader.raw import Holds
from loader.staging import StagedFile


@dataclass
class Import:
    import_id: str
    staged: StagedFile
    checked: CheckedTable
    last_row: int
    new: int  # all rows, until they have been compared with what is stored
    updated: int = 0
    already_stored: int = 0
    is_loaded: bool = False  # this very content, so that there is nothing to do
    grew_from: Row | None = None  # an earlier import of this file's beginning
    loaded_rows: int = 0  # which that beginning holds
    completes: Row | None = None  # an earlier import whose last row has grown since

    @property
    def holds(self) -> Holds:
        return self.checked.layout.holds

    @property
    def rows(self) -> int:
        """The events that this import owns, or the entities that it describes."""
        if self.holds == "events" or self.is_loaded:
            return self.new
        return self.new + self.updated + self.already_stored

    @property
    def lists_only_threats(self) -> bool:
        labels = self.checked.labels
        is_plain_events = self.holds == "events" and self.checked.layout.is_plain
        return is_plain_events and BENIGN not in labels and sum(labels.values()) == self.new > 0

    def record(self) -> Row:
        """Return the properties of its `:Import`."""
        staged = self.staged
        return {
            "importId": self.import_id,
            "file": Path(staged.name).name,
            "holds": self.holds,
            "contentHash": staged.sha256,
            "contentBytes": staged.size,
            "openHash": staged.open_hash,
            "rows": self.rows,
            "updated": self.updated,
            "alreadyStored": self.already_stored,
            "lastRow": self.last_row,
            "grewFrom": self.grew_from and self.grew_from["importId"],
            "grewAfterRow": self.grew_from and self.loaded_rows,
            "reading": json.dumps(self.checked.reading(), sort_keys=True),
        }

    def copies(self, earlier: list[Row]) -> list[Row]:
        """Return the imports of this very content."""
        return [record for record in earlier if record["contentHash"] == self.staged.sha256]

    def recognise_beginning(self, earlier: list[Row]) -> None:
        """A log that has only grown needs no comparison of its old rows, even expired ones."""
        staged = self.staged
        for record in sorted(earlier, key=lambda record: -record["lastRow"]):
            if staged.starts_with(record["contentBytes"], record["contentHash"]):
                self.grew_from, self.loaded_rows = record, record["lastRow"]
                return
            if record["openHash"] and staged.starts_with(
                record["contentBytes"] - 1, record["openHash"]
            ):
                self.grew_from = self.completes = record
                self.loaded_rows = record["lastRow"] - 1
                return
