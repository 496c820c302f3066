"""Turning a raw table into a checked, typed one, and extending the dataset's mapping by it."""

import json

from cypher.client import Row
from cypher.dataset import LABEL_TIME, Column, Dataset, TimeKind
from cypher.errors import InputError
from cypher.roles import Roles, name_rank
from loader import columns, identifiers
from loader.checked import CheckedTable
from loader.event_labels import apply_timing
from loader.identity.keys import Key, guessed_key, keep_last_states, named_key
from loader.ids import holds_addresses, id_sql, refuse_rounded
from loader.labels import label_sql, labels_by_their_times
from loader.numbers import MISSING
from loader.options import LoadOptions, flag, said_roles
from loader.raw import RawTable, find_column, literal
from loader.roles import adopt_roles, apply_said_roles
from loader.times import time_sql

# Each role, and the option that names its column. Without it, the role is the column's name.
EVENT_ROLES = {
    "source": "source",
    "target": "target",
    "time": "time",
    "label": "label",
    "label time": "label_time",
}
ENTITY_ROLES = {
    "id": "node_id",
    "time": "node_time",
    "label": "node_label",
    "label time": "label_time",
}
_KEY_ROLES = ("source", "target", "id")
_OTHER_TIME_NAMES = ["timestamp", "datetime", "date"]
_TIME_WORDING = {"datetime": "dates", "number": "step numbers", None: "no time"}


class Checker:
    def __init__(self, dataset: Dataset, said: LoadOptions, earlier: list[Row]) -> None:
        self.dataset = dataset
        # A flag for one file must not turn the usual label column of the next into a feature.
        self._earlier_labels = {
            column
            for record in earlier
            if record["reading"]
            and record["holds"] == "events"
            and (column := json.loads(record["reading"])["roles"].get("label"))
        }
        self.said = said
        self.options = said.over(dataset.settings.get("load", {}))
        self._unmatched = {
            (option, name) for option in ("ignore", "text") for name in getattr(said, option)
        }
        self._has_label_times = False
        self._identifiers: dict[str, str] = {}  # what --identifier names, and its stored name
        self._said_roles = said_roles(said.role)
        # The properties that each column named by --role became.
        self._role_properties: dict[str, list[str]] = {}

    def check(self, raw: RawTable) -> CheckedTable:
        return self._events(raw) if raw.layout.holds == "events" else self._entities(raw)

    def _events(self, raw: RawTable) -> CheckedTable:
        dataset = self.dataset
        undirected = bool(self.options.undirected or raw.layout.undirected)
        if dataset.event_types and undirected and not dataset.undirected:
            raise InputError(
                f"{raw.file}: is undirected, but dataset {dataset.name!r} is directed. "
                "Load it into another dataset."
            )
        dataset.undirected |= undirected
        checked = self._check(raw, EVENT_ROLES, dataset.event_columns, "time_kind")
        if checked.key:
            self._use_key(raw, checked, checked.key)
        if dataset.event_types and dataset.time_kind and "time" not in checked.roles:
            raise self._mixed_times(raw, dataset.time_kind, None)
        dataset.event_types += [name for name in checked.groups if name not in dataset.event_types]
        return checked

    def _key(self, raw: RawTable, checked: CheckedTable) -> Key | None:
        key = named_key(raw, self.said.event_id, self.options.event_id)
        if key or self.said.append or not raw.layout.is_plain:
            return key
        taken = {*checked.roles.values(), *checked.left_out}
        candidates = [column for column in raw.cells if column not in taken]
        ends = [raw.cells[checked.roles[end]] for end in ("source", "target")]
        return guessed_key(raw, candidates, self.dataset.key_columns, ends)

    def _use_key(self, raw: RawTable, checked: CheckedTable, key: Key) -> None:
        name = checked.stored_names.get(key.column)
        if name and name not in self.dataset.key_columns:
            self.dataset.key_columns.append(name)
        growing = [f"coalesce(p{checked.place_of(own)}, 0)" for own in checked.growing_columns()]
        # Of equally long records, the one that says most.
        filled = [f"(p{place} NOTNULL)::INT" for place in range(len(checked.properties))]
        length = f"({' + '.join(['0', *growing])}, {' + '.join(['0', *filled])})"
        if not self.said.append and (count := keep_last_states(raw, checked.table, key, length)):
            checked.dropped["earlier states of an event"] = count

    def _column_roles(
        self, raw: RawTable, checked: CheckedTable, earlier_columns: list[str]
    ) -> dict[str, str]:
        """Return the property that has each role, such as the amount, in this table of events."""

        def stored_name(wanted: str) -> str:
            return checked.stored_names.get(find_column(list(raw.cells), wanted) or "", "")

        for wanted in (name for names in self._said_roles.values() for name in names):
            if name := stored_name(wanted):
                self._role_properties.setdefault(wanted, []).append(name)
        return adopt_roles(
            self.dataset,
            raw.file,
            checked.properties,
            said=self._said_properties(),
            declared={role: stored_name(name) for role, name in raw.layout.column_roles.items()},
            earlier_columns=earlier_columns,
        )

    def _said_properties(self) -> Roles:
        """Return what --role says, by stored names. A column may be one of an earlier load."""
        stored = [column.name for column in self.dataset.event_columns]

        def properties(wanted: str) -> list[str]:
            earlier = wanted if wanted.isdecimal() else columns.property_name(wanted, stored)
            return self._role_properties.get(wanted, [earlier])

        return {
            role: list(dict.fromkeys(name for wanted in names for name in properties(wanted)))
            for role, names in self._said_roles.items()
        }

    def _event_type(self, raw: RawTable, checked: CheckedTable) -> str:
        """Money is money even where its column is ignored, or is one of several."""
        numbers = [column.name for column in checked.properties if column.use == "number"]
        candidates = [] if "port" in checked.roles else [*numbers, *checked.left_out]
        is_money = "amount" in checked.roles or any(name_rank("amount", c) for c in candidates)
        guess = "TRANSFERS_TO" if is_money else "COMMUNICATES_WITH"
        return raw.layout.event_type or usual(self.dataset.event_types, guess)

    def _entities(self, raw: RawTable) -> CheckedTable:
        checked = self._check(raw, ENTITY_ROLES, self.dataset.entity_columns, "entity_time_kind")
        ((row, key),) = raw.db.execute(
            f"SELECT max(row), arg_max(id, row) FROM {checked.table}"
        ).fetchall()
        if key.casefold() in ("total", "totals", "grand total"):
            raise raw.error(
                checked.roles["id"], row, key, "which is a sum, not an entity. Remove it."
            )
        conflict = raw.db.execute(
            f"""SELECT min(row), max(row), id FROM (
                SELECT min(row) AS row, * EXCLUDE (row) FROM {checked.table} GROUP BY ALL
            ) GROUP BY id HAVING count(*) > 1 ORDER BY 2 LIMIT 1"""
        ).fetchall()
        for first, row, key in conflict:
            cause = f"which data row {first} describes differently. Keep one row for each entity."
            raise raw.error(checked.roles["id"], row, key, cause)
        return checked

    def finish(self, event_tables: list[list[str]]) -> None:
        """Refuse names that matched no column, as a misspelt --ignore would leak a column.

        `event_tables` has the folded property names of each file of events, new or stored.
        """
        for option, name in sorted(self._unmatched):
            raise InputError(f"{flag(option)} {name}: none of the files has such a column.")
        dataset = self.dataset
        stored = dataset.entity_columns + dataset.event_columns
        kinds = {column.type for column in stored if column.name == LABEL_TIME}
        if self.said.label_time and not (kinds or self._has_label_times):
            raise InputError(
                f"--label-time {self.said.label_time}: no table has times in such a column."
            )
        if dataset.event_types and not kinds <= {dataset.time_kind}:
            raise InputError(
                f"The events have {_TIME_WORDING[dataset.time_kind]}, and the label times must be "
                "of the same kind. Mend them, or leave their column out with --ignore."
            )
        apply_said_roles(dataset, self._said_properties(), dataset.event_columns, event_tables)
        apply_timing(dataset, self.said.label_delay, self.said.benign_after)
        identifiers.adopt(dataset, {n: self._identifiers.get(n, n) for n in self.said.identifier})
        dataset.settings["load"] = self.options.remembered()

    def _check(
        self,
        raw: RawTable,
        roles: dict[str, str],
        known: list[Column],
        time_field: str,
    ) -> CheckedTable:
        ignored = self._named(raw, "ignore")
        found = self._roles(raw, roles, ignored)
        raw.require_rows()
        is_host = holds_addresses(raw, found.get("source") or found["id"])
        checked = CheckedTable(
            *(raw.file, f"{raw.table}_checked", raw.layout, found),
            likely_kind="Host" if is_host else "Account",
            has_own_groups=raw.group is not None,
            dropped=raw.dropped,
            bad_rows=raw.bad_rows,
            records=raw.records,
        )
        selected = {role: id_sql(raw, found[role]) for role in _KEY_ROLES if role in found}
        selected["time"], selected["label"] = "NULL::BIGINT", "NULL::VARCHAR"
        if "time" in found:
            selected["time"] = self._time(raw, found["time"], time_field)
        unused = {**raw.layout.left_out, **dict.fromkeys(ignored, "ignored")}
        if (usual_label := raw.layout.roles.get(roles["label"], "")) in raw.cells:
            unused.setdefault(usual_label, "it is the format's own label")
        checked.left_out = {name: why for name, why in unused.items() if name not in found.values()}
        earlier_columns = [column.name for column in known]
        if raw.layout.holds == "events":
            checked.key = self._key(raw, checked)
            selected["key"] = checked.key.sql(raw) if checked.key else "NULL::VARCHAR"
            selected["line"] = "rowid"
        selected |= self._properties(raw, checked, known)
        if "label" in found:
            selected["label"], counts = label_sql(
                raw, found["label"], self.options, self.dataset.threat_types
            )
            checked.labels = dict(counts.most_common())
        selected["grp"] = raw.group or "NULL::VARCHAR"
        if raw.layout.holds == "events":
            checked.roles |= self._column_roles(raw, checked, earlier_columns)
            selected["grp"] = raw.group or literal(self._event_type(raw, checked))
        if "label time" in found:
            selected |= (of_label := self._label_time(raw, checked, known))
            for sql in of_label.values() if raw.layout.holds == "events" else ():
                selected |= labels_by_their_times(raw, checked, self.dataset, selected["time"], sql)
        raw.require_rows()
        select = ", ".join(f"{sql} AS {name}" for name, sql in selected.items())
        raw.db.execute(f"CREATE TABLE {checked.table} AS SELECT row, {select} FROM {raw.table}")
        (checked.time_range,) = raw.db.execute(
            f"SELECT min(time), max(time) FROM {checked.table}"
        ).fetchall()
        groups = raw.db.execute(f"SELECT DISTINCT grp FROM {checked.table} ORDER BY 1").fetchall()
        checked.groups = [name for (name,) in groups if name]
        raw.db.execute(f"DROP TABLE {raw.table}")
        return checked

    def _named(self, raw: RawTable, option: str) -> set[str]:
        """Return this table's columns among those that a list option names."""
        found = {name: find_column(list(raw.cells), name) for name in getattr(self.options, option)}
        self._unmatched -= {(option, name) for name, column in found.items() if column}
        return {column for column in found.values() if column}

    def _roles(self, raw: RawTable, roles: dict[str, str], ignored: set[str]) -> dict[str, str]:
        names = list(raw.cells)
        found: dict[str, str] = {}
        claimed = {find_column(names, getattr(self.said, name) or "") for name in roles.values()}
        for role, option in roles.items():
            said = getattr(self.said, option)
            usual = [raw.layout.roles.get(option), getattr(self.options, option), role]
            if raw.layout.format == "table without a header":  # its declared roles are a guess
                usual = usual[1::-1]
            usual += _OTHER_TIME_NAMES if option == "time" else []
            usual += sorted(self._earlier_labels) if option == "label" else []
            if role == "id":  # a table of users has the events' column for them
                ends = [self.options.source or "", self.options.target or ""]
                present = [end for end in ends if not end.isdecimal() and find_column(names, end)]
                usual += present if len(present) == 1 else []
            matches = (find_column(names, name) for name in filter(None, [said] if said else usual))
            column = next(filter(None, matches), None)
            is_taken = column in ignored or column in claimed
            if column and (said or role in _KEY_ROLES or not is_taken):
                found[role] = column
            elif (said and role != "label time") or role in _KEY_ROLES:  # either table may have it
                raise InputError(
                    f"{raw.file}: has no column {said or role!r}. Its columns are "
                    f"{', '.join(map(repr, names[:30]))}. Give the right name, or the column's "
                    f"number, with {flag(option)}."
                )
        if len(set(found.values())) < len(found):
            uses = ", ".join(f"{column!r} as {role}" for role, column in found.items())
            raise InputError(f"{raw.file}: one column has two roles ({uses}). Give each its own.")
        return found

    def _time(self, raw: RawTable, column: str, time_field: str) -> str:
        raw.refuse_any(column, f"{raw.cells[column]} IS NULL", "but every row needs a time.")
        known: TimeKind | None = getattr(self.dataset, time_field)
        kind, sql = time_sql(raw, column, self.options, known)
        has_events = time_field == "time_kind" and self.dataset.event_types
        if kind != known and (known or has_events):
            raise self._mixed_times(raw, known, kind)
        setattr(self.dataset, time_field, kind)
        return sql

    def _label_time(
        self, raw: RawTable, checked: CheckedTable, known: list[Column]
    ) -> dict[str, str]:
        column = checked.roles["label time"]
        cell = raw.cells[column]
        raw.cells[column] = f"CASE WHEN lower({cell}) NOT IN {MISSING} THEN {cell} END"
        if not raw.sample(column):
            self._has_label_times |= raw.layout.holds == "events"  # which may come later
            return {}
        kind, sql = time_sql(raw, column, self.options, self.dataset.time_kind)
        stored = Column(LABEL_TIME, kind, "none")
        known += [] if stored in known else [stored]
        checked.properties.append(stored)
        if raw.layout.holds == "entities":
            self.dataset.label_time_property = LABEL_TIME
        return {f"p{len(checked.properties) - 1}": sql}

    def _mixed_times(
        self, raw: RawTable, known: TimeKind | None, kind: TimeKind | None
    ) -> InputError:
        return InputError(
            f"{raw.file}: has {_TIME_WORDING[kind]}, but the rest of dataset "
            f"{self.dataset.name!r} has {_TIME_WORDING[known]}. Name the right time column, or "
            "load the file into another dataset."
        )

    def _properties(
        self, raw: RawTable, checked: CheckedTable, known: list[Column]
    ) -> dict[str, str]:
        as_text = self._named(raw, "text")
        named = {find_column(list(raw.cells), name): name for name in self.said.identifier}
        earlier = [column.name for column in known]
        selected: dict[str, str] = {}
        for column in raw.cells:
            is_key = checked.key is not None and column == checked.key.column
            if column in checked.roles.values() or column in checked.left_out:
                continue
            if is_key and column == "eventId":  # which is where the key goes anyway
                continue
            name = columns.property_name(column, earlier)
            while name in [other.name for other in checked.properties]:
                name = f"input_{name}"
            if column in named:
                self._identifiers[named[column]] = name
            if column in named or name in self.dataset.identifiers:
                refuse_rounded(raw, column)
            judged = next((other for other in known if other.name == name), None)
            if judged is None:
                is_id = is_key or column in named or name in self.dataset.identifiers
                judged = columns.judge_in_table(raw, column, name, column in as_text)
                judged = Column(name, "text", "none") if is_id else judged
                if judged is None:
                    checked.left_out[column] = "it is empty"
                    continue
                known.append(judged)
            elif column in as_text and judged.type != "text":
                raise InputError(
                    f"--text {column}: dataset {self.dataset.name!r} already holds numbers there. "
                    "Drop the dataset, and load all its files with --text."
                )
            selected[f"p{len(selected)}"] = columns.value_sql(
                raw, column, judged, self.options.decimal
            )
            checked.properties.append(judged)
            checked.stored_names[column] = name
        return selected


def usual(known: list[str], guess: str) -> str:
    """A table that does not say takes its dataset's only kind or event type."""
    return known[0] if len(known) == 1 else guess
