"""The kind of each table's entities, and whether the two ends of its events have separate ids."""

import json
import re
from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from cypher.client import Row
from cypher.dataset import Dataset
from cypher.errors import InputError
from loader.checked import CheckedTable
from loader.checking import usual
from loader.formats.facts import OUR_LABELS
from loader.options import LoadOptions, flag
from loader.raw import fold, literal

# The words of one group may name the same things. Buyers, sellers, senders and the like are
# left out: they are roles that one party can play in turn.
_THINGS = (
    ("user", "customer", "client", "member", "cardholder", "consumer", "account", "patient"),
    ("merchant", "store", "shop", "vendor", "retailer"),
    ("terminal", "atm", "pos"),
    ("product", "item"),
    *[(word,) for word in ("card", "device", "page", "provider", "phone", "email")],
)
_SYNONYMS = {"cust": "customer", "acct": "account", "cc": "card", "merch": "merchant"}
_ID_ENDING = "(id|uuid|key|number|num|no|code|name)?"
_FLAGS = "--source-kind K --target-kind K"


def kind_named_by(column: str) -> str | None:
    """Return `Merchant` for a name such as `merchant_id`."""
    name = re.sub(r"[\W_]", "", column.casefold())
    for word in (*(word for group in _THINGS for word in group), *_SYNONYMS):
        if re.fullmatch(word + _ID_ENDING, name):
            return _SYNONYMS.get(word, word).capitalize()
    return None


def _plainly_different(columns: Sequence[str]) -> list[str] | None:
    source, target = map(kind_named_by, columns)
    if not (source and target) or any({source.lower(), target.lower()} <= {*g} for g in _THINGS):
        return None
    return [source, target]


class Kinds:
    """Decides table by table, and extends the dataset's mapping."""

    def __init__(
        self, db: DuckDBPyConnection, dataset: Dataset, said: LoadOptions, earlier: list[Row]
    ) -> None:
        self._db, self._dataset, self._said = db, dataset, said
        self._is_first_load = not dataset.entity_kinds
        self._readings = [json.loads(r["reading"]) for r in earlier if r["holds"] == "events"]
        reserved = OUR_LABELS - set(dataset.entity_kinds)  # an older dataset may have `Threat`
        for option in ("source_kind", "target_kind", "node_kind"):
            kind = getattr(said, option)
            if kind is not None and (kind in reserved or not re.fullmatch(r"\w{1,100}", kind)):
                raise InputError(
                    f"{flag(option)} {kind}: give one word, such as Merchant, that Graphwarden "
                    "does not use itself."
                )

    def assign(self, tables: list[CheckedTable]) -> None:
        """Events come first, as they say which kinds a node table can be of."""
        for table in tables:
            if table.layout.holds == "events" and not table.has_own_groups:
                table.end_kinds = self._of_ends(table)
                self._add(table.end_kinds)
        for table in tables:
            if table.layout.holds == "entities":
                if not table.has_own_groups and (kind := self._of_nodes(table)):
                    self._db.execute(f"UPDATE {table.table} SET grp = {literal(kind)}")
                    table.groups = [kind]
                self._add(table.groups)

    def _add(self, kinds: list[str]) -> None:
        self._dataset.entity_kinds = list(dict.fromkeys([*self._dataset.entity_kinds, *kinds]))

    def _usual(self, table: CheckedTable) -> str:
        return table.layout.kind or usual(self._dataset.entity_kinds, table.likely_kind)

    def _of_ends(self, table: CheckedTable) -> list[str]:
        dataset, said = self._dataset, [self._said.source_kind, self._said.target_kind]
        columns = [fold(table.roles[end]) for end in ("source", "target")]
        named, shared = _plainly_different(columns), [self._usual(table)] * 2
        remembered = [dataset.column_kinds[c] for c in columns if c in dataset.column_kinds]
        if any(said):
            otherwise = remembered if len(remembered) == 2 else named or shared
            kinds = [own or other for own, other in zip(said, otherwise, strict=True)]
            if not remembered and kinds != shared:
                self._require_new_table(table)
        elif len(remembered) == 2:
            return remembered
        elif table.layout.kind:
            return shared
        elif dataset.end_kinds:
            if named and named != dataset.end_kinds:
                raise InputError(
                    f"{table.file}: its ends are named like {' and '.join(named)}, and those of "
                    f"dataset {dataset.name!r} are {' and '.join(dataset.end_kinds)}. Say what "
                    f"they are with {_FLAGS}."
                )
            return dataset.end_kinds
        elif named and self._is_first_load:
            kinds = named
        else:
            if named and not self._readings:
                self._require_no_shared_id(table)
            return shared
        dataset.column_kinds |= dict(zip(columns, kinds, strict=True))
        dataset.end_kinds = dataset.end_kinds or kinds
        return kinds

    def _require_new_table(self, table: CheckedTable) -> None:
        """Under other kinds, the stored events would not be recognised."""
        own = table.reading()
        if any(
            (other["roles"], other["properties"]) == (own["roles"], own["properties"])
            for other in self._readings
        ):
            raise InputError(
                f"{table.file}: dataset {self._dataset.name!r} holds such a table, with one set of "
                f"ids for both ends. For {_FLAGS}, drop the dataset and load its files again."
            )

    def _require_no_shared_id(self, table: CheckedTable) -> None:
        """An earlier node table has not said which of the two kinds its entities are."""
        ends = f"SELECT source FROM {table.table} INTERSECT SELECT target FROM {table.table}"
        for (key,) in self._db.execute(f"{ends} ORDER BY 1 LIMIT 1").fetchall():
            raise InputError(
                f"{table.file}: {key!r} is in both {table.roles['source']!r} and "
                f"{table.roles['target']!r}, and could be two entities. Say what the ends are with "
                f"{_FLAGS}. The stored entities are of the kind {self._usual(table)}."
            )

    def _of_nodes(self, table: CheckedTable) -> str | None:
        """None leaves it to each row's id."""
        dataset, column = self._dataset, table.roles["id"]
        if kind := self._said.node_kind:
            if dataset.entity_kinds and kind not in dataset.entity_kinds:
                kinds = ", ".join(dataset.entity_kinds)
                raise InputError(f"--node-kind {kind}: the dataset's kinds are {kinds}.")
            return kind
        if table.layout.kind or not dataset.has_separate_ids:
            return self._usual(table)
        kind = dataset.column_kinds.get(fold(column)) or kind_named_by(column)
        return kind if kind in dataset.entity_kinds else None
